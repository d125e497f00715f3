"""The flags that several verbs share. None stands for one that is not given, so the job's own default holds."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar, show_default=False)


def output(text: str) -> Any:
    return option(text, "PATH", "--output", "-o")


Overwrite = Annotated[bool, option("Replace existing outputs. An input is never replaced.", None, "--overwrite")]
AsJson = Annotated[bool, option("Print the results as JSON.", None, "--json")]
Scheduler = Annotated[str | None, option("Run on the dask.distributed scheduler at this address.", "ADDRESS")]
Report = Annotated[Path | None, option("Write one HTML file with pictures.", "HTML")]
Format = Annotated[str | None, option("The output's format, where its suffix fits several.", "KEY")]
Pyramid = Annotated[bool | None, option("Add coarser levels to TIFF or OME-Zarr. Large images get them by default.")]
Order = Annotated[Literal[0, 1, 3] | None, option("Interpolation: nearest, linear (the default) or cubic.")]
Cval = Annotated[float | None, option("The value where the image has no pixel. By default 0, or its minimum if lower.")]
Spacing = Annotated[str | None, option("The spacing along (z,) y, x, in place of the file's.", "Z,Y,X")]
Metric = Annotated[
    Literal[
        "euclidean",
        "noise-robust",
        "gamma",
        "local-contrast",
        "hausdorff",
        "hausdorff-outline",
        "chamfer",
        "chamfer-outline",
        "affine",
        "precomputed",
    ]
    | None,
    option(
        "How frames are compared: euclidean (the default), noise-robust, gamma, local-contrast, hausdorff, "
        "hausdorff-outline, chamfer, chamfer-outline, affine or precomputed.",
        "NAME",
    ),
]

Axes = Annotated[str | None, option("Name the image's axes anew, such as zyx or tcyx.", "LETTERS")]
ChannelAxis = Annotated[int | None, option("The axis that holds channels, by number in tczyx order.")]
Series = Annotated[str | None, option("Which image to take from a file that holds several.", "NAME")]
FrameAxis = Annotated[
    str | None,
    option("The axis of the frames, by letter or by number in tczyx order. By default t, or else z.", "AXIS"),
]

Space = Annotated[
    Literal["pixel", "world"] | None, option("What the points' numbers are, where the file does not say.")
]
AxisOrder = Annotated[str | None, option("The columns of a table without headings, such as xy or zyx.", "LETTERS")]
Decimal = Annotated[Literal["point", "comma"] | None, option("The decimal mark, where 1.234 could be either.")]
ReferenceColumns = Annotated[str | None, option("Which of a table's two sets of columns is the reference's.", "NAME")]
PairBy = Annotated[Literal["name", "row"] | None, option("How the points of two files are paired.")]
Side = Annotated[Literal["reference", "moving"] | None, option("Which points to take from a file of pairs.")]
