import numpy as np
import pytest
from scipy import ndimage

from benchmarks.alignment_cases import Case, moved
from napari_supple._compute.alignment.align import align_stack


@pytest.fixture
def slices(rng):
    return list(ndimage.gaussian_filter(rng.standard_normal((16, 120, 120)), (1.5, 2, 2)))


@pytest.mark.parametrize(("motion", "limit"), [("rigid", 0.3), ("affine", 0.5)])
def test_sections_are_recognised_and_matched_to_their_neighbours(slices, motion, limit):
    case = moved(slices, motion, noise=0.02, pace="jerky")
    alignment = align_stack(case.stack)
    assert (alignment.template, alignment.model, alignment.reference) == ("neighbors", motion, 8)
    assert case.errors_of(alignment).mean() < limit


def test_sections_may_lie_at_any_angle(slices, rng):
    case, turns = moved(slices, "rigid", noise=0.02, pace="jerky", size=6), rng.integers(0, 4, 16)
    turned = Case(
        *(
            np.array([np.rot90(a, k, (-2, -1)) for a, k in zip(part, turns, strict=True)])
            for part in (case.stack, case.sources)
        )
    )
    assert turned.errors_of(align_stack(turned.stack, reference=0)).mean() < 0.5


def test_a_lost_section_is_bridged_and_left_in_place(slices, rng):
    case = moved(slices, "rigid", noise=0.02, pace="jerky")
    case.stack[4], case.stack[11] = 0, rng.random((96, 96))
    alignment = align_stack(case.stack)
    assert np.flatnonzero(~alignment.matched).tolist() == [4, 11]
    assert case.errors_of(alignment)[alignment.matched].max() < 1
    np.testing.assert_array_equal(alignment.stack[11], case.stack[11])


def test_an_ffd_removes_each_sections_own_bends(slices):
    case = moved(slices, "bending", noise=0.02, pace="jerky", size=3)
    errors = [case.errors_of(align_stack(case.stack, model=m, template="neighbors")).mean() for m in ("affine", "ffd")]
    assert errors[1] < 0.6 * errors[0]


def test_a_specimen_that_widens_is_not_made_a_cylinder(slices):
    y, x = np.indices((96, 96)) - 47.5
    cone = [ndimage.map_coordinates(s, [60 + y / 1.01**k, 60 + x / 1.01**k]) for k, s in enumerate(slices)]
    assert align_stack(cone).deformations.max() < 0.05
