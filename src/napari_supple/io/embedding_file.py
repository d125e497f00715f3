"""An embedding as JSON that can be reopened, and as a CSV table."""

import csv
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from napari_supple._compute.core.arrays import Floats, check_fits_in_memory
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.manifold.result import Embedding
from napari_supple._compute.manifold.settings import SAVED_FUNCTION, EmbeddingSettings
from napari_supple.io.atomic import PathLike, replacing
from napari_supple.io.errors import existing, local, reading
from napari_supple.io.stored import Record, Stored

SUFFIX = ".embedding.json"
_TABLES = "coordinates", "neighbors", "neighbor_distances", "principal_components"
Count = Annotated[int, Field(ge=0)]


class _Mask(Record):
    """`runs` are the lengths of alternating runs of pixels, of which the first is outside."""

    shape: tuple[Count, ...]
    runs: list[Count]


class _Settings(Record):
    metric: str
    method: str
    n_components: int
    n_neighbors: int
    frame_axis: int
    channel_axis: int | None
    smoothing: float | None
    threshold: float | None
    spacing: tuple[float, ...] | None
    mask: _Mask | None


class _File(Stored):
    """The tables have a row for each frame, which is null for one that was left out."""

    KIND: ClassVar[str] = "embedding"
    VERSION: ClassVar[int] = 1

    settings: _Settings
    notes: tuple[str, ...]
    residual_variance: Annotated[list[float], Field(min_length=1)]
    first_copy: list[Count]
    coordinates: list[list[float] | None]
    neighbors: list[list[Count] | None]
    neighbor_distances: list[list[Annotated[float, Field(ge=0)]] | None]
    principal_components: list[list[float] | None]


def write_embedding(path: PathLike, embedding: Embedding) -> None:
    """Save an embedding: as a table of each frame's features if `path` ends in .csv, and else as JSON to reopen."""
    if not isinstance(embedding, Embedding):
        raise InputError(f"embedding must be the result of embed_stack; got {type(embedding).__name__}.")
    path = local(path)
    if path.suffix.lower() == ".csv":
        columns = feature_table(embedding)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            rows = zip(*(column.tolist() for column in columns.values()), strict=True)
            csv.writer(file).writerows([columns, *(["" if cell != cell else cell for cell in row] for row in rows)])
        return
    if path.suffix.lower() != ".json":
        raise InputError(f"An embedding is saved as {SUFFIX} or .csv; got {path.name}.")
    settings = {name: getattr(embedding.settings, name) for name in _Settings.model_fields}
    if callable(settings["metric"]):
        settings["metric"] = SAVED_FUNCTION
    if (mask := settings["mask"]) is not None:
        changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
        settings["mask"] = _Mask(shape=mask.shape, runs=np.diff([0, *changes, mask.size]).tolist())
    tables: dict[str, Any] = {
        name: [
            row if used else None for row, used in zip(getattr(embedding, name).tolist(), embedding.used, strict=True)
        ]
        for name in _TABLES
    }
    _File(
        settings=_Settings(**settings),
        notes=embedding.notes,
        residual_variance=embedding.residual_variance.tolist(),
        first_copy=embedding.first_copy.tolist(),
        **tables,
    ).write(path)


def feature_table(embedding: Embedding) -> dict[str, Any]:
    """A column for each feature, then "outlier" and "first_copy"."""
    counts = {"frame": np.arange(len(embedding.used)), "outlier": embedding.outliers.astype(int)}
    return embedding.features | counts | {"first_copy": embedding.first_copy}


def read_embedding(path: PathLike) -> Embedding:
    """Reopen an embedding that was saved as JSON. It does all that the original did, but for `refit`."""
    path = existing(path)
    with reading(path, "an embedding"):
        stored = _File.read(path)
        used = np.array([row is not None for row in stored.coordinates])
        tables = {name: _table(getattr(stored, name), used) for name in _TABLES}
        first_copy, neighbors = np.array(stored.first_copy), np.nan_to_num(tables["neighbors"], nan=-1).astype(np.intp)
        if not (
            first_copy.shape == used.shape
            and used[neighbors[used]].all()
            and (first_copy[first_copy] == first_copy).all()
            and (used[first_copy] == used).all()
            and neighbors.shape == tables["neighbor_distances"].shape
            and stored.settings.n_components == tables["coordinates"].shape[1] <= len(stored.residual_variance)
        ):
            raise ValueError("its tables do not agree with each other")
        settings = stored.settings.model_dump()
        if mask := stored.settings.mask:
            check_fits_in_memory("Its mask", 2 * sum(mask.runs), "")
            settings["mask"] = np.repeat(np.arange(len(mask.runs)) % 2 == 1, mask.runs).reshape(mask.shape)
        return Embedding(
            coordinates=tables["coordinates"],
            residual_variance=np.array(stored.residual_variance),
            neighbors=neighbors,
            neighbor_distances=tables["neighbor_distances"],
            first_copy=first_copy,
            principal_components=tables["principal_components"],
            notes=stored.notes,
            settings=EmbeddingSettings(**settings),
        )


def _table(rows: list[list[float] | None], used: Any) -> Floats:
    values = np.array([row for row in rows if row is not None], float)
    if [row is not None for row in rows] != used.tolist() or values.ndim != 2 or len(values) < 2 or not values.size:
        raise ValueError("its tables do not list the same frames")
    table = np.full((len(rows), values.shape[1]), np.nan)
    table[used] = values
    return table
