"""From landmarks to a warped image, beside SimpleITK, scikit-image and OpenCV."""

from functools import partial

import cv2
import numpy as np
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage import transform as skimage_transform

from benchmarks.timing import milliseconds, peak_mebibytes, row, seconds, table
from napari_supple import Grid, register_landmarks, warp

RGB = "2048² RGB uint8", (2048, 2048), (3,), np.uint8
GREY = "4096² uint16", (4096, 4096), (), np.uint16
VOLUME = "256³ float32", (256, 256, 256), (), np.float32
SMALL = "500 x 700 uint8", (500, 700), (), np.uint8
FLOATS = "3000 x 5000 float32", (3000, 5000), (), np.float32
SCAN = "150 x 512² int16", (150, 512, 512), (), np.int16


def landmarks(shape, count):
    """A turn of 3 degrees, a wave of 1% of the size, and a pixel of noise."""
    rng = np.random.default_rng(0)
    reference = rng.uniform(0, np.subtract(shape, 1), (count, len(shape)))
    moving = reference + max(shape) / 100 * np.sin(6 * reference[:, ::-1] / max(shape))
    moving[:, -2:] += (reference[:, -2:] - np.divide(shape[-2:], 2)) @ [[0, -0.05], [0.05, 0]]
    return reference, moving + rng.normal(size=moving.shape)


def texture(shape, channels, dtype):
    noise = gaussian_filter(np.random.default_rng(0).random((*shape, *channels), np.float32), 1, axes=range(len(shape)))
    return (255 * noise).astype(dtype)


def ours(image, grid, points):
    return warp(image, register_landmarks(*points, reference_grid=grid, moving_grid=grid).transform)


def simpleitk(image, grid, points):
    volume = sitk.GetImageFromArray(image, isVector=image.ndim > grid.ndim)
    fit = sitk.LandmarkBasedTransformInitializerFilter()
    fit.SetFixedLandmarks(points[0][:, ::-1].ravel().tolist())
    fit.SetMovingLandmarks(points[1][:, ::-1].ravel().tolist())
    fit.SetReferenceImage(sitk.Image(volume.GetSize(), sitk.sitkUInt8))
    return sitk.GetArrayFromImage(sitk.Resample(volume, fit.Execute(sitk.BSplineTransform(grid.ndim)), sitk.sitkLinear))


def scikit_image(image, grid, points):
    spline = skimage_transform.ThinPlateSplineTransform.from_estimate(points[0][:, ::-1], points[1][:, ::-1])
    return skimage_transform.warp(image, spline, order=1)


def end_to_end():
    table(
        "Landmarks to warped image, 50 pairs", "Image", "Supple", "Peak memory", "Peer", "Its time", "Ratio", "Target"
    )
    for (name, shape, *kind), peers in (
        (RGB, [(simpleitk, "20x"), (scikit_image, "300x")]),
        (GREY, [(simpleitk, "20x")]),
        (VOLUME, [(simpleitk, "50x")]),
        (SMALL, [(simpleitk, "2x"), (scikit_image, "2x")]),
        (FLOATS, [(simpleitk, "2x")]),
        (SCAN, [(simpleitk, "2x")]),
    ):
        job = texture(shape, *kind), Grid(shape), landmarks(shape, 50)
        mine, memory = seconds(partial(ours, *job), 15), peak_mebibytes(partial(ours, *job))
        for peer, target in peers:
            theirs = seconds(partial(peer, *job), 3, warm=False)
            label = "SimpleITK B-spline" if peer is simpleitk else "scikit-image spline"
            row(
                name,
                milliseconds(mine),
                f"{memory:.0f} MiB",
                label,
                milliseconds(theirs),
                f"{theirs / mine:.0f}x",
                target,
            )


def kernel():
    columns = "Image", "Supple", "cv2.remap, maps ready", "Share of its time", "Target", "Furthest from map_coordinates"
    table("Linear resampling alone", *columns)
    for name, shape, *kind in (RGB, GREY, FLOATS):
        image, grid = texture(shape, *kind), Grid(shape)
        transform = register_landmarks(*landmarks(shape, 50), reference_grid=grid).transform
        positions = np.moveaxis(grid.points() + transform.displacement_field(), -1, 0)
        y, x = np.ascontiguousarray(positions, np.float32)
        jobs = partial(warp, image, transform), partial(cv2.remap, image, x, y, cv2.INTER_LINEAR)
        mine, theirs = np.median([[seconds(job, 9) for job in jobs] for _ in range(3)], axis=0)
        plane, warped = (np.atleast_3d(array)[..., -1] for array in (image, warp(image, transform)))
        exact = map_coordinates(plane.astype(float), positions, order=1, cval=np.nan)
        miss = f"{np.nanmax(np.abs(warped - exact)):.2g} of 255"
        row(name, milliseconds(mine), milliseconds(theirs), f"{mine / theirs:.2f}", "1.5", miss)


def fit():
    table("A default fit", "Pairs", "2D", "3D", "Target")
    for count, target in ((50, "20 ms"), (300, "150 ms"), (2000, "")):
        jobs = [partial(register_landmarks, *landmarks(s, count), reference_grid=Grid(s)) for s in (RGB[1], VOLUME[1])]
        row(count, *(milliseconds(seconds(job, 7 if count < 1000 else 1)) for job in jobs), target)
