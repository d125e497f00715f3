"""The one way kernels are compiled. Import this, and modules that use it, late: numba is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL. NaN keeps its meaning."""
    return _compile(function, cache=True, nogil=True, fastmath={"contract"})


def summing_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered, which lets them vectorise."""
    return _compile(function, cache=True, nogil=True, fastmath={"contract", "reassoc"})


def inner_kernel(function: Function) -> Function:
    """For what only kernels call. It cannot allocate, and so counts no references, which threads would fight over."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, fastmath={"contract"})


def _compile(function: Function, **options: Any) -> Function:
    return cast("Function", numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function))
