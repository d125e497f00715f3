"""Running the same graphs on a dask.distributed scheduler."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar

from napari_supple._compute.core.errors import InputError

_CONNECT_SECONDS = 3
_WORKER_SECONDS = 10
_connected = ContextVar("connected", default=False)


def on_cluster() -> bool:
    return _connected.get()


async def _greet(address: str) -> None:
    """A client waits for ever on a port that accepts it and then says nothing, as the dashboard's does."""
    from distributed import Security
    from distributed.comm.core import connect

    comm = await connect(address, **Security().get_connection_args("client"))
    await comm.close()


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Makes the scheduler at `address`, if there is one, dask's current one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ModuleNotFoundError:
        raise InputError('--scheduler needs distributed. Run: pip install "dask[distributed]"') from None
    if not address.strip():
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
    try:
        asyncio.run(asyncio.wait_for(_greet(address), _CONNECT_SECONDS))
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError, TypeError, MemoryError):
        raise InputError(
            f"No dask scheduler answers at {address}. Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786, or leave --scheduler out."
        ) from None
    token = _connected.set(True)
    try:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler has no workers. Start some with: dask worker {address}") from None
        yield
    except KilledWorker:
        raise InputError("Several workers died on the same block. Give each more memory or fewer threads.") from None
    except Exception as error:
        if isinstance(error, CancelledError) or client.status != "running":
            raise InputError(f"The scheduler at {address} went away before the work was done.") from None
        raise
    finally:
        _connected.reset(token)
        client.close()
