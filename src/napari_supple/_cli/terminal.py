"""Progress and errors on stderr."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress


@contextmanager
def job() -> Iterator[Progress]:
    """Gives a hook that draws a bar, and turns an expected error into one message and exit status 1."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    bar = Bar(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("")

    def progress(done: int, total: int, stage: str) -> None:
        bar.start()
        bar.update(task, completed=done, total=total, description=stage)

    try:
        try:
            yield progress
        finally:
            if bar.live.is_started:
                bar.stop()
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
