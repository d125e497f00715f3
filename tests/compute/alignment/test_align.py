import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit

from benchmarks import real_data
from benchmarks.alignment_cases import Case, moved, texture
from napari_supple import Grid, data, embed_stack
from napari_supple._compute.alignment.align import align_stack


def largest_move(alignment):
    return max(np.abs(transform.displacement_field()).max() for transform in alignment.transforms)


@pytest.mark.parametrize(
    ("motion", "model", "limit"),
    [
        ("translation", "translation", 0.03),
        ("rigid", "rigid", 0.04),
        ("affine", "affine", 0.06),
        ("bending", "ffd", 0.1),
    ],
)
@pytest.mark.parametrize("pace", ["smooth", "jerky"])
def test_the_default_finds_the_model_and_the_motion_under_changing_light(motion, model, limit, pace):
    case = moved(texture((120, 130)), motion, "local", n_frames=24, size=3, pace=pace)
    alignment = align_stack(case.stack, reference=0)
    assert (alignment.model, alignment.template, alignment.notes) == (model, "mean", ())
    assert case.errors_of(alignment).mean() < limit
    np.testing.assert_array_equal(alignment.stack[0], case.stack[0])


def test_the_aligned_stack_stands_still():
    case = moved(texture((120, 120)), "bending", "steady", 0, n_frames=12)
    inner = np.s_[:, 15:-15, 15:-15]
    assert (
        align_stack(case.stack, order=3).stack[inner].std(axis=0).mean() < 0.03 * case.stack[inner].std(axis=0).mean()
    )


@pytest.mark.parametrize("model", ["translation", "rigid", "affine"])
def test_a_named_model_is_the_most_that_is_fitted(model):
    case = moved(texture((110, 110)), "bending", n_frames=10, size=2)
    alignment = align_stack(case.stack, model=model)
    linear = np.array([transform.matrix[:2, :2] for transform in alignment.transforms])
    assert all(transform.spline is None for transform in alignment.transforms)
    assert np.allclose(linear, np.eye(2)) == (model == "translation")
    assert np.allclose(linear @ linear.swapaxes(1, 2), np.eye(2)) == (model != "affine")


def test_large_motion_is_crossed_in_any_order_of_the_frames(rng):
    case = moved(texture((200, 200)), "rigid", "local", n_frames=60, size=28, margin=50)
    order = rng.permutation(60)
    shuffled = Case(case.stack[order], case.sources[order])
    for each in (case, shuffled):
        alignment = align_stack(each.stack)
        assert np.ptp(alignment.rotations) > 40
        assert each.errors_of(alignment).max() < 0.15


def test_the_reference_is_central_and_a_given_embedding_chooses_it():
    scene = texture((70, 110))
    stack = np.array([scene[:, left : left + 70] for left in range(0, 41, 2)])
    assert abs(align_stack(stack).reference - 10) <= 2
    embedding = embed_stack(stack)
    embedding.coordinates[:] = (np.arange(21)[:, None] + 6) % 21
    assert align_stack(stack, embedding=embedding).reference == 4


@pytest.mark.parametrize("noise", [0.02, 0.4])
@pytest.mark.parametrize("model", ["auto", "translation", "ffd"])
def test_a_still_noisy_stack_that_brightens_is_left_exactly_as_it_is(noise, model):
    stack = moved(texture((110, 110)), "still", "local", noise, n_frames=20).stack
    np.testing.assert_array_equal(align_stack(stack, model=model).stack, stack)


def test_flashing_cells_are_not_motion(rng):
    scene, (y, x) = texture((90, 90)), np.indices((90, 90))
    cells = np.array([np.exp(-((y - a) ** 2 + (x - b) ** 2) / 25) for a, b in rng.uniform(0, 90, (20, 2))])
    flashes = rng.exponential(0.6, (30, 20)) * (rng.random((30, 20)) < 0.3)
    stack = scene + np.tensordot(flashes, cells, axes=1) + rng.normal(0, 0.03, (30, 90, 90))
    assert largest_move(align_stack(stack)) < 0.05


@pytest.mark.parametrize("noise", [0, 20])
def test_uptake_in_organs_with_sharp_edges_is_not_motion(noise, rng):
    y, x = np.meshgrid(*[np.linspace(-1, 1, 128)] * 2, indexing="ij")
    body, wall, blood = (
        expit((radius - np.hypot(y + shift, x)) * 80) for radius, shift in [(0.92, 0), (0.47, 0.15), (0.36, 0.15)]
    )
    liver, time = expit((0.3 - np.hypot((y - 0.62) * 1.5, x * 0.7)) * 50), np.linspace(0, 1, 24)[:, None, None]
    stack = 500 + 400 * body + (150 + 1100 * time) * liver + 300 * wall + (300 + 1500 * np.sin(3 * time)) * blood
    assert largest_move(align_stack(stack + rng.normal(0, noise, stack.shape), reference=0)) < 0.05


def test_a_chamber_that_beats_in_a_still_body_is_stilled():
    movie = data.heart(n_frames=40)
    alignment = align_stack(movie.stack)
    chamber = np.s_[:, 30:80, 40:90]
    assert alignment.model == "ffd"
    assert alignment.stack[chamber].std(axis=0).mean() < 110 < 0.7 * movie.stack[chamber].std(axis=0).mean()
    assert max(transform.folded_fraction() for transform in alignment.transforms) == 0


