"""The one way kernels are compiled. Import this, and modules that use it, late: numba is slow to load."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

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


def exact_inner_kernel(function: Function) -> Function:
    """Like `inner_kernel`, but rounded after every operation, as NumPy is."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, fastmath=False)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, ask for `array[index]` to be brought into the cache. Any index is safe: nothing is read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(start, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        to_read, every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, to_read, every_level, as_data])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), emit


def _compile(function: Function, **options: Any) -> Function:
    options |= {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast("Function", numba.njit(**options)(function))
    except RuntimeError:  # Neither the package's folder nor the user's can hold a cache.
        return cast("Function", numba.njit(**options | {"cache": False})(function))
