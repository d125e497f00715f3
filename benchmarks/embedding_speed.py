"""Isomap beside scikit-learn's."""

from functools import partial

import numpy as np
from scipy.spatial import procrustes
from sklearn.manifold import Isomap

from benchmarks import real_data
from benchmarks.timing import milliseconds, peak_mebibytes, row, seconds, table
from napari_supple import average_frames, data, embed_stack


def stacks():
    yield "2000 x 256² float32", data.heart(n_frames=2000, size=256).stack.astype(np.float32), "4x"
    yield "2000 x 256² float32, no noise", data.heart(n_frames=2000, size=256).clean, "4x"
    yield "180 x 256² uint16", data.heart(n_frames=180, size=256).stack, "2x"
    yield "5000 x 64² uint16", data.heart(n_frames=5000, size=64).stack, "2x"
    if real_data.ROOT:
        yield "snail heart, 600 x 192² uint8", real_data.movie("snail-embryo-heart"), "2x"


def isomap():
    _beside_scikit_learn("Isomap, 8 neighbours", stacks(), 3)


def long_isomap():
    stack = data.heart(n_frames=10_000, size=64).stack
    _beside_scikit_learn("Landmark Isomap, 8 neighbours", [("10,000 x 64² uint16", stack, "12x")], 1)


def _beside_scikit_learn(title, cases, peer_repeats):
    columns = "Stack", "Supple", "Peak memory", "scikit-learn", "Ratio", "Target", "Procrustes", "average_frames"
    table(title, *columns)
    for name, stack, target in cases:
        peer, rows = Isomap(n_neighbors=8), stack.reshape(len(stack), -1).astype(np.float32, copy=False)
        embed = partial(embed_stack, stack)
        mine, theirs, embedding = seconds(embed, 3), seconds(partial(peer.fit, rows), peer_repeats, warm=False), embed()
        row(
            name,
            milliseconds(mine),
            f"{peak_mebibytes(embed):.0f} MiB",
            milliseconds(theirs),
            f"{theirs / mine:.1f}x",
            target,
            f"{procrustes(peer.embedding_, embedding.coordinates)[2]:.0e}",
            milliseconds(seconds(partial(average_frames, stack, embedding), 3)),
        )
