"""Other tools' alignment. Each takes the reference, one frame and (N, 2) reference pixels, and maps those pixels."""

from functools import partial

import numpy as np
from scipy import ndimage


def _levelled(image):
    """Neither StackReg nor optical flow allows for contrast, so they get frames of one mean and spread."""
    return ((image - image.mean()) / image.std() * 0.2 + 0.5).astype(np.float32)


def _local_contrast(image):
    """For changes that are local, detail over its local strength."""
    detail = ndimage.gaussian_filter(image, 1) - ndimage.gaussian_filter(image, 8)
    return _levelled(detail / np.sqrt(ndimage.gaussian_filter(detail**2, 12) + 0.25 * detail.var()))


def stackreg(model, prepare, reference, frame, points):
    from pystackreg import StackReg

    matrix = StackReg(getattr(StackReg, model)).register(prepare(reference), prepare(frame))
    return (points[:, ::-1] @ matrix[:2, :2].T + matrix[:2, 2])[:, ::-1]


def optical_flow(name, prepare, reference, frame, points, **options):
    from skimage import registration

    flow = getattr(registration, f"optical_flow_{name}")(prepare(reference), prepare(frame), **options)
    return points + flow[:, *points.T.astype(int)].T


def elastix(model, reference, frame, points):
    """Its default maps, on mutual information, with 3 levels. The B-spline starts from a translation."""
    import itk

    maps = itk.ParameterObject.New()
    for name in ("translation", "bspline") if model == "bspline" else (model,):
        maps.AddParameterMap(maps.GetDefaultParameterMap(name, 3, max(reference.shape) / 4))
    maps.SetParameter("WriteResultImage", "false")
    images = [itk.image_from_array(np.ascontiguousarray(image, np.float32)) for image in (reference, frame)]
    method = itk.ElastixRegistrationMethod.New(*images, parameter_object=maps, log_to_console=False)
    method.Update()
    transform = method.GetCombinationTransform()
    return np.array([tuple(transform.TransformPoint(point[::-1].tolist()))[::-1] for point in points])


def peers_for(motion):
    """For each tool, its settings to try. Unlike Supple, each is told which kind of motion to expect."""
    model = {"still": "translation", "bending": "bspline"}.get(motion, motion)
    own = {"translation": "TRANSLATION", "rigid": "RIGID_BODY"}.get(model, "AFFINE")
    both = _levelled, _local_contrast
    return {
        "pystackreg": [partial(stackreg, own, prepare) for prepare in both],
        "scikit-image flow": [
            *(partial(optical_flow, "ilk", prepare, radius=20, gaussian=False) for prepare in both),
            partial(optical_flow, "tvl1", _local_contrast, attachment=3),
        ],
        "elastix": [partial(elastix, model)],
    }
