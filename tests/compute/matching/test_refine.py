import numpy as np
import pytest

from benchmarks import real_data, refinement
from napari_supple import Cancelled, Grid, InputError, data, refine_registration, register_landmarks
from napari_supple._compute.matching import overlap, scores
from tests.compute.matching.scenes import Scene, Watched, texture
from tests.landmarks import distances, has_note


@pytest.fixture(scope="module")
def scene():
    return Scene.bent()


@pytest.fixture(scope="module")
def refined(scene):
    return refine_registration(scene.clicked(), scene.reference, scene.moving)


def assert_kept(result, before, reason):
    assert result.transform is before.transform
    assert np.array_equal(result.moving_points, before.moving_points)
    assert result.notes[0].startswith("Kept the warp")
    assert reason in result.notes[0]


def test_rough_clicks_come_first_and_give_way(scene, refined):
    rough = scene.clicked()
    assert np.array_equal(refined.moving_points[:8], rough.moving_points)
    assert np.array_equal(refined.automatic, np.arange(len(refined.weights)) >= 8)
    assert scene.error(refined) < 0.15 < 1.5 < scene.error(rough)
    assert refined.expected_error > scene.error(refined)
    assert refined.notes == ()


def test_the_pairs_alone_give_the_same_warp_and_error(refined):
    grids = {"reference_grid": refined.transform.reference_grid, "moving_grid": refined.transform.moving_grid}
    again = register_landmarks(refined.reference_points, refined.moving_points, automatic=refined.automatic, **grids)
    assert np.array_equal(again.transform.spline.coefficients, refined.transform.spline.coefficients)
    assert again.expected_error == refined.expected_error


def test_refining_again_replaces_the_matches_and_keeps_the_pins(scene, refined):
    order = np.arange(len(refined.weights))[::-1]
    points = refined.reference_points[order], refined.moving_points[order]
    pinned = register_landmarks(*points, automatic=refined.automatic[order], pinned=[len(order) - 1])
    result = refine_registration(pinned, scene.reference, scene.moving)
    assert np.count_nonzero(~result.automatic) == 8
    assert len(result.weights) < 1.2 * len(order)
    assert result.settings.pinned == (7,)
    assert distances(result.transform(refined.reference_points[0]), refined.moving_points[0]) < 1e-6


@pytest.mark.parametrize("sample", [data.sections, data.volumes])
def test_unlike_stains_pixel_sizes_and_extents(sample):
    pair = sample()
    grids = {"reference_grid": pair.reference_grid, "moving_grid": pair.moving_grid}
    rough = register_landmarks(pair.reference_points[:8], pair.moving_points[:8], **grids)
    result = refine_registration(rough, pair.reference_image, pair.moving_image)
    assert distances(result.transform(pair.reference_points), pair.truth(pair.reference_points)).mean() < 0.3


@pytest.mark.parametrize(
    "change",
    [
        np.negative,
        np.abs,
        lambda image: image > 0,
        lambda image: (image * 1000 + 30000).astype(">u2", order="F"),
        lambda image: image.astype(float) * 1e-12,
        lambda image: np.stack([image, np.ones_like(image), -0.5 * image**2]),
    ],
)
def test_any_contrast_dtype_and_channels(scene, change):
    moving = change(scene.moving)
    moving.flags.writeable = False
    assert scene.error(refine_registration(scene.clicked(), scene.reference, moving, channel_axis=0)) < 0.5


@pytest.mark.parametrize("count", [1, 3])
def test_few_clicks_are_enough(scene, count):
    assert scene.error(refine_registration(scene.clicked(count), scene.reference, scene.moving)) < 0.2


def test_the_model_carries_over(scene):
    assert refine_registration(scene.clicked(model="affine"), scene.reference, scene.moving).model == "affine"


