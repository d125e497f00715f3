"""The workbench's state. Layers, canvases and the table are views of it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from psygnal import Signal

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.grid import apply_affine
from napari_supple._compute.registration.settings import PHOTOMETRIC_CRITERIA
from napari_supple._workflows.placed_image import PlacedImage
from napari_supple._workflows.register_images import Region
from napari_supple._workflows.workbench.geometry import Geometry
from napari_supple._workflows.workbench.history import History
from napari_supple._workflows.workbench.joining import pair_for
from napari_supple._workflows.workbench.pair import REFERENCE, Pair, Point
from napari_supple._workflows.workbench.solution import Problem, Solution
from napari_supple.io.session_file import FitOptions


@dataclass(frozen=True)
class Proposal:
    """A point that is shown but takes no part in the fit until the user accepts or moves it."""

    id: int
    side: int
    point: Point


class Workbench:
    """Pairs with ids that never change, their history, and what the user is doing with them."""

    changed = Signal()
    """What is saved and fitted has changed."""
    restyled = Signal()
    """Anything that is shown has changed: also the fit, the selection, the focus or the proposal."""
    sought = Signal(int, object)
    """Views of this side should go to this point."""
    completed = Signal(int)
    """The user has just completed the pair of this id."""

    def __init__(self) -> None:
        self.geometries: list[Geometry | None] = [None, None]
        self.images: list[PlacedImage | None] = [None, None]
        self.options = FitOptions()
        self.region: Region | None = None
        self.picking = False
        self._next_id = 0
        self.start_over(())

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return self.history.now

    @property
    def awaited(self) -> Pair | None:
        """The pair whose point on the side in focus is asked for."""
        return next(iter(self._waiting(self.pairs, self.focus)), None)

    def start_over(self, pairs: Iterable[Pair]) -> None:
        """Other work, which undo does not lead out of."""
        self.history = History(tuple(pairs))
        self._next_id = max((pair.id + 1 for pair in self.pairs), default=0)
        self.solution: Solution | None = None
        self.proposal: Proposal | None = None
        self.selected: tuple[int, ...] = ()
        self.focus, self.dragging, self._drag_recorded = REFERENCE, False, False
        self._announce()

    def problem(self) -> Problem | None:
        reference, moving = self.geometries
        pairs = tuple(pair for pair in self.pairs if pair.complete and pair.active)
        if not (reference and moving and pairs) or reference.grid.ndim != moving.grid.ndim:
            return None
        if self.options.criterion not in PHOTOMETRIC_CRITERIA:
            return Problem(pairs, (reference, moving), self.options)
        return Problem(pairs, (reference, moving), self.options, (self.images[0], self.images[1]), self.region)

    def edit(
        self,
        side: int,
        *,
        moved: Mapping[int, Point] | None = None,
        removed: Collection[int] = (),
        added: Sequence[Point] = (),
        clicked: bool = True,
    ) -> list[int]:
        """One undo step, or part of a drag. Returns the ids of the `added` points' pairs."""
        pairs = {pair.id: pair for pair in self.pairs}
        for id_ in removed:
            if id_ in pairs:
                pairs[id_] = pairs[id_].with_point(side, None)
        for id_, point in (moved or {}).items():
            pairs[id_] = replace(
                (pairs.get(id_) or _new_pair(id_, pairs.values())).with_point(side, point), automatic=False
            )
        touched = []
        for point in added:
            pair = pair_for(side, point, self._waiting(pairs.values(), side), self.solution, clicked=clicked)
            pair = pair or _new_pair(self.take_id(), pairs.values())
            pairs[pair.id] = pair.with_point(side, point)
            touched.append(pair.id)
        proposal, self.proposal = self.proposal, None
        self._commit(pair for pair in pairs.values() if pair.points != (None, None))

        accepted = [proposal.id] if proposal and proposal.side == side and proposal.id in (moved or ()) else []
        orphans = [id_ for id_ in removed if id_ in pairs and pairs[id_].points[1 - side]]
        if last := (touched or accepted)[-1:]:
            self._move_on(pairs[last[0]], side)
        elif orphans:
            self.selected, self.focus = tuple(orphans), side
        self._announce()
        if len(added) <= 1 and last and (clicked or accepted) and pairs[last[0]].complete and not self.dragging:
            self.completed.emit(last[0])
        return touched

    def set_dragging(self, dragging: bool) -> None:
        self.dragging, moved, self._drag_recorded = dragging, self._drag_recorded, False
        if moved:
            self._announce()

    def propose(self, side: int, point: Point) -> None:
        """Offer the first point of a new pair."""
        self.proposal, self.focus, self.selected = Proposal(self.take_id(), side, point), side, ()
        self.restyled.emit()
        self.sought.emit(side, point)

    def accept(self) -> None:
        if self.proposal:
            self.edit(self.proposal.side, moved={self.proposal.id: self.proposal.point})

    def update(self, ids: Collection[int], **fields: Any) -> None:
        if "name" in fields and any(pair.name == fields["name"] for pair in self.pairs if pair.id not in ids):
            raise InputError(f"Another pair is called '{fields['name']}'.")
        self.replace_pairs(replace(pair, **fields) if pair.id in ids else pair for pair in self.pairs)

    def delete(self, ids: Collection[int]) -> None:
        self.replace_pairs(pair for pair in self.pairs if pair.id not in ids)

    def replace_pairs(self, pairs: Iterable[Pair]) -> None:
        self._commit(pairs)
        if self.proposal and self.proposal.id not in {pair.id for pair in self.pairs}:
            self.proposal = None
        self._announce()

    def take_id(self) -> int:
        self._next_id += 1
        return self._next_id - 1

    def step(self, steps: int) -> None:
        """-1 undoes and 1 redoes."""
        before = set(self.pairs)
        self.history.step(steps)
        self.proposal = None
        differing = [pair for pair in self.pairs if pair not in before]
        self.selected = tuple(pair.id for pair in differing[:1])
        self.focus = next((pair.points.index(None) for pair in differing if not pair.complete), REFERENCE)
        self._announce()

    def select(self, ids: Iterable[int], seek: Collection[int] = ()) -> None:
        """`seek` names the sides whose views should go to the pair."""
        self.selected = tuple(ids)
        chosen = [pair for pair in self.pairs if self.selected == (pair.id,)]
        self.restyled.emit()
        for pair in chosen:
            for side in seek:
                if point := pair.points[side] or self._predicted(pair, side):
                    self.sought.emit(side, point)

    def show(self, **state: Any) -> None:
        """Set `focus`, `picking` or `solution`."""
        vars(self).update(state)
        self.restyled.emit()

    def set_options(self, **options: Any) -> None:
        self.options = self.options.model_copy(update=options)
        self._announce()

    def set_image(self, side: int, geometry: Geometry | None, image: PlacedImage | None, carry: Floats | None) -> None:
        """`carry` takes indices of the last image to those of this one, where they differ."""
        if geometry != self.geometries[side] or carry is not None:
            self.solution = self.proposal = None
        self.geometries[side], self.images[side] = geometry, image
        if carry is not None:
            carried = _carrier(side, carry)
            self.history.rewrite(lambda pairs: tuple(map(carried, pairs)))
        self._announce()

    def _move_on(self, pair: Pair, side: int) -> None:
        """Ask for the partner. After a whole pair, return to the image that it was begun on."""
        self.selected, self.focus = (pair.id,), 1 - side
        if not pair.complete and self.picking and (guess := self._predicted(pair, self.focus)):
            self.proposal = Proposal(pair.id, self.focus, guess)
            self.sought.emit(self.focus, guess)

    def _predicted(self, pair: Pair, side: int) -> Point | None:
        known, geometry = pair.points[1 - side], self.geometries[side]
        like = next((other.points[side] for other in reversed(self.pairs) if other.points[side]), None)
        guess = known and self.solution and self.solution.partner(1 - side, known, like)
        return guess if guess and geometry and geometry.holds(guess) else None

    def _waiting(self, pairs: Iterable[Pair], side: int) -> list[Pair]:
        """In the order that they were begun. Of those that lost a point, the selected come first, the others last."""
        waiting = [pair for pair in pairs if pair.points[side] is None and pair.points[1 - side] is not None]
        asked = [pair for pair in waiting if pair.id in self.selected and (self.picking or pair.former)]
        return asked + sorted((pair for pair in waiting if pair not in asked), key=lambda p: p.former is not None)

    def _commit(self, pairs: Iterable[Pair]) -> None:
        if (state := tuple(pairs)) != self.pairs:
            self.history.push(state, amend=self._drag_recorded)
            self._drag_recorded = self.dragging

    def _announce(self) -> None:
        self.changed.emit()
        self.restyled.emit()


def _new_pair(id_: int, others: Iterable[Pair]) -> Pair:
    return Pair(id_, str(1 + max((int(pair.name) for pair in others if pair.name.isdecimal()), default=-1)))


def _carrier(side: int, matrix: Floats) -> Callable[[Pair], Pair]:
    def carry(point: Point | None) -> Point | None:
        return point and tuple(apply_affine(matrix, np.array(point)).tolist())

    @cache  # The states of a history share most of their pairs.
    def carried(pair: Pair) -> Pair:
        if pair.points[side] is None:
            return replace(pair, former=carry(pair.former))
        return pair.with_point(side, carry(pair.points[side]))

    return carried
