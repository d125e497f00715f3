"""Running a job at a terminal: progress and errors on stderr, results on stdout."""

import logging
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from napari_supple._compute.core.progress import Progress

if TYPE_CHECKING:
    from napari_supple._workflows.jobs.outcome import Outcome

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def run(verb: str, arguments: Mapping[str, Any]) -> None:
    """`arguments` are those of the verb's function, under the names of its settings."""
    from napari_supple._compute.core.errors import InputError
    from napari_supple._workflows.jobs.settings import job_of

    options = {name: None if value == [] else value for name, value in arguments.items()}
    as_json, scheduler = bool(options.pop("as_json")), options.pop("scheduler", None)
    try:
        settings = job_of(verb, options)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None
    with job() as progress:
        from napari_supple._workflows.jobs import running

        outcome = running.run(settings, progress, scheduler)
    show(outcome, as_json)


def show(outcome: "Outcome", as_json: bool) -> None:
    for note in outcome.notes:
        _say(f"Note: {note}", err=True)
    if as_json:
        typer.echo(outcome.to_json())
    else:
        for line in [*outcome.summary, *(f"Wrote {path}." for path in outcome.outputs)]:
            _say(line)
    if outcome.failed:
        raise typer.Exit(1)


@contextmanager
def job() -> Iterator[Progress]:
    """Gives a hook that draws a bar."""
    with one_message(), _quiet_libraries(), _tidy_when_terminated(), _bar() as progress:
        yield progress


@contextmanager
def one_message() -> Iterator[None]:
    """Turns an expected error into one message and exit status 1."""
    from napari_supple._workflows.jobs.outcome import EXPECTED, explained

    try:
        yield
    except EXPECTED as error:
        _say(f"Error: {explained(error)}", err=True)
        raise typer.Exit(1) from None


def _say(line: str, *, err: bool = False) -> None:
    """Names come from files, and must not steer the terminal."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    typer.echo(_CONTROL.sub("?", line).encode(encoding, "replace").decode(encoding), err=err)


@contextmanager
def _bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda done, total, stage: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    bar = Bar(console=Console(stderr=True), transient=True)
    task = bar.add_task("")

    def progress(done: int, total: int, stage: str) -> None:
        bar.start()
        bar.update(task, completed=done, total=total, description=escape(stage))

    try:
        yield progress
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """Parsers and dask log at length what then arrives here as one error."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings():
            if not sys.warnoptions:
                warnings.simplefilter("ignore", append=True)
            yield
    finally:
        logging.disable(before)


@contextmanager
def _tidy_when_terminated() -> Iterator[None]:
    """A cluster's time limit sends SIGTERM. Leaving by an exception removes the unfinished output."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
