"""Checks of arguments, for the public functions."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from napari_supple._compute.core.arrays import Floats
from napari_supple._compute.core.errors import InputError
from napari_supple._compute.core.wording import numbered


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, str | Integral) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_integer(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        allowed = f"of at least {least}" if math.isinf(most) else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {allowed}; got {value!r}.")


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a finite number above 0; got {value!r}.")


def as_floats(name: str, values: ArrayLike) -> Floats:
    """A float64 copy, so that later edits by the caller cannot reach a result."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers ({error}).") from None


def check_finite_rows(name: str, rows: Floats) -> None:
    bad = np.flatnonzero(~np.isfinite(rows).all(axis=1))
    if bad.size:
        raise InputError(f"{name} has NaN or infinity in {numbered('row', bad)}. Correct or remove them.")
