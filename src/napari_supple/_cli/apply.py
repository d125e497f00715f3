"""`supple apply`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def apply(
    transform: Annotated[Path, Argument(help="Supple's .json, ITK's .tfm, elastix parameters, or a field.")],
    moving: Annotated[Path, Argument(help="An image, labels or points.")],
    output: Annotated[Path, flags.output("The warped image or points.")],
    inverse: Annotated[bool, option("Go from the reference to the moving image.", None, "--inverse")] = False,
    labels: Annotated[bool | None, option("Copy values and never blend them. By default it is guessed.")] = None,
    order: flags.Order = None,
    cval: flags.Cval = None,
    reference_grid: Annotated[
        Path | None,
        option(
            "An image with the reference's grid, in place of the saved one.", "IMAGE", "--reference-grid", "--reference"
        ),
    ] = None,
    moving_grid: Annotated[Path | None, option("An image with the moving image's grid, likewise.", "IMAGE")] = None,
    output_shape: Annotated[str | None, option("The output's lengths; its spacing and origin stay.", "Z,Y,X")] = None,
    placement: Annotated[
        Literal["file", "fitted"] | None,
        option("An image lies where its file says, or covers the image that the transform was fitted for."),
    ] = None,
    frame: Annotated[int | None, option("Use only this frame's transform, of those that align saved.")] = None,
    frame_axis: flags.FrameAxis = None,
    axes: flags.Axes = None,
    channel_axis: flags.ChannelAxis = None,
    series: flags.Series = None,
    space: flags.Space = None,
    axis_order: flags.AxisOrder = None,
    decimal: flags.Decimal = None,
    reference_columns: flags.ReferenceColumns = None,
    side: flags.Side = None,
    format: flags.Format = None,
    pyramid: flags.Pyramid = None,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Carry an image, labels or points onto the reference.

    \b
    supple apply warp.json moving.zarr -o out.zarr
    supple apply warp.json cells.csv -o cells-on-reference.csv
    supple apply warp.json atlas.nii.gz --inverse --labels -o atlas-on-moving.nii.gz
    """
    options = dict(locals())
    options["inputs"] = options.pop("transform"), options.pop("moving")
    run("apply", options)
