"""Compiled loops of the Hausdorff and chamfer distances."""

import numpy as np

from napari_supple._compute.core.arrays import Flags, Floats, Indices, Pixels
from napari_supple._compute.core.jit import kernel


@kernel
def squares_down_columns(shape: Flags, weight: float, out: Floats) -> None:
    """`weight` times the squared distance to the nearest true pixel of the same column, or infinity."""
    height, width = shape.shape
    gaps, one, zero = np.full(width, np.inf, np.float32), np.float32(1), np.float32(0)
    for row in range(height):
        for column in range(width):
            gap = zero if shape[row, column] else gaps[column] + one
            gaps[column] = out[row, column] = gap
    for row in range(height - 1, -1, -1):
        for column in range(width):
            above, below = out[row, column], gaps[column] + one
            gaps[column] = gap = above if above < below else below
            out[row, column] = gap * gap * np.float32(weight)


@kernel
def spread_squares(lines: Floats, weight: float) -> None:
    """Along axis 1, replace each value by the least of value + weight * offset², the lower envelope of parabolas."""
    length = lines.shape[1]
    sites, heights, ends = np.empty(length), np.empty(length), np.empty(length + 1, np.intp)
    for outer in range(len(lines)):
        for inner in range(lines.shape[2]):
            count = 0
            for site in range(length):
                if lines[outer, site, inner] == np.inf:
                    continue
                # With site² added, the parabolas that matter are a lower convex hull.
                height = lines[outer, site, inner] + weight * site * site
                while count > 1 and (height - heights[count - 1]) * (sites[count - 1] - sites[count - 2]) <= (
                    heights[count - 1] - heights[count - 2]
                ) * (site - sites[count - 1]):
                    count -= 1
                sites[count], heights[count] = site, height
                count += 1
            ends[0], ends[count] = 0, length
            for index in range(1, count):
                crossing = (heights[index] - heights[index - 1]) / (2 * weight * (sites[index] - sites[index - 1]))
                ends[index] = int(min(max(crossing + 1, 0.0), length))
            for index in range(count):
                lowest, twice = heights[index], 2 * sites[index]
                for place in range(np.uint64(ends[index]), np.uint64(ends[index + 1])):
                    lines[outer, place, inner] = max(lowest + weight * place * (place - twice), 0.0)


@kernel
def interleave(fields: Floats, table: Floats) -> None:
    """table[pixel, lane] = fields[lane, pixel], in patches that stay in the cache."""
    for start in range(0, len(table), 128):
        for lane in range(len(fields)):
            for pixel in range(np.uint64(start), np.uint64(min(start + 128, len(table)))):
                table[pixel, lane] = fields[lane, pixel]


@kernel
def largest_over_points(table: Floats, starts: Indices, rows: Pixels, out: Floats) -> None:
    """out[k] is the maximum of the rows of `table` that are listed in rows[starts[k] : starts[k + 1]]."""
    bits = table.view(np.int32)  # Floats that are not negative sort as their bits, whose maximum vectorises.
    largest = np.empty(table.shape[1], np.int32)
    for source in range(len(out)):
        largest[:] = 0
        last = starts[source + 1] - 1
        for point in range(starts[source], last + 1, 4):
            a, b = rows[point], rows[min(point + 1, last)]
            c, d = rows[min(point + 2, last)], rows[min(point + 3, last)]
            for lane in range(len(largest)):
                largest[lane] = max(largest[lane], bits[a, lane], bits[b, lane], bits[c, lane], bits[d, lane])
        for lane, value in enumerate(largest.view(np.float32)):
            out[source, lane] = value


@kernel
def mean_over_points(table: Floats, starts: Indices, rows: Pixels, out: Floats) -> None:
    """Like `largest_over_points`, with the mean."""
    total = np.empty(table.shape[1])
    for source in range(len(out)):
        total[:] = 0
        for row in rows[starts[source] : starts[source + 1]]:
            for lane in range(len(total)):
                total[lane] += table[row, lane]
        for lane in range(len(total)):
            out[source, lane] = total[lane] / (starts[source + 1] - starts[source])
