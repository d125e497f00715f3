"""`supple info`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import run


def info(
    inputs: Annotated[Path, Argument(metavar="FILE", help="An image, points, pairs, a transform or a session.")],
    grid: Annotated[Path | None, option("Check that the points lie on this image.", "IMAGE")] = None,
    axes: flags.Axes = None,
    channel_axis: flags.ChannelAxis = None,
    series: flags.Series = None,
    space: flags.Space = None,
    axis_order: flags.AxisOrder = None,
    decimal: flags.Decimal = None,
    reference_columns: flags.ReferenceColumns = None,
    side: flags.Side = None,
    as_json: flags.AsJson = False,
) -> None:
    """Say what a file holds, as Supple reads it."""
    run("info", locals())
