"""Prints every benchmark, or the named ones, as Markdown tables."""

import sys

import cv2
import SimpleITK as sitk
from threadpoolctl import threadpool_info

from benchmarks import (
    accuracy,
    alignment,
    command_line,
    denoising,
    embedding_distances,
    embedding_memory,
    embedding_speed,
    explorer_playback,
    interfaces,
    real_data,
    refinement,
    registration_speed,
    workbench,
)
from napari_supple._compute.core.threads import thread_count

ON_REAL_DATA = [
    *(accuracy.search, accuracy.held_out, workbench.error_map),
    *(refinement.refined_error, refinement.refined_beside_elastix, refinement.found_without_clicks),
    *(refinement.editing_speed, denoising.white_noise, denoising.correlated_noise, denoising.bm4d),
    denoising.native_noise,
]
ALL = [
    *ON_REAL_DATA,
    *(registration_speed.end_to_end, registration_speed.kernel, registration_speed.fit),
    *(workbench.drag, workbench.stalls),
    *(embedding_speed.isomap, embedding_speed.long_isomap, explorer_playback.playback),
    *(embedding_distances.gamma, embedding_distances.hausdorff, embedding_distances.affine),
    *(embedding_memory.long_stack, embedding_memory.streamed_stack),
    *(denoising.motion, denoising.events, denoising.denoising_speed, denoising.denoising_growth),
    *(alignment.alignment_accuracy, alignment.alignment_speed),
    *(command_line.large_apply, command_line.verbs, interfaces.widgets, interfaces.starting),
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
