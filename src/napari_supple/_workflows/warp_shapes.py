"""Outlines that follow a warp between their vertices."""

from collections.abc import Sequence

import numpy as np

from napari_supple._compute.core.arrays import Floats

_ELLIPSE_VERTICES = 72
_MOST_PIECES = 200


def bendable(vertices: Floats, kind: str, axes: Sequence[int], longest: float) -> tuple[Floats, str]:
    """A napari shape as a polygon or path with no edge over `longest` along `axes`.

    A warp in 3D takes a shape out of its plane, where it can no longer be filled, so there all become paths.
    """
    if kind == "ellipse":
        centre, turn = vertices.mean(axis=0), np.linspace(0, 2 * np.pi, _ELLIPSE_VERTICES, endpoint=False)[:, None]
        first, second = (vertices[1] - vertices[0]) / 2, (vertices[3] - vertices[0]) / 2
        vertices = centre + np.cos(turn) * first + np.sin(turn) * second
    closed = kind not in ("line", "path")
    corners = np.vstack([vertices, vertices[:1]]) if closed else vertices
    lengths = np.linalg.norm(np.diff(corners[:, list(axes)], axis=0), axis=1)
    pieces = np.clip(np.ceil(lengths / longest), 1, _MOST_PIECES).astype(int)
    edges = [np.linspace(corners[k], corners[k + 1], count, endpoint=False) for k, count in enumerate(pieces)]
    if closed and len(axes) == 2:
        return np.vstack(edges), "polygon"
    return np.vstack([*edges, corners[-1:]]), "path"