def test_a_square_with_hard_edges_and_no_noise_only_shifts():
    square = np.pad(np.ones((60, 60)), 70)
    case = moved(square, "translation", noise=0, n_frames=20, size=15, pace="jerky")
    assert case.errors_of(align_stack(case.stack, reference=0)).mean() < 0.05


def test_large_bends_of_fine_detail_are_not_taken_for_serial_sections(rng):
    case = moved(ndimage.gaussian_filter(rng.random((170, 170)), 1.5), "bending", size=12, margin=25)
    alignment = align_stack(case.stack, reference=0)
    assert alignment.template == "mean"
    assert case.errors_of(alignment).mean() < 0.15


def test_one_jump_in_a_smooth_drift_is_not_smoothed_away(rng):
    scene, shifts = texture((100, 100)), np.linspace(0, 2, 30)
    shifts[13] += 0.6
    stack = np.array([ndimage.shift(scene, (0, shift))[10:-10, 10:-10] for shift in shifts])
    alignment = align_stack(stack + rng.normal(0, 0.05, stack.shape), reference=0)
    np.testing.assert_allclose(alignment.shifts[:, 1], shifts, atol=0.06)


def test_the_plotted_motion_is_in_world_units():
    scene = texture((140, 140))
    stack = np.array([ndimage.rotate(scene, angle, reshape=False)[20:-20, 20:-20] for angle in (0, 3, -4)])
    stack = np.append(stack, [scene[17:-23, 25:-15]], axis=0)
    alignment = align_stack(stack, reference=0, grid=Grid((100, 100), 0.5, (30, -8), unit="µm"))
    np.testing.assert_allclose(alignment.rotations, [0, 3, -4, 0], atol=0.03)
    np.testing.assert_allclose(alignment.shifts, [[0, 0]] * 3 + [[1.5, -2.5]], atol=0.02)
    assert alignment.deformations.max() < 0.01
    assert alignment.transforms[1].reference_grid == alignment.transforms[1].moving_grid
    assert alignment.transforms[1].reference_grid.unit == "µm"


@pytest.mark.parametrize("motion", ["rigid", "bending"])
def test_volumes(motion):
    case = moved(texture((30, 52, 56)), motion, "global", n_frames=5, size=2, pace="jerky", margin=4)
    assert case.errors_of(align_stack(case.stack, reference=0)).mean() < 0.15


def test_a_turn_is_rigid_in_the_world_when_slices_are_thick():
    scene = texture((60, 60, 48))
    stack = np.array([ndimage.rotate(scene, angle, (0, 1), reshape=False)[8:-8:2, 8:-8] for angle in (0, 4, -3)])
    alignment = align_stack(stack, reference=0, model="rigid", grid=Grid(stack.shape[1:], (2, 1, 1)))
    np.testing.assert_allclose(alignment.rotations, [0, 4, 3], atol=0.15)


@pytest.mark.parametrize(("layout", "options"), [(-1, {}), (1, {"channel_axis": 1}), (1, {})])
def test_channels_move_together_and_empty_ones_do_no_harm(layout, options, rng):
    case = moved(texture((100, 100)), "rigid", n_frames=8, pace="jerky")
    stack = np.stack([np.zeros_like(case.stack), rng.normal(0, 50, case.stack.shape), case.stack], axis=layout)
    alignment = align_stack(stack, reference=0, **options)
    alone = align_stack(case.stack, reference=0)
    np.testing.assert_allclose(alignment.shifts[:, -2:], alone.shifts, atol=0.06)
    assert np.abs(alignment.stack.take(2, layout) - alone.stack)[:, 12:-12, 12:-12].mean() < 0.005


def test_a_mask_keeps_a_fixed_overlay_from_holding_the_frames():
    case = moved(texture((120, 120)), "translation", n_frames=10, pace="jerky")
    mask = np.zeros((96, 96), bool)
    mask[:, :40] = True
    stack = np.where(mask, case.stack, 3 * texture((96, 96), seed=5))
    assert case.errors_of(align_stack(stack, reference=0, mask=mask)).mean() < 0.06
    assert case.errors_of(align_stack(stack, reference=0)).mean() > 1


@pytest.mark.skipif(real_data.ROOT is None, reason="SUPPLE_DATA is not set")
def test_a_real_frame_that_bends_and_takes_up_contrast():
    case = moved(real_data.movie("echo-cine")[5, 120:300, 70:250], "bending", "local", 0.03, size=3)
    assert case.errors_of(align_stack(case.stack, reference=0)).mean() < 0.15


@pytest.mark.parametrize(("shape", "spacing"), [((40, 40), (1, 2)), ((40, 40), (4, 1)), ((23, 90), (1, 3))])
def test_small_frames_of_unequal_spacing(rng, shape, spacing):
    scene, lefts = ndimage.gaussian_filter(rng.random((60, 110)), 2), np.array([4, 5, 7, 6, 3, 1, 2, 4])
    stack = np.array([scene[: shape[0], left : left + shape[1]] for left in lefts])
    alignment = align_stack(stack + rng.normal(0, 0.003, stack.shape), reference=0, grid=Grid(shape, spacing))
    np.testing.assert_allclose(alignment.shifts[:, 1] / spacing[1], 4 - lefts, atol=0.15)
