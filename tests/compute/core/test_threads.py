import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from napari_supple import Cancelled
from napari_supple._compute.core.threads import run_tasks, serial_blas


def test_cancelling_drops_waiting_tasks():
    begun, pause = [], threading.Event()

    def cancel(done, total, stage):
        if done:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_tasks(lambda task: (begun.append(task), pause.wait(0.01)), range(1000), cancel, threads=2)
    assert 0 < len(begun) < 1000


def test_an_error_on_any_thread_reaches_the_caller():
    together = threading.Barrier(2, timeout=10)

    def fail_on_the_helper(task):
        together.wait()
        if threading.current_thread() is not threading.main_thread():
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_tasks(fail_on_the_helper, range(2), threads=2)


def test_overlapping_jobs_restore_the_blas_threads():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    first, second = serial_blas(), serial_blas()
    with serial_blas():
        pass
    with threadpool_limits(2, "blas"):
        before = counts()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in counts()
        second.__exit__(None, None, None)
        assert counts() == before
