"""`supple embed`."""

from pathlib import Path

import numpy as np

from napari_supple._compute.core.progress import Progress
from napari_supple._compute.manifold.averaging import average_frames
from napari_supple._compute.manifold.embedding import Embedding, embed_stack
from napari_supple._compute.manifold.settings import SHAPE_METRICS
from napari_supple._workflows.exploration import describe
from napari_supple._workflows.jobs.images import note_image, open_mask
from napari_supple._workflows.jobs.kinds import output_kind
from napari_supple._workflows.jobs.outcome import Outcome
from napari_supple._workflows.jobs.outputs import rehearse, save_image
from napari_supple._workflows.jobs.settings import Embed
from napari_supple._workflows.jobs.stacks import Stack
from napari_supple._workflows.jobs.tables import write_columns
from napari_supple.io.atomic import replacing
from napari_supple.io.embedding_file import feature_table, write_embedding

KINDS = "table", "embedding", "figure", "image"
OPTIONS = "n_components", "n_neighbors", "metric", "method", "smoothing", "threshold"


def run(job: Embed, outcome: Outcome, progress: Progress) -> None:
    (path,) = job.inputs
    kinds = {output: output_kind(output, KINDS) for output in job.output}
    stack = Stack.open(path, job, 0 if job.metric == "precomputed" else job.frame_axis, job.spacing)
    note_image(outcome, path, stack.image)
    for output in (output for output, kind in kinds.items() if kind == "image"):
        rehearse(output, stack.image, job)
    # A saved embedding names the axes as the widget sees them.
    frames, channel = np.moveaxis(stack.frames(), 0, stack.frame_axis), stack.channel_axis
    embedding = embed_stack(
        frames,
        mask=open_mask(job.mask) if job.mask else None,
        frame_axis=stack.frame_axis,
        channel_axis=channel and channel - (channel <= stack.frame_axis),
        spacing=spacing_for(job, stack),
        progress=progress,
        **job.picked(*OPTIONS),
    )
    outcome.summary += [line for line in describe(embedding) if line not in embedding.notes]
    outcome.note(embedding.notes)
    outcome.facts |= facts_of(embedding)
    for output in sorted(kinds, key=lambda output: KINDS.index(kinds[output])):
        if kinds[output] != "image":
            save_embedding(output, kinds[output], embedding)
            continue
        averaged = average_frames(frames, embedding, progress=progress, **job.picked("n_average", "along"))
        save_image(output, stack.like(np.moveaxis(averaged, stack.frame_axis, 0)), job, progress, labels=False)
        outcome.summary.append(f"Each frame of {output.name} is the mean of the {job.n_average} nearest.")


def spacing_for(job: Embed, stack: Stack) -> tuple[float, ...] | None:
    """Only the metrics of shape measure lengths."""
    return tuple(stack.grid.spacing.tolist()) if job.metric in SHAPE_METRICS else None


def facts_of(embedding: Embedding) -> dict[str, object]:
    facts = ("coordinates", "residual_variance", "suggested_dimension", "is_loop", "period")
    return {name: getattr(embedding, name) for name in facts} | {"outliers": np.flatnonzero(embedding.outliers)}


def save_embedding(path: Path, kind: str, embedding: Embedding) -> None:
    if path.suffix.lower() == ".tsv":
        write_columns(path, {name: column.tolist() for name, column in feature_table(embedding).items()})
    elif kind != "figure":
        write_embedding(path, embedding)
    else:
        from napari_supple._workflows.figures import embedding_figure

        with replacing(path) as draft:
            embedding_figure(embedding, describe(embedding)[0]).savefig(draft)
