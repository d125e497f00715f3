"""Stack alignment beside pystackreg, scikit-image's optical flow and elastix.

The peers are slow, so they align a few frames to frame 0, and all errors are those of the same frames. Each peer is
told the kind of motion, and is credited with the best of its settings. Supple gets `align_stack(stack, reference=0)`.
"""

from functools import partial

import imageio.v3 as iio
import numpy as np
from skimage import color, data

from benchmarks import real_data
from benchmarks.alignment_cases import moved
from benchmarks.alignment_peers import peers_for
from benchmarks.timing import milliseconds, row, seconds, table
from napari_supple._compute.alignment.align import align_stack

MOTIONS = [
    ("translation", "global", "smooth"),
    ("rigid", "local", "smooth"),
    ("affine", "global", "jerky"),
    ("bending", "global", "smooth"),
    ("bending", "local", "smooth"),
]


def scenes():
    """Names, scenes, and the noise to add as a share of the range."""
    yield "Stained section", color.rgb2gray(data.immunohistochemistry())[260:412, 60:212], 0.04
    if real_data.ROOT:
        yield "Echo frame", real_data.movie("echo-cine")[40, 130:310, 90:270], 0.04
        yield "Embryo frame", real_data.movie("snail-embryo-heart")[300, 20:172, 20:172], 0.04
        calcium = real_data.ROOT / "calcium-caiman"
        yield "Endoscope movie", list(iio.imread(calcium / "endoscope_1p_first500.tif")[250:310]), 0.02
        yield "Two-photon movie", list(iio.imread(calcium / "demoMovie_2p.tif")[1000:1060]), 0


def alignment_accuracy(n_scored=2):
    columns = "Scene", "Motion", "Light", "Supple", "pystackreg", "scikit-image flow", "elastix", "Ratio to best"
    table(f"Stack alignment: mean error in pixels on {n_scored} of 60 frames (target: ratio 0.5, 0.15 px)", *columns)
    for number, (name, scene, noise) in enumerate(scenes()):
        for kind, (motion, light, pace) in enumerate(MOTIONS):
            margin = 12 if noise else 4
            case = moved(
                scene, motion, light, noise, n_frames=60, pace=pace, margin=margin, seed=500 + 10 * number + kind
            )
            frames, probes = (60 * (np.arange(n_scored) + 0.7) / n_scored).astype(int), case.probes()
            mine = case.errors_of(align_stack(case.stack, reference=0))[frames].mean()
            theirs = [
                min(case.errors([peer(*case.stack[[0, f]], probes) for f in frames], frames).mean() for peer in tries)
                for tries in peers_for(motion).values()
            ]
            row(name, f"{motion}, {pace}", light, *(f"{e:.3f}" for e in (mine, *theirs)), f"{mine / min(theirs):.2f}")


def alignment_speed(sizes=((30, 128), (200, 128), (100, 256), (30, 480))):
    """Time a frame. Supple's includes resampling; the peers' is that of finding the transform alone."""
    table("Stack alignment: time a frame (target: 2x)", "Stack", "Motion", "Supple", *peers_for("rigid"))
    section = color.rgb2gray(data.immunohistochemistry())
    for n_frames, side in sizes:
        for motion in ("translation", "rigid", "bending"):
            case = moved(section[: side + 24, : side + 24], motion, n_frames=n_frames)
            mine = seconds(partial(align_stack, case.stack, reference=0), 3) / n_frames
            pair = *case.stack[[0, n_frames // 2]], case.probes()
            theirs = [seconds(partial(tries[0], *pair), 1) for tries in peers_for(motion).values()]
            cells = (f"{milliseconds(time)} ({time / mine:.1f}x)" for time in theirs)
            row(f"{n_frames} x {side}²", motion, milliseconds(mine), *cells)
