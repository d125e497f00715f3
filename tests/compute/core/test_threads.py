import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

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


def test_jobs_on_different_threads_limit_blas_and_restore_it():
    def counts():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    with serial_blas():
        assert 1 in counts()
    before = counts()
    with ThreadPoolExecutor(1) as first_thread, ThreadPoolExecutor(1) as second_thread:
        first, second = serial_blas(), serial_blas()
        first_thread.submit(first.__enter__).result()
        second_thread.submit(second.__enter__).result()
        assert 1 in counts()
        first_thread.submit(first.__exit__, None, None, None).result()
        second_thread.submit(second.__exit__, None, None, None).result()
        assert counts() == before


def test_kernels_run_where_no_cache_can_be_written():
    from napari_supple._compute.core.jit import kernel

    made = {}
    exec("def double(x): return 2 * x", made)  # It has no file, so numba finds no place for its cache either.
    assert kernel(made["double"])(4) == 8
