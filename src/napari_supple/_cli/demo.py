"""`supple demo`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, echo

from napari_supple._cli import flags
from napari_supple._cli.terminal import job, one_message


def demo(
    sample: Annotated[
        Literal["sections", "volumes", "heart"] | None,
        Argument(help="The sample to open in napari; sections by default."),
    ] = None,
    output: Annotated[Path | None, flags.output("Run both jobs with no display and write into this folder.")] = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Open napari with a sample, or write pictures of both jobs."""
    if output is None:
        if overwrite or as_json:
            raise BadParameter("--overwrite and --json need -o DIR.")
        with one_message():
            from napari_supple._gui.launch import run_demo

            run_demo(sample or "sections")
        return
    if sample is not None:
        raise BadParameter("-o runs both jobs, so it takes no sample.")
    with job() as progress:
        from napari_supple._workflows.demo import FILES, write_demo

        results = write_demo(output, progress, overwrite=overwrite)
    lines = [line for result in results.values() for line in result["summary"]]
    echo(json.dumps(results) if as_json else "\n".join([*lines, f"Wrote {', '.join(FILES)} to {output}."]))
