"""Doing one job."""

from importlib import import_module
from pathlib import Path

from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._workflows.jobs.cluster import connected
from napari_supple._workflows.jobs.kinds import kind_of, output_kind
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.outputs import check_outputs
from napari_supple._workflows.jobs.settings import Job
from napari_supple.io.errors import existing
from napari_supple.io.session_file import Session

# How many inputs, and outputs, each verb takes.
_COUNTS = {
    "register": (range(1, 5), range(100)),
    "apply": (range(2, 3), range(1, 2)),
    "embed": (range(1, 2), range(100)),
    "denoise": (range(1, 2), range(1, 2)),
    "align": (range(1, 2), range(1, 100)),
    "convert": (range(1, 3), range(1, 2)),
    "info": (range(1, 2), range(1)),
}


def files_read(job: Job) -> list[Path]:
    """With the images that a session names."""
    paths = [existing(path) for path in job.sources]
    for path in map(existing, job.inputs):
        if kind_of(path) == "session":
            paths += [found for image in Session.read(path).images if (found := image.find(path.parent))]
    return paths


def run(job: Job, progress: Progress, scheduler: str | None = None) -> Outcome:
    for name, paths, allowed in zip(("input", "output"), (job.inputs, job.output), _COUNTS[job.verb], strict=True):
        if len(paths) not in allowed:
            limit = f"at least {allowed[0]}" if len(paths) < allowed[0] else f"at most {allowed[-1]}"
            raise InputError(f"{job.verb} takes {limit} {name} file(s); got {len(paths)}.")
    job = job.seen_from(Path())
    check_outputs(job.destinations, files_read(job), overwrite=job.overwrite)
    if report := getattr(job, "report", None):
        output_kind(report, ["report"])
    outcome = Outcome(outputs=job.destinations)
    with connected(scheduler):
        import_module(f"{__package__}.{job.verb}").run(job, outcome, progress)
    return outcome
