"""The verbs. Each imports its work when it runs, so that `--help` is quick."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

import napari_supple
from napari_supple._cli.terminal import job

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


class Sample(StrEnum):
    sections = "sections"
    volumes = "volumes"
    heart = "heart"


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(napari_supple.__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Register images from landmarks, and embed image stacks."""


@app.command()
def demo(
    sample: Annotated[Sample | None, typer.Argument(help="The sample to open in napari; sections by default.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Run both jobs with no display and write here."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of an earlier run.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Open napari with a sample and its widget, or write pictures of both jobs."""
    if output is None:
        if overwrite or as_json:
            raise typer.BadParameter("--overwrite and --json need -o DIR.")
        with job():
            from napari_supple._gui.launch import run_demo

            run_demo(sample or Sample.sections)
        return
    if sample is not None:
        raise typer.BadParameter("-o runs both jobs, so it takes no sample.")
    with job() as progress:
        from napari_supple._workflows.demo import FILES, write_demo

        results = write_demo(output, progress, overwrite=overwrite)
    lines = [line for result in results.values() for line in result["summary"]]
    typer.echo(json.dumps(results) if as_json else "\n".join([*lines, f"Wrote {', '.join(FILES)} to {output}."]))
