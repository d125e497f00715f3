"""`supple register`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def register(
    inputs: Annotated[list[Path], Argument(metavar="FILES...", help="Reference before moving.")],
    output: Annotated[
        list[Path] | None,
        flags.output("A transform (.json, .tfm, .txt), the warped image, or the pairs (.csv). May be repeated."),
    ] = None,
    transform: Annotated[Path | None, option("Write the transform, also as a field in .nii or .zarr.", "PATH")] = None,
    report: flags.Report = None,
    refine: Annotated[bool, option("Add landmarks that are found in the images.", None, "--refine")] = False,
    model: Annotated[
        Literal["ffd", "affine", "similarity", "rigid", "translation"] | None, option("By default ffd.")
    ] = None,
    regularization: Annotated[
        str | None, option("auto (the default), or lambda; 0 meets every pair.", "NUMBER")
    ] = None,
    criterion: Annotated[
        Literal["leave-one-out", "v-fold", "train-test", "photometric", "photometric-correlation"] | None,
        option("What auto minimises. By default leave-one-out."),
    ] = None,
    flow_step: Annotated[float | None, option("The most the warp moves between samples. By default a pixel.")] = None,
    cells: Annotated[int | None, option("Spline cells along the longest side.")] = None,
    robust: Annotated[bool | None, option("Leave suspect pairs out, as by default.")] = None,
    squared: Annotated[bool, option("Score squared errors.", None, "--squared")] = False,
    n_folds: Annotated[int | None, option("The V of v-fold. By default 5.")] = None,
    walk: Annotated[
        Literal["exact", "first-order-mean", "first-order-min", "first-order-max"] | None,
        option("Measure the flow, as by default, or estimate it."),
    ] = None,
    pinned: Annotated[str | None, option("Rows, from 0, of the pairs that the warp meets exactly.", "0,3")] = None,
    mask: Annotated[Path | None, option("The reference pixels that a photometric criterion compares.", "IMAGE")] = None,
    order: flags.Order = None,
    cval: flags.Cval = None,
    axes: flags.Axes = None,
    channel_axis: flags.ChannelAxis = None,
    series: flags.Series = None,
    space: flags.Space = None,
    axis_order: flags.AxisOrder = None,
    decimal: flags.Decimal = None,
    reference_columns: flags.ReferenceColumns = None,
    pair_by: flags.PairBy = None,
    format: flags.Format = None,
    pyramid: flags.Pyramid = None,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Fit a warp to landmarks, or find them in two images.

    \b
    supple register reference.tif moving.tif landmarks.csv -o warp.json
    supple register reference.nii moving.nii reference.fcsv moving.fcsv -o warped.nii
    supple register reference.tif moving.tif -o warp.json -o warped.tif
    supple register landmarks.csv -o warp.json
    supple register work.supple.json -o warped.tif
    """
    if not (output or transform or report or as_json):
        raise BadParameter("Name an output, as in -o warp.json.")
    run("register", locals())
