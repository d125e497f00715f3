"""A Points layer as a view of one side of the workbench's pairs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Points

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.grid import apply_affine
from napari_supple._gui.layer_adapter import Place
from napari_supple._gui.sight import Sight
from napari_supple._gui.workbench.point_style import Mark, marks, paint
from napari_supple._workflows.workbench.bench import Workbench
from napari_supple._workflows.workbench.pair import SIDE_NAMES, Point
from napari_supple._workflows.workbench.rows import old_rows

_SCREEN_SIZE = 11
_NO_PAIR = -1
_TEXT_COLOURS = "#0a8cff", "#f56a00"
"""Both can be read on white and on black."""


def landmark_arguments(side: int, place: Place) -> dict[str, Any]:
    """For a Points layer of our own, whose data are the indices of the image at `place`."""
    look = {"name": f"{SIDE_NAMES[side]} landmarks", "ndim": place.ndim, "canvas_size_limits": (4, 30)}
    return look | place.arguments() | {"border_width": 0.14}


class PointsLink:
    """Edits to the layer reach the pairs at once. `write` brings the layer up to date, once napari is done with it.

    A layer that is `owned` was made by us. Another is the user's: its place, sizes and other features are left alone.
    """

    def __init__(self, bench: Workbench, side: int, layer: Points, *, owned: bool) -> None:
        self.layer, self.owned, self._bench, self._side = layer, owned, bench, side
        self.to_image: Floats = np.eye(layer.ndim + 1)
        self.sight: Sight | None = None
        self.ids: list[int] = []
        self._seen = np.empty((0, layer.ndim))
        self._marks: list[Mark] | None = None
        self._features: dict[int, dict[str, Any]] = {}
        self._announced: tuple[str, tuple[int, ...]] = ("", ())
        self._writing = False
        layer.text.color, layer.text.size, layer.text.anchor = {"constant": _TEXT_COLOURS[side]}, 11, "upper_right"
        for event, slot in self._connections():
            event.connect(slot)

    def take(self, ids: list[int], data: Floats) -> None:
        """Tell which pair each row of `data` is. Whatever has since been done to the layer counts as an edit."""
        self.ids, self._seen = ids, np.array(data, float).reshape(-1, self.layer.ndim)
        self._read()

    def release(self) -> None:
        self.write(proposals=False)
        for event, slot in self._connections():
            event.disconnect(slot)

    def write(self, *, proposals: bool = True) -> None:
        self._read()
        wanted = {pair.id: point for pair in self._bench.pairs if (point := pair.points[self._side])}
        if proposals and (proposal := self._bench.proposal) and proposal.side == self._side:
            wanted[proposal.id] = proposal.point
        with self._quietly():
            self._write_rows(wanted)
            if not self._bench.dragging:
                self._write_look()

    def _connections(self) -> list[tuple[Any, Any]]:
        # A drag and a paste fire no data event; a hidden layer fires no set_data.
        events, selection = self.layer.events, self.layer.selected_data.events.items_changed
        return [(events.data, self._on_data), (events.set_data, self._read), (selection, self._on_selection)]

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        self._writing = True
        try:
            with self.layer.block_update_properties():
                yield
        finally:
            self._writing, self._seen = False, np.array(self.layer.data, float)

    def _on_data(self, event: Any) -> None:
        if self._writing:
            return
        action = str(event.action)
        self._read()
        if action in ("adding", "removing"):
            self._remember_features()
        self._announced = action, tuple(event.data_indices)
        self._bench.set_dragging(action == "changing")

    def _read(self, _: object = None) -> None:
        data = np.array(self.layer.data, float)
        if self._writing or np.array_equal(data, self._seen, equal_nan=True):
            return
        action, indices = self._announced
        before, old_ids = self._seen, self.ids
        rows = old_rows(before, data, indices if action == "removing" else ())
        points, placed = self._points(data), np.isfinite(data).all(axis=1)
        kept = {old: new for new, old in enumerate(rows) if old is not None and placed[new]}
        fresh = [new for new, old in enumerate(rows) if old is None and placed[new]]
        moved = {old_ids[old]: points[new] for old, new in kept.items() if (before[old] != data[new]).any()}
        self._seen, self._marks = data, self._marks if len(data) == len(before) else None
        self.ids = [old_ids[old] if old in kept else _NO_PAIR for old in rows]
        added = self._bench.edit(
            self._side,
            moved={id_: point for id_, point in moved.items() if id_ != _NO_PAIR},
            removed=[id_ for old, id_ in enumerate(old_ids) if old not in kept],
            added=[points[new] for new in fresh],
            clicked=action in ("adding", "changing"),
        )
        self.ids = [_NO_PAIR if id_ in added else id_ for id_ in self.ids]  # A click replaces the proposal's row.
        for new, id_ in zip(fresh, added, strict=True):
            self.ids[new] = id_

    def _points(self, data: Floats) -> list[Point]:
        indices = apply_affine(self.to_image, data)
        if self.owned and self.sight and (sliced := self.sight.sliced):
            # The sliders may stand between two slices, but the click was on the one that is drawn.
            across, sliders = indices[:, sliced], np.array(self.sight.centre)[sliced]
            indices[:, sliced] = np.where(np.isclose(across, sliders), np.rint(across), across)
        return list(map(tuple, indices.tolist()))

    def _on_selection(self) -> None:
        if not self._writing:
            self._read()
            ids = {self.ids[row] for row in self.layer.selected_data if row < len(self.ids)} - {_NO_PAIR}
            if ids and ids != set(self._bench.selected):
                self._bench.select(sorted(ids), seek=[1 - self._side])

    def _remember_features(self) -> None:
        """So that undo can give a deleted point the user's own features back."""
        if not self.owned and len(self.ids) == len(self.layer.features):
            self._features |= dict(zip(self.ids, self.layer.features.to_dict("records"), strict=False))

    def _write_rows(self, wanted: dict[int, Point]) -> None:
        layer = self.layer
        if gone := [row for row, id_ in enumerate(self.ids) if id_ not in wanted]:
            self._remember_features()
            layer.remove(gone)
            self.ids, self._marks = [id_ for id_ in self.ids if id_ in wanted], None
        present = set(self.ids)
        missing = [id_ for id_ in wanted if id_ not in present]
        self.ids += missing
        targets = self._rows_for([wanted[id_] for id_ in self.ids])
        old = np.array(layer.data, float)
        spatial = self.to_image[:-1, :-1].any(axis=0)
        differs = spatial & ~np.isclose(targets[: len(old)], old, 1e-9, 1e-9)
        if missing or differs.any():
            layer.data = np.vstack([np.where(differs, targets[: len(old)], old), targets[len(old) :]])
        if missing:
            self._marks = None
            for row, id_ in enumerate(missing, len(old)):
                for name, value in self._features.get(id_, {}).items():
                    if name in layer.features:
                        layer.features.loc[row, name] = value

    def _rows_for(self, points: list[Point]) -> Floats:
        indices, geometry = np.reshape(points, (-1, len(self.to_image) - 1)), self._bench.geometries[self._side]
        if self.owned and self.sight and geometry:  # Landmarks hold for every time and channel, so they follow.
            others = [axis for axis in self.sight.sliced if axis not in geometry.axes]
            indices[:, others] = np.rint(self.sight.centre)[others]
        return np.asarray((indices - self.to_image[:-1, -1]) @ np.linalg.pinv(self.to_image[:-1, :-1]).T)

    def _write_look(self) -> None:
        layer, rows = self.layer, marks(self._bench, self._side, self.ids)
        if rows != self._marks:
            if not layer.visible:
                layer.set_view_slice()  # napari redraws a hidden layer's text for rows that may be gone.
            paint(layer, rows, self._marks)
            self._marks = rows
        if self.owned and self.sight:
            layer.current_size = unit = _SCREEN_SIZE / self.sight.zoom
            if not np.allclose(layer.size, sizes := [unit * mark.size for mark in rows], rtol=0.15, atol=0):
                layer.size = sizes
        chosen = set(self._bench.selected)
        if (selected := {row for row, id_ in enumerate(self.ids) if id_ in chosen}) != set(layer.selected_data):
            layer.selected_data = selected
