"""What refinement is compared with: a thin-plate spline through the clicks, and elastix started from it."""

import tempfile

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator


def thin_plate(reference_points, moving_points):
    _, distinct = np.unique(reference_points, axis=0, return_index=True)
    return RBFInterpolator(reference_points[distinct], moving_points[distinct], kernel="thin_plate_spline")


def elastix_job(case, start, *, cells=16, bending=0.0, iterations=500):
    """A function that runs elastix's B-spline from the map `start`, and one that turns its result into a map.

    The moving image is laid over the reference beforehand, so that only the B-spline stage is timed. It has four
    levels, mutual information, and `cells` cells along the longest side.
    """
    import itk

    grid = case.reference_grid
    reference, moving = (
        image.reshape(*image.shape[: grid.ndim], -1).mean(axis=-1, dtype=np.float32)
        for image in (case.reference_image, case.moving_image)
    )
    indices = case.moving_grid.to_index(start(grid.points().reshape(-1, grid.ndim)))
    laid = ndimage.map_coordinates(moving, indices.T, order=3, mode="nearest").reshape(grid.shape)
    inside = np.all((indices >= 0) & (indices <= np.subtract(moving.shape, 1)), axis=1).reshape(grid.shape)

    def as_itk(array):
        image = itk.image_from_array(np.ascontiguousarray(array))
        image.SetSpacing(grid.spacing[::-1].tolist())
        return image

    fixed, laid, inside = map(as_itk, (reference, laid, inside.astype(np.uint8)))
    parameters = itk.ParameterObject.New()
    parameters.AddParameterMap(parameters.GetDefaultParameterMap("bspline", 4, max(grid.spacing * grid.shape) / cells))
    for name, value in (
        ("GridSpacingSchedule", ["8", "4", "2", "1"]),
        ("MaximumNumberOfIterations", str(iterations)),
        ("WriteResultImage", "false"),
        ("ErodeMask", "false"),
        *([("Metric1Weight", str(bending))] if bending else []),
        *([] if bending else [("Metric", "AdvancedMattesMutualInformation")]),
        *([] if bending else [("Registration", "MultiResolutionRegistration")]),
    ):
        parameters.SetParameter(name, value)

    def run():
        return itk.elastix_registration_method(fixed, laid, fixed_mask=inside, parameter_object=parameters)[1]

    def as_map(result):
        with tempfile.TemporaryDirectory() as folder:
            field = itk.array_from_image(itk.transformix_deformation_field(laid, result, output_directory=folder))

        def mapping(points):
            at = grid.to_index(points).T
            shifts = [ndimage.map_coordinates(part, at, order=1, mode="nearest") for part in np.moveaxis(field, -1, 0)]
            return start(points + np.stack(shifts[::-1], axis=1))

        return mapping

    return run, as_map
