"""Counts and lists for notes and errors."""

from collections.abc import Iterable

_MOST_LISTED = 12


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "pair"), counted(3, "pair")
    ('1 pair', '3 pairs')
    """
    return f"{count} {noun}{'' if count == 1 else 's'}"


def numbered(noun: str, indices: Iterable[object]) -> str:
    """
    >>> numbered("pair", [7]), numbered("frame", [1, 4, 9])
    ('pair 7', 'frames 1, 4 and 9')
    """
    items = [str(index) for index in indices]
    if len(items) == 1:
        return f"{noun} {items[0]}"
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED - 1 :] = [f"{len(items) - _MOST_LISTED + 1} more"]
    return f"{noun}s {', '.join(items[:-1])} and {items[-1]}"
