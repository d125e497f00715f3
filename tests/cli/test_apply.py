from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import zarr

from napari_supple import Grid, Transform, io, register_landmarks, warp
from tests.terminal import REFERENCE, done, pixels, refused, supple, texture, write_movie, write_pair

SHIFT = Transform([[1, 0, 2.5], [0, 1, -3], [0, 0, 1]])


@pytest.fixture
def fitted():
    write_pair()
    done("register", "reference.tif", "moving.tif", "pairs.csv", "-o", "warp.json")
    return io.read_transform("warp.json")


@pytest.mark.parametrize("chunks", [(500, 700), (2200, 4000)])
def test_a_zarr_is_warped_in_blocks_onto_the_saved_grid_as_in_memory(chunks, rng, monkeypatch):
    monkeypatch.setattr("napari_supple._workflows.jobs.warping.MOST_BYTES_READ_WHOLE", 0)
    image, grid = rng.integers(0, 60000, (2300, 4100), np.uint16), Grid((2500, 4400), 0.95, (5, -20))
    zarr.create_array("moving.zarr", data=image, chunks=chunks)
    points = rng.uniform(0, 2000, (20, 2))
    transform = register_landmarks(points, points + 20 * np.sin(points / 300), reference_grid=grid).transform
    io.write_transform("warp.json", transform)
    done("apply", "warp.json", "moving.zarr", "-o", "out.zarr")
    assert io.read_image("out.zarr").grid == grid
    # A block's positions differ from the whole image's by about 1e-13 px, which can tip a value that ends in .5.
    difference = np.abs(pixels("out.zarr").astype(int) - warp(image, transform))
    assert difference.max() <= 1
    assert np.count_nonzero(difference) <= difference.size // 1_000_000


def test_points_go_the_way_of_their_image_and_back(fitted):
    points = fitted.moving_grid.to_world([[30, 40], [50.5, 20]])
    io.write_points("cells.csv", io.Points(points * 1000, ("=a", "b"), "world", "µm"))
    done("apply", "warp.json", "cells.csv", "-o", "there.csv")
    there = io.read_points("there.csv")
    assert (there.names, there.unit) == (("=a", "b"), "mm")
    assert np.allclose(fitted(there.coordinates), points)
    done("apply", "warp.json", "there.csv", "--inverse", "-o", "back.mrk.json")
    assert np.allclose(io.read_points("back.mrk.json").coordinates[:, 1:], points)

    io.write_points("pixels.csv", io.Points([[30, 40], [900, 900]], space="pixel"))
    assert (
        "point 1 lies outside the moving image" in done("apply", "warp.json", "pixels.csv", "-o", "p.csv")["notes"][0]
    )
    assert np.allclose(io.read_points("p.csv").coordinates[0], REFERENCE.to_index(there.coordinates[0]))


def test_the_inverse_brings_the_reference_onto_the_moving_grid(fitted):
    done("apply", "warp.json", "reference.tif", "--inverse", "-o", "back.tif")
    assert np.array_equal(pixels("back.tif"), warp(pixels("reference.tif"), fitted.inverted()))


def test_labels_keep_their_values(fitted):
    labels = np.kron(np.arange(20).reshape(5, 4) * 7, np.ones((20, 24))).astype(np.uint8)
    for name, flags in (("cell labels.png", []), ("cells.png", ["--labels"])):
        io.write_image(name, labels)
        done("apply", "warp.json", name, "-o", f"out {name}", *flags)
        assert np.array_equal(pixels(f"out {name}"), warp(labels, fitted, order=0))
    assert "--labels" in done("apply", "warp.json", "cells.png", "-o", "blended.png")["notes"][0]


