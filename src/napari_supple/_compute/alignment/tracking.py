"""Crossing large motion in small steps: each frame reaches the reference through frames that resemble it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from napari_supple._compute.alignment.pairs import Thumbnails, unit_norm
from napari_supple._compute.core.arrays import Flags, Floats, Indices
from napari_supple._compute.core.progress import Progress
from napari_supple._compute.core.threads import run_tasks

_MANIFOLD_LINKS = 2
_DETOURS = np.array([[-1, 1], [0, 2], [-1, 2], [0, 3], [-2, 1]])  # Ways round a poor link from frame 0 to 1.
_SURE_MATCH = 0.65
_LEAST_TURNED_MATCH = 0.3
_TRIAL_TURNS = 4
_FRAMES_IN_FIRST_MEAN = 12
_FRAMES_COMPARED = 48


@dataclass(frozen=True)
class Links:
    """`rows[k]` takes frame `pairs[k, 0]` to frame `pairs[k, 1]`, where they have a correlation of `scores[k]`."""

    pairs: Indices
    rows: Floats
    scores: Floats

    def best_scores(self, n_frames: int) -> Floats:
        best = np.zeros(n_frames)
        np.maximum.at(best, self.pairs, self.scores[:, None])
        return best


def link_frames(thumbnails: Thumbnails, usable: Indices, neighbors: Indices, turns: bool, progress: Progress) -> Links:
    """Match each usable frame with the next and with its (T, k) manifold `neighbors`, of which -1 is none."""
    in_order = _matched(thumbnails, np.column_stack([usable[:-1], usable[1:]]), turns, progress)
    weak = np.flatnonzero(in_order.scores < 0.6 * np.quantile(in_order.scores, 0.75))
    around = (weak[:, None, None] + _DETOURS).reshape(-1, 2)
    detours = np.unique(usable[around[(around[:, 0] >= 0) & (around[:, 1] < len(usable))]], axis=0)
    alike = np.column_stack([usable.repeat(neighbors.shape[1]), neighbors[usable].ravel()])
    alike = alike[np.isin(alike[:, 1], usable) & (np.abs(np.diff(np.searchsorted(usable, alike)))[:, 0] > 1)]
    alike = alike[np.arange(len(alike)) - np.searchsorted(alike[:, 0], alike[:, 0]) < _MANIFOLD_LINKS]
    alike = np.unique(np.sort(alike, axis=1), axis=0)
    alike = alike[~np.isin(alike @ [len(neighbors), 1], detours @ [len(neighbors), 1])]
    parts = [in_order, _matched(thumbnails, detours, turns, progress), _matched(thumbnails, alike, False, progress)]
    return Links(*(np.concatenate([getattr(part, name) for part in parts]) for name in ("pairs", "rows", "scores")))


def _matched(thumbnails: Thumbnails, pairs: Indices, turns: bool, progress: Progress) -> Links:
    images, rows, scores = thumbnails.images, np.zeros((len(pairs), thumbnails.space.width)), np.zeros(len(pairs))

    def shift(links: Indices) -> None:
        rows[links], scores[links] = thumbnails.shifts(*map(thumbnails.spectra_of, pairs[links].T))

    def turn(link: int) -> None:
        row, score = thumbnails.turned(*images[pairs[link]])
        if score > max(1.15 * scores[link] + 2 * thumbnails.chance, 7 * thumbnails.chance, _LEAST_TURNED_MATCH):
            rows[link], scores[link], helped[link] = row, score, True

    run_tasks(shift, thumbnails.blocks(np.arange(len(pairs))), progress, "Matching neighbours")
    if turns:
        # Trying every turn is slow, so it goes on from the worst matches only for as long as it helps.
        doubtful, helped = np.argsort(scores)[: np.sum(scores < _SURE_MATCH)], np.zeros(len(pairs), bool)
        done = 0
        while done < len(doubtful) and (not done or helped[doubtful[done // 2 : done]].any()):
            batch = doubtful[done : 2 * done + _TRIAL_TURNS]
            run_tasks(turn, batch.tolist(), progress, "Trying turns")
            done += len(batch)
    return Links(pairs, rows, scores)


def chain(thumbnails: Thumbnails, links: Links, root: int, width: int, progress: Progress) -> tuple[Floats, Indices]:
    """Each frame's rigid row along its surest path from `root`, and the frames reached, nearest first."""
    space, images, count = thumbnails.space, thumbnails.images, len(thumbnails.images)
    costs = 1 / np.clip(links.scores, 0.02, 1) ** 2 - 0.98
    distances, parents = dijkstra(csr_array((costs, links.pairs.T), (count, count)), False, root, True)
    order = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
    first, second = links.pairs.T
    used, rows = np.flatnonzero((parents[second] == first) | (parents[first] == second)), links.rows.copy()

    def polish(part: Indices) -> None:
        rows[part], _ = thumbnails.polished(images[first[part]], images[second[part]], rows[part], width)

    # Steps that are mostly noise would add up to a random walk.
    clear = links.scores[used] > 4 * thumbnails.chance
    rows[used[~clear]] = 0
    run_tasks(polish, thumbnails.blocks(used[clear]), progress, "Matching neighbours")
    steps, forward = space.matrices(rows[used]), parents[second[used]] == first[used]
    steps[~forward] = np.linalg.inv(steps[~forward])
    matrices = np.tile(np.eye(space.ndim + 1), (count, 1, 1))
    matrices[np.where(forward, second[used], first[used])] = steps
    for frame in order[1:]:
        matrices[frame] = matrices[frame] @ matrices[parents[frame]]
    return space.rigid_rows(matrices), order


