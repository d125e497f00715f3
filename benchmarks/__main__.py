"""Prints every benchmark, or the named ones, as Markdown tables."""

import sys

import cv2
import SimpleITK as sitk
from threadpoolctl import threadpool_info

from benchmarks import accuracy, embedding_speed, interfaces, real_data, registration_speed
from napari_supple._compute.core.threads import thread_count

ON_REAL_DATA = [accuracy.search, accuracy.held_out]
ALL = [
    *ON_REAL_DATA,
    registration_speed.end_to_end,
    registration_speed.kernel,
    registration_speed.fit,
    embedding_speed.isomap,
    interfaces.starting,
    interfaces.widgets,
]


def main(names):
    known = {benchmark.__name__: benchmark for benchmark in ALL}
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    threads = thread_count()  # BLAS and OpenMP take every core by themselves, as Supple does.
    cv2.setNumThreads(threads)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
    kernels = {pool["architecture"] for pool in threadpool_info() if "numpy" in pool["filepath"]}
    print(f"{threads} threads for every tool. NumPy's BLAS kernel: {', '.join(kernels)}.")
    for name in names or known:
        if known[name] in ON_REAL_DATA and real_data.ROOT is None:
            print(f"\nSkipped {name}: SUPPLE_DATA is not set.")
        else:
            known[name]()


main(sys.argv[1:])
