"""`supple denoise`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def denoise(
    inputs: Annotated[Path, Argument(metavar="STACK", help="An image file, a zarr folder or a folder of frames.")],
    output: Annotated[Path, flags.output("The denoised stack.")],
    report: flags.Report = None,
    quality: Annotated[Literal["best", "fast"] | None, option("By default best.")] = None,
    strength: Annotated[float | None, option("From 0 to 4. The default, 1, is automatic.")] = None,
    metric: flags.Metric = None,
    rician: Annotated[bool, option("Also remove the bias of magnitude MRI.", None, "--rician")] = False,
    embedding: Annotated[Path | None, option("An embedding of this stack, from supple embed.", "JSON")] = None,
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
    """Remove the noise from a stack, with nothing to tune.

    \b
    supple denoise in.tif -o out.tif --report report.html
    """
    run("denoise", locals())
