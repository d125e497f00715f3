"""A pair of landmarks."""

from dataclasses import dataclass, replace

REFERENCE, MOVING = SIDES = 0, 1
SIDE_NAMES = "reference", "moving"

Point = tuple[float, ...]
"""An index into every axis of an image, so that a landmark stays on its pixel when spacing or axes are corrected."""


@dataclass(frozen=True)
class Pair:
    """`former` is where the missing point lay, if it was deleted."""

    id: int
    name: str
    points: tuple[Point | None, Point | None] = (None, None)
    active: bool = True
    pinned: bool = False
    automatic: bool = False
    former: Point | None = None

    @property
    def complete(self) -> bool:
        return None not in self.points

    def with_point(self, side: int, point: Point | None) -> "Pair":
        points = (point, self.points[MOVING]) if side == REFERENCE else (self.points[REFERENCE], point)
        former = self.points[side] if point is None else None if self.points[side] is None else self.former
        return replace(self, points=points, former=former)