def test_a_foreign_transform_resamples_as_in_simpleitk():
    image = sitk.GetImageFromArray(texture((20, 24, 28)).astype(np.float32))
    image.SetSpacing((0.5, 1, 2))
    image.SetOrigin((4, -3, 9))
    turn = sitk.Euler3DTransform((10, 8, 28), 0.05, -0.04, 0.1, (0.3, 0.2, -1))
    sitk.WriteImage(image, "moving.nii.gz")
    sitk.WriteTransform(turn, "turn.tfm")
    assert "--reference-grid" in done("apply", "turn.tfm", "moving.nii.gz", "-o", "out.nii.gz")["notes"][0]
    inner = (slice(4, -4),) * 3
    assert np.allclose(
        pixels("out.nii.gz")[inner], sitk.GetArrayFromImage(sitk.Resample(image, turn))[inner], rtol=1e-5
    )
    sitk.WriteImage(part := image[3:20, 5:, :9], "part.nrrd")
    done("apply", "turn.tfm", "moving.nii.gz", "--reference-grid", "part.nrrd", "-o", "part.mha")
    assert np.allclose(sitk.ReadImage("part.mha").GetOrigin(), part.GetOrigin())


def test_an_image_that_could_lie_in_two_places_is_not_guessed(fitted):
    io.write_image("double.png", np.kron(pixels("moving.tif"), np.ones((2, 2), np.uint16)))
    assert "--placement file or --placement fitted" in refused("apply", "warp.json", "double.png", "-o", "out.tif")
    done("apply", "warp.json", "double.png", "-o", "out.tif", "--placement", "fitted", "--order", "0")
    assert np.array_equal(pixels("out.tif"), warp(pixels("moving.tif"), fitted, order=0))
    io.write_transform("bare.json", SHIFT)
    assert "--placement" in refused("apply", "bare.json", "moving.tif", "-o", "bare.tif")


def test_a_warp_fitted_without_images_is_read_in_the_unit_that_fits(rng):
    grid, image = Grid((60, 60), 2, (-200, -150), unit="mm"), texture((60, 60))
    io.write_image("scan.nrrd", image, grid=grid)
    indices = rng.uniform(5, 55, (12, 2))
    for name, meant in (("world", grid), ("pixel", Grid(grid.shape))):
        transform = register_landmarks(meant.to_world(indices), meant.to_world(indices + np.sin(indices / 9))).transform
        io.write_transform(f"{name}.json", transform)
        done("apply", f"{name}.json", "scan.nrrd", "-o", f"{name}.tif")
        assert np.array_equal(pixels(f"{name}.tif"), warp(image, transform, reference_grid=meant, moving_grid=meant))


def test_a_2d_warp_keeps_slices_channels_and_the_background_of_ct():
    volume = (texture((5, 2, 30, 30)) // 20).astype(np.int16) - 2000
    io.write_image("ct.ome.tif", volume, grid=Grid((5, 30, 30), (3, 1, 1), unit="mm"), axes="zcyx")
    grid = Grid((30, 30), unit="mm")
    io.write_transform("shift.json", replace(SHIFT, reference_grid=grid, moving_grid=grid))
    done("apply", "shift.json", "ct.ome.tif", "-o", "out.zarr")
    out = io.read_image("out.zarr").transposed("zcyx")
    assert out.grid.spacing.tolist() == [3, 1, 1]
    assert np.array_equal(np.asarray(out.data), warp(volume, SHIFT, cval=volume.min()))


def test_the_transforms_of_align_carry_another_channel_and_points():
    write_movie()
    shifts = np.array(done("align", "movie.tif", "-o", "still.tif", "-o", "motion.json", "--reference", "0")["shifts"])
    done("apply", "motion.json", "movie.tif", "-o", "again.tif")
    assert np.array_equal(pixels("again.tif"), pixels("still.tif"))
    io.write_points("spots.csv", io.Points([[3, 20, 17], [0, 20, 20]], space="pixel"))
    done("apply", "motion.json", "spots.csv", "-o", "moved.csv")
    assert np.allclose(io.read_points("moved.csv").coordinates, [[3, 20, 20], [0, 20, 20]], atol=0.2)
    assert np.allclose(shifts[3], [0, -1.5], atol=0.1)
    io.write_image("one.png", pixels("movie.tif")[3])
    assert "--frame" in refused("apply", "motion.json", "one.png", "-o", "o.png")
    assert supple("apply", "motion.json", "one.png", "-o", "o.png", "--frame", "3").exit_code == 0
    assert np.array_equal(pixels("o.png"), pixels("still.tif")[3])
