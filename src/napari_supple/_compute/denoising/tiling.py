"""Overlapping pieces of an array, and weights that join them without seams."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from threading import Lock
from typing import TypeVar

import numpy as np

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.threads import run_tasks

Box = tuple[slice, ...]
Task = TypeVar("Task")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    """How many threads a stage may use (None for all), and whom it tells what share of its work is done."""

    threads: int | None = 1
    report: Callable[[float], None] = lambda share: None

    def part(self, start: float, stop: float) -> "Workers":
        return Workers(self.threads, lambda share: self.report(start + share * (stop - start)))

    def fold(self, work: Callable[[Task], Result], tasks: Sequence[Task], add: Callable[[Task, Result], None]) -> None:
        """`work` runs on threads and `add` in the order of the tasks, so sums do not depend on the threads."""
        finished: dict[int, Result] = {}
        lock, turn = Lock(), 0

        def run(number: int) -> None:
            nonlocal turn
            result = work(tasks[number])
            with lock:
                finished[number] = result
                while turn in finished:
                    add(tasks[turn], finished.pop(turn))
                    turn += 1

        run_tasks(run, range(len(tasks)), lambda done, total, _: self.report(done / total), threads=self.threads)


def starts(length: int, size: int, step: int) -> list[int]:
    """Evenly spaced and at most `step` apart, for pieces of `size` that reach both ends."""
    count = -(-(length - size) // max(step, 1))
    return [(length - size) * piece // max(count, 1) for piece in range(count + 1)]


def taper(length: int, size: int, step: int) -> list[tuple[slice, Floats]]:
    """Pieces of an axis with their weights, which sum to 1 everywhere."""
    size = min(size, length)
    pieces = [slice(start, start + size) for start in starts(length, size, step)]
    window, cover = np.hanning(size + 2)[1:-1], np.zeros(length)
    for piece in pieces:
        cover[piece] += window
    return [(piece, (window / cover[piece]).astype(np.float32)) for piece in pieces]


def add_overlapping(
    work: Callable[[Box], Floats], axes: list[list[tuple[slice, Floats]]], shape: tuple[int, ...], workers: Workers
) -> Floats:
    """Blend the results of `work` on each piece of a (frames, height, width) array. `axes` holds a `taper` for each."""
    total = np.zeros(shape, np.float32)

    def weighted(piece: tuple[tuple[slice, Floats], ...]) -> Floats:
        box, (in_time, down, across) = zip(*piece, strict=True)
        result = work(box)
        result *= in_time[:, None, None] if len(axes[0]) > 1 else np.outer(down, across)
        return result

    def add(piece: tuple[tuple[slice, Floats], ...], result: Floats) -> None:
        total[tuple(where for where, _ in piece)] += result

    workers.fold(weighted, list(product(*axes)), add)
    return total
