"""Undo and redo."""

from collections.abc import Callable
from typing import Generic, TypeVar

State = TypeVar("State")


class History(Generic[State]):
    """States that never change, and a place among them."""

    def __init__(self, first: State) -> None:
        self._states, self._place = [first], 0

    @property
    def now(self) -> State:
        return self._states[self._place]

    def push(self, state: State, *, amend: bool = False) -> None:
        """With `amend`, one undo takes back this step and the last."""
        self._place += not amend
        self._states[self._place :] = [state]

    def can_step(self, steps: int) -> bool:
        return 0 <= self._place + steps < len(self._states)

    def step(self, steps: int) -> None:
        self._place += steps * self.can_step(steps)

    def rewrite(self, change: Callable[[State], State]) -> None:
        self._states = [change(state) for state in self._states]
