"""`supple embed`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def embed(
    inputs: Annotated[Path, Argument(metavar="STACK", help="An image file, a zarr folder or a folder of frames.")],
    output: Annotated[
        list[Path] | None,
        flags.output(
            "A table (.csv), the whole embedding (.json), a plot (.png, .svg, .pdf), or an image of averaged "
            "frames. May be repeated."
        ),
    ] = None,
    n_components: Annotated[int | None, option("Axes of the embedding. By default 2.")] = None,
    n_neighbors: Annotated[int | None, option("Nearest frames that each is linked to. By default 8.")] = None,
    metric: flags.Metric = None,
    method: Annotated[Literal["isomap", "landmark-isomap", "pca", "lle"] | None, option("By default isomap.")] = None,
    mask: Annotated[Path | None, option("The pixels of a frame to compare.", "IMAGE")] = None,
    smoothing: Annotated[float | None, option("Blur before comparing, for the metrics that take it.")] = None,
    threshold: Annotated[float | None, option("The level of the silhouette, for the metrics of shape.")] = None,
    spacing: flags.Spacing = None,
    n_average: Annotated[int | None, option("Frames in each mean. By default 10.")] = None,
    along: Annotated[str | None, option("Average along one axis or feature, such as 0 or phase.", "NAME")] = None,
    frame_axis: flags.FrameAxis = None,
    axes: flags.Axes = None,
    channel_axis: flags.ChannelAxis = None,
    series: flags.Series = None,
    pyramid: flags.Pyramid = None,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Place the frames of a stack so that alike ones are near.

    \b
    supple embed in.tif -o out.csv
    supple embed in.tif --metric gamma -o plot.png -o averaged.tif
    """
    if not (output or as_json):
        raise BadParameter("Name an output, as in -o embedding.csv.")
    run("embed", locals())
