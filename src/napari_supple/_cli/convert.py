"""`supple convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def convert(
    inputs: Annotated[list[Path], Argument(metavar="INPUT [OUTPUT]", help="Two files of points become pairs.")],
    output: Annotated[Path | None, flags.output("The output. Without -o it is the last argument.")] = None,
    inverse: Annotated[bool, option("Write a transform's inverse.", None, "--inverse")] = False,
    unit: Annotated[str | None, option("The unit of the output image or transform, such as mm or um.", "NAME")] = None,
    spacing: flags.Spacing = None,
    labels: Annotated[bool | None, option("Coarser levels pick pixels and do not average.")] = None,
    frame: Annotated[int | None, option("Only this frame's transform, of those that align saved.")] = None,
    grid: Annotated[Path | None, option("The image that points lie on, or a field's pixels.", "IMAGE")] = None,
    reference_grid: Annotated[Path | None, option("The reference image of pairs or of a transform.", "IMAGE")] = None,
    moving_grid: Annotated[Path | None, option("The moving image, likewise.", "IMAGE")] = None,
    axes: flags.Axes = None,
    channel_axis: flags.ChannelAxis = None,
    series: flags.Series = None,
    space: flags.Space = None,
    axis_order: flags.AxisOrder = None,
    decimal: flags.Decimal = None,
    reference_columns: flags.ReferenceColumns = None,
    pair_by: flags.PairBy = None,
    side: flags.Side = None,
    format: flags.Format = None,
    pyramid: flags.Pyramid = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Write an image, points, pairs or a transform in another format.

    \b
    supple convert dicom-folder volume.nii.gz
    supple convert warp.json warp.tfm
    supple convert reference.fcsv moving.fcsv -o pairs.csv
    """
    if output is None:
        if len(inputs) < 2:
            raise BadParameter("Name the output, as in: supple convert in.tif out.zarr")
        *inputs, output = inputs
    run("convert", locals())
