"""`supple batch`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument

from napari_supple._cli import flags
from napari_supple._cli.flags import option
from napari_supple._cli.terminal import job, show


def batch(
    table: Annotated[Path, Argument(help="A row for each job, with columns verb, input, output and any flags.")],
    output: Annotated[Path | None, flags.output("The summary. By default TABLE-summary.csv, beside the table.")] = None,
    verb: Annotated[
        Literal["register", "apply", "embed", "denoise", "align", "convert"] | None,
        option("The verb of rows that name none."),
    ] = None,
    resume: Annotated[bool, option("Skip the jobs that finished earlier, as by default.")] = True,
    scheduler: flags.Scheduler = None,
    overwrite: flags.Overwrite = False,
    as_json: flags.AsJson = False,
) -> None:
    """Run a table of jobs. Run it again to take up what is left.

    Paths start at the table's folder. A job that fails does not stop the others.

    \b
    verb,input,output,quality
    denoise,a.tif,clean/a.tif,fast
    align,clean/a.tif,still/a.tif,
    """
    with job() as progress:
        from napari_supple._workflows.jobs.batch import run_batch

        outcome = run_batch(table, output, progress, verb=verb, resume=resume, overwrite=overwrite, scheduler=scheduler)
    show(outcome, as_json)
