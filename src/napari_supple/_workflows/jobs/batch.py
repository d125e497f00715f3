"""`supple batch`."""

from collections import Counter
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from napari_supple._compute.core.errors import Cancelled, InputError
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.wording import counted
from napari_supple._workflows.jobs import running
from napari_supple._workflows.jobs.cluster import connected
from napari_supple._workflows.jobs.job_table import JobRow, read_jobs
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.outcome import Outcome, explained
from napari_supple._workflows.jobs.outputs import check_outputs
from napari_supple._workflows.jobs.receipts import Receipt, digest, name_from, stamps
from napari_supple._workflows.jobs.settings import Job
from napari_supple._workflows.jobs.tables import write_columns
from napari_supple.io.atomic import free_name
from napari_supple.io.errors import local


@dataclass
class Line:
    """Of the summary. `status` is "done", "skipped" (done in an earlier run), "failed" or "waiting"."""

    line: int
    name: str
    verb: str
    status: str = "waiting"
    outputs: str = ""
    message: str = ""
    notes: str = ""


def run_batch(
    table: Path,
    summary: Path | None,
    progress: Progress,
    *,
    verb: str | None = None,
    resume: bool = True,
    overwrite: bool = False,
    scheduler: str | None = None,
) -> Outcome:
    rows, table = read_jobs(table, verb), local(table)
    summary = local(summary or table.with_name(f"{table.stem}-summary.csv"))
    output_kind(summary, ["table"])
    check_outputs([summary], [table, *_inputs(rows, table.parent)], overwrite=overwrite or _is_summary(summary))
    batch = _Batch(table, summary, resume, overwrite)
    lines = [Line(row.line, row.first("name"), row.verb) for row in rows]
    with connected(scheduler):
        try:
            for number, (row, line) in enumerate(zip(rows, lines, strict=True), 1):
                batch.attempt(row, line, _numbered(progress, f"Job {number} of {len(rows)}"))
        finally:
            write_columns(summary, {name: [getattr(line, name) for line in lines] for name in asdict(lines[0])})
    counts = Counter(line.status for line in lines)
    headline = f"{counts['done']} done, {counts['skipped']} skipped as done earlier, {counts['failed']} failed"
    return Outcome(
        summary=[f"{counted(len(lines), 'job')}: {headline}."],
        notes=[f"Line {line.line} failed. {line.message}" for line in lines if line.status == "failed"] + batch.notes,
        facts={status: counts[status] for status in ("done", "skipped", "failed")} | {"jobs": list(map(asdict, lines))},
        outputs=[summary],
        failed=bool(counts["failed"]),
    )


class _Batch:
    def __init__(self, table: Path, summary: Path, resume: bool, overwrite: bool) -> None:
        self._folder, self._resume, self._overwrite = table.parent, resume, overwrite
        self._receipts = summary.with_name(f".{summary.stem}.receipts")
        self._taken = {table.resolve(): "the table", summary.resolve(): "the summary"}
        self.notes: list[str] = []

    def attempt(self, row: JobRow, line: Line, progress: Progress) -> None:
        try:
            job = row.job()
            line.outputs = "; ".join(map(str, job.destinations))
            line.status, receipt = self._finish(job, row.line, progress)
            line.message, line.notes = " ".join(receipt.summary), " ".join(receipt.notes)
        except Cancelled:
            raise
        except Exception as error:  # Even a fault of ours must not cost the jobs that follow.
            line.status, line.message = "failed", explained(error, in_table=True)

    def _finish(self, stated: Job, number: int, progress: Progress) -> tuple[str, Receipt]:
        job, folder = stated.seen_from(self._folder), self._folder
        self._take(job, number)
        settings = digest(job.verb + stated.model_dump_json(exclude={"overwrite"}))
        inputs, outputs = stamps(running.files_read(job), folder), stamps(job.destinations, folder)
        earlier = {path: self._receipt(path) for path in job.destinations}
        receipt = earlier[job.destinations[0]]
        state = True, settings, inputs, outputs
        if self._resume and receipt and (receipt.finished, receipt.settings, receipt.inputs, receipt.outputs) == state:
            return "skipped", receipt
        there = [path for path in job.destinations if name_from(folder, path) in outputs]
        if not (self._overwrite or job.overwrite):
            check_outputs([path for path in there if not earlier[path]], [], overwrite=False)
            check_outputs(job.destinations, running.files_read(job), overwrite=True)
            for path in there:
                name, old = name_from(folder, path), earlier[path]
                if old and old.outputs.get(name) != outputs[name]:
                    self._set_aside(path)
        self._keep(job, Receipt(finished=False, settings=settings, outputs=stamps(job.destinations, folder)))
        try:
            outcome = running.run(job.model_copy(update={"overwrite": True}), progress)
        except BaseException:
            # What is there now is the batch's own only if it was before, or if this attempt wrote it.
            for path in job.destinations:
                if not path.exists() or (path in there and not earlier[path]):
                    self._receipt_path(path).unlink(missing_ok=True)
            raise
        words = {"summary": tuple(outcome.summary), "notes": tuple(outcome.notes)}
        receipt = Receipt(
            finished=True, settings=settings, inputs=inputs, outputs=stamps(job.destinations, folder), **words
        )
        self._keep(job, receipt)
        return "done", receipt

    def _take(self, job: Job, number: int) -> None:
        """A later job may read what an earlier one wrote, but may replace nothing that an earlier one names."""
        for path in job.destinations:
            if use := next(
                (self._taken[p] for p in (path.resolve(), *path.resolve().parents) if p in self._taken), None
            ):
                raise InputError(f"Writing {path} would change {use}. Give this job an output of its own.")
        for paths, role in ((job.sources, "input"), (job.destinations, "output")):
            self._taken |= {path.resolve(): f"the {role} of line {number}" for path in paths}

    def _set_aside(self, path: Path) -> None:
        aside = path.rename(path.with_name(free_name(path.with_name(f"earlier-{path.name}"))))
        self.notes.append(f"{path} was not as its job left it, so it is made again. That one is kept as {aside.name}.")

    def _receipt_path(self, output: Path) -> Path:
        return self._receipts / f"{digest(name_from(self._folder, output))}.json"

    def _receipt(self, output: Path) -> Receipt | None:
        with suppress(FileNotFoundError, InputError):
            return Receipt.read(self._receipt_path(output))
        return None

    def _keep(self, job: Job, receipt: Receipt) -> None:
        for path in reversed(job.destinations):
            receipt.write(self._receipt_path(path))


def _inputs(rows: list[JobRow], folder: Path) -> list[Path]:
    paths: list[Path] = []
    for row in rows:
        with suppress(InputError, ValueError):
            paths += row.job().seen_from(folder).sources
    return paths


def _is_summary(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(40).replace(b"\t", b",").startswith(b"line,name,verb,status,outputs,")


def _numbered(progress: Progress, job: str) -> Progress:
    return lambda done, total, stage: progress(done, total, f"{job}: {stage}")