def recentre(thumbnails: Thumbnails, rows: Floats, order: Indices, progress: Progress) -> Floats:
    """Undo false steps in the chain, by a search against the mean of the frames nearest the root.

    A frame starts afresh, unturned, if that matches clearly better than where the chain has placed it.
    """
    images, rows, near = thumbnails.images, rows.copy(), order[:_FRAMES_IN_FIRST_MEAN]
    mean = unit_norm(thumbnails.moved(images[near], rows[near]).sum(axis=0, keepdims=True))

    def search(frames: Indices) -> None:
        placed = np.tensordot(thumbnails.moved(images[frames], rows[frames]), mean[0], mean.ndim - 1)
        fresh, scores = thumbnails.shifts(thumbnails.spectra(mean), thumbnails.spectra_of(frames))
        lost = (scores > placed + 0.5 * thumbnails.chance) & (scores > 1.1 * placed)
        lost &= scores > max(0.5 * typical, 5 * thumbnails.chance)
        rows[frames[lost]] = fresh[lost]

    typical = np.median(np.tensordot(thumbnails.moved(images[near], rows[near]), mean[0], mean.ndim - 1))
    typical = max(typical**2 - 1 / len(near), 0) ** 0.5
    run_tasks(search, thumbnails.blocks(np.sort(order[1:])), progress, "Matching neighbours")
    return rows


def far_likeness(thumbnails: Thumbnails, rows: Floats, linked: Flags) -> float:
    """The correlation of aligned frames half the stack apart, over that of adjacent ones. 1 if there is no telling."""
    frames = np.flatnonzero(linked)
    if len(frames) < 6:
        return 1.0
    places = np.unique(np.linspace(0, len(frames) - 2, _FRAMES_COMPARED).astype(int))

    def likeness(others: Indices) -> float:
        a, b = (thumbnails.moved(thumbnails.images[f], rows[f]) for f in (frames[places], frames[others]))
        a, b = unit_norm(a * (b != 0)), unit_norm(b * (a != 0))
        return float(np.median((a * b).reshape(len(a), -1).sum(axis=1)))

    near, far = likeness(places + 1), likeness((places + len(frames) // 2) % len(frames))
    return far / near if near > 6 * thumbnails.chance else 1.0