def test_units_and_threads_change_nothing(scene, refined, monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    monkeypatch.setattr(scores, "_PRODUCTS_PER_THREAD", 1)
    rough, grid = scene.clicked(), Grid(scene.moving.shape, 2.0**-20)
    tiny = register_landmarks(rough.reference_points / 2**20, rough.moving_points / 2**20, moving_grid=grid)
    result = refine_registration(tiny, scene.reference, scene.moving, reference_grid=grid)
    probes = scene.inner_points(50, 0)
    assert distances(result.transform(probes / 2**20) * 2**20, refined.transform(probes)).mean() < 0.03


@pytest.mark.parametrize("depth", [1, 3, 12])
def test_thin_volumes(scene, depth):
    reference, moving = (np.repeat(image[None], depth, axis=0) for image in (scene.reference, scene.moving))
    flat, z = scene.clicked(), np.arange(8)[:, None] % depth
    rough = register_landmarks(np.hstack([z, flat.reference_points]), np.hstack([z, flat.moving_points]))
    result = refine_registration(rough, reference, moving)
    probes = scene.inner_points(50, 0)
    landed = result.transform(np.insert(probes, 0, (depth - 1) / 2, axis=1))
    assert distances(landed[:, 1:], scene.truth(probes)).mean() < 0.5
    assert not has_note(result, "mispaired")


@pytest.mark.parametrize("shape", [(200, 220), (40, 50, 50)])
@pytest.mark.parametrize("kind", ["unrelated", "noise", "flat", "missing"])
def test_nothing_to_match_keeps_the_warp(rng, shape, kind):
    scene = Scene.bent(shape)
    others = {"unrelated": texture(shape, 5), "noise": rng.random(shape), "flat": np.ones(shape)}
    rough = scene.clicked()
    result = refine_registration(rough, scene.reference, others.get(kind, np.full(shape, np.nan)))
    assert_kept(result, rough, "nothing to match")


def test_tiny_and_distant_images_keep_the_warp(scene):
    rough = register_landmarks([[0, 0]], [[0, 0]])
    assert_kept(refine_registration(rough, np.eye(3), np.ones((1, 1))), rough, "nothing to match")
    far = Grid(scene.moving.shape, origin=5000)
    assert_kept(refine_registration(rough, scene.reference, scene.moving, moving_grid=far), rough, "do not overlap")


def test_clicks_that_contradict_the_matches_win():
    scene = Scene.bent(amplitude=0)
    points = scene.inner_points(8, 0)
    clicks = register_landmarks(points, points + np.array([7, 0]))
    assert_kept(refine_registration(clicks, scene.reference, scene.moving), clicks, "contradict")


def test_no_matches_where_the_images_differ(scene):
    moving = scene.moving.copy()
    moving[:, 130:] = texture(moving.shape, 5)[:, 130:]
    result = refine_registration(scene.clicked(), scene.reference, moving)
    assert 110 < result.moving_points[result.automatic, 1].max() < 145


def test_a_mask_holds_the_matches(scene):
    mask = distances(Grid(scene.moving.shape).points(), np.array([90, 120])) < 55
    result = refine_registration(scene.clicked(), scene.reference, scene.moving, mask=mask)
    matches = result.reference_points[result.automatic]
    assert 45 < distances(matches, np.array([90, 120])).max() < 58
    assert distances(result.transform(matches), scene.truth(matches)).mean() < 0.2


@pytest.mark.parametrize("levels", [1, 3])
def test_large_images_are_read_coarsely_or_in_tiles(monkeypatch, levels):
    monkeypatch.setitem(overlap._MOST_PIXELS, 2, 130**2)
    monkeypatch.setattr("napari_supple._compute.matching.sources._PIXELS_PER_TILE", 128**2)
    scene = Scene.bent((512, 512), amplitude=8)
    reference, moving = (
        [Watched(image.reshape(512 // n, n, -1, n).mean(axis=(1, 3))) for n in (1, 2, 4)[:levels]]
        for image in (scene.reference, scene.moving)
    )
    assert scene.error(refine_registration(scene.clicked(), reference, moving)) < 0.8
    for pyramid in (reference, moving):
        assert max(pyramid[-1].reads) <= 128**2
        assert not any(sum(level.reads) for level in pyramid[:-1])


def test_bad_input_and_cancelling(scene):
    def cancel(done, total, stage):
        if stage == "Matching the images":
            raise Cancelled

    rough, images = scene.clicked(), (scene.reference, scene.moving)
    with pytest.raises(Cancelled):
        refine_registration(rough, *images, progress=cancel)
    for arguments, options, message in (
        ((rough.transform, *images), {}, "must be a Registration"),
        ((rough, *images), {"mask": np.ones((3, 3))}, "spatial shape"),
        ((rough, *images), {"mask": np.zeros(scene.moving.shape)}, "no pixel"),
        ((rough, *images), {"moving_grid": Grid((5, 5))}, "does not fit its grid"),
        ((rough, [scene.moving[::2], scene.moving], scene.moving), {}, "fine to coarse"),
        ((rough, np.ones(9), scene.moving), {}, "2 spatial axes"),
        ((rough, "slide.tif", scene.moving), {}, "booleans, integers or floats"),
        ((rough, None, scene.moving), {}, "booleans, integers or floats"),
    ):
        with pytest.raises(InputError, match=message):
            refine_registration(*arguments, **options)


@pytest.mark.skipif(real_data.ROOT is None, reason="SUPPLE_DATA is not set")
@pytest.mark.parametrize(("cases", "most"), [(refinement.histology, 0.75), (refinement.lung, 0.65)])
def test_real_pairs_from_rough_clicks(cases, most):
    trials = [refinement.trial(case, seed=11, noise=3) for case in cases()]
    assert np.mean([trial["refined"] / trial["spline"] for trial in trials]) < most
    assert all(trial["refined"] < 1.1 * trial["unrefined"] for trial in trials)
    assert np.mean([trial["stated"] / trial["refined"] for trial in trials]) > 0.7
