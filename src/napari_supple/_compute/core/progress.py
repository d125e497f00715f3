"""The one progress hook."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]
"""Called as `progress(done, total, stage)` on the caller's thread. It may raise `Cancelled`."""


def silent(done: int, total: int, stage: str) -> None:
    """The hook of a caller who wants no progress."""
