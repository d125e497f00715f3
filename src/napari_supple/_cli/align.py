"""`supple align`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def align(
    inputs: Annotated[Path, Argument(metavar="STACK", help="An image file, a zarr folder or a folder of frames.")],
    output: Annotated[
        list[Path],
        flags.output("The aligned stack, each frame's transform (.json), or the motion (.csv). May be repeated."),
    ],
    reference: Annotated[int | None, option("The frame that stays as it is. By default a typical one.")] = None,
    model: Annotated[
        Literal["auto", "translation", "rigid", "affine", "ffd"] | None, option("The most freedom a frame gets.")
    ] = None,
    template: Annotated[
        Literal["auto", "mean", "neighbors"] | None, option("What a frame is matched to; neighbors suits sections.")
    ] = None,
    mask: Annotated[Path | None, option("The pixels of a frame to measure motion on.", "IMAGE")] = None,
    spacing: flags.Spacing = None,
    order: flags.Order = None,
    frame_axis: flags.FrameAxis = None,
    axes: flags.Axes = None,
    channel_axis: flags.ChannelAxis = None,
    series: flags.Series = None,
    format: flags.Format = None,
    pyramid: flags.Pyramid = None,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Remove the motion from a movie, or line up serial sections.

    \b
    supple align in.tif -o out.tif -o motion.json
    supple apply motion.json other-channel.tif -o other-aligned.tif
    """
    run("align", locals())
