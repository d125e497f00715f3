"""From the forces on the patches to each frame's best motion, in coordinates where its noise is white."""

import numpy as np
from scipy.linalg import eigh, solve_triangular

from napari_supple._compute.alignment.evidence import Evidence
from napari_supple._compute.alignment.motion import MotionSpace
from napari_supple._compute.core.arrays import Floats

_DAMPING = 0.03
_WEAKEST_STIFFNESS = 1e-3
_MOST_RELATIVE_WEIGHT = 1.5
_LEAST_DETERMINANT = 0.25
_OUTLIER_SCALE = 10


class Stepper:
    """Least squares for all frames through one shared matrix, so a frame costs two products and no factorisation.

    A row's `scores` are its affine columns made orthonormal in order, then bends that are orthogonal to those and
    sorted by `ease`: the variance they have in a smooth random field, over that of their noise. Zeroing the scores
    after any model's last column gives that model's own fit.
    """

    def __init__(self, design: Floats, n_global: int, stiffness: Floats, sample: Evidence, reach: float) -> None:
        self._reach = reach
        self._global, self._design = design[..., :n_global], design.reshape(-1, design.shape[2])
        self._firmness = np.trace(stiffness, axis1=2, axis2=3)
        totals = np.tensordot(sample.weights, self._firmness, axes=2)
        shares = np.divide(np.median(totals), totals, out=np.zeros_like(totals), where=totals > 0)
        self._usual = np.tensordot(shares, sample.weights, axes=1) / len(totals)
        self._total = float(np.vdot(self._usual, self._firmness)) + 1e-30
        self._pushes = stiffness @ self._global
        self._grams = (self._global.swapaxes(1, 2) @ self._pushes).reshape(-1, n_global**2)
        ridge = 1e-3 * self._firmness.mean() + 1e-30
        self._softness = np.linalg.inv(stiffness + ridge * np.eye(design.shape[1]))

        pooled = np.einsum("cn,cnij->nij", self._usual, stiffness)
        normal = self._design.T @ (pooled @ design).reshape(self._design.shape)
        self._normal = normal[:n_global, :n_global] + (_WEAKEST_STIFFNESS + 1e-9 * self._total) * np.eye(n_global)
        root = np.linalg.cholesky(self._normal).T
        shared = solve_triangular(root, normal[:n_global, n_global:], trans="T")
        ease, bends = eigh(normal[n_global:, n_global:] - shared.T @ shared, driver="evd")
        kept = np.flatnonzero(ease > 1e-9 * ease.max(initial=0) + 1e-12)[::-1]
        self.ease, bends = ease[kept], bends[:, kept]
        self.n_global, self.width = n_global, n_global + len(kept)
        below = np.zeros((len(kept), n_global))
        self._to_scores = np.block([[root, shared], [below, (bends * np.sqrt(self.ease)).T]]).T
        inverse, bends = solve_triangular(root, np.eye(n_global)), bends / np.sqrt(self.ease)
        self._to_rows = np.block([[inverse, -inverse @ shared @ bends], [np.zeros((len(bends), n_global)), bends]]).T

    def rows(self, scores: Floats) -> Floats:
        return np.asarray(scores @ self._to_rows)

    def scores(self, rows: Floats) -> Floats:
        return np.asarray(rows[:, : len(self._to_scores)] @ self._to_scores)

    def unfolded(self, rows: Floats, space: MotionSpace) -> Floats:
        """`rows`, with the least certain bends of any that come near to folding damped until they do not."""
        rows, folding = rows.copy(), np.arange(len(rows) * bool(len(self.ease)))
        for stiffness in np.geomspace(1e-7, 100, 25) * self.ease.max(initial=0):
            folding = folding[space.least_determinants(rows[folding]) < _LEAST_DETERMINANT]
            if not folding.size:
                break
            scores = self.scores(rows[folding])
            scores[:, self.n_global :] *= self.ease / (self.ease + stiffness)
            rows[folding] = self.rows(scores)
        return rows

    def pixels(self, scores: Floats) -> Floats:
        """About how far each row of scores moves the detail of the template."""
        return np.asarray(np.sqrt(np.square(scores).sum(axis=1) * self._global.shape[1] / self._total))

    def __call__(self, rows: Floats, evidence: Evidence, *, robust: bool) -> tuple[Floats, Floats]:
        """The scores of `rows` after a step, and for each frame one over the variance of its scores.

        If `robust`, patches that move unlike the rest lose their say in the affine part.
        """
        forces, weights, count = evidence.forces, evidence.weights, len(rows)
        precision = np.tensordot(weights, self._firmness, axes=2) / self._total
        step, left = self._affine_step(forces, weights, precision)
        for _ in range(2 * robust):
            surprise = ((left.transpose(1, 2, 0, 3) @ self._softness).transpose(2, 0, 1, 3) * left).sum(axis=3)
            belief = 1 / (1 + surprise / (_OUTLIER_SCALE * weights + 1e-30))
            held = np.tensordot(weights * belief, self._firmness, axes=2) / self._total
            step, _ = self._affine_step(forces * belief[..., None], weights * belief, held)
            left = self._left(forces, weights, step)
        change = np.zeros((count, self.width))
        change[:, : self.n_global] = step @ self._to_scores[: self.n_global, : self.n_global]
        if len(self.ease):
            # A patch far firmer than the shared matrix expects would overshoot.
            allowed = _MOST_RELATIVE_WEIGHT * precision[:, None, None] * self._usual
            left *= np.minimum(allowed / (weights + 1e-30), 1)[..., None]
            loads = left.sum(axis=1).reshape(count, -1) @ self._design
            change[:, self.n_global :] = loads @ self._to_rows[self.n_global :].T / (precision[:, None] + 1e-30)
        length = self.pixels(change[:, : self.n_global])
        change *= (self._reach / np.maximum(length, self._reach))[:, None]
        return self.scores(rows) + change, precision

    def _affine_step(self, forces: Floats, weights: Floats, precision: Floats) -> tuple[Floats, Floats]:
        count, size = len(forces), self.n_global
        normal = (weights.reshape(count, -1) @ self._grams).reshape(count, size, size)
        normal = (1 - _DAMPING) * normal + (_DAMPING * precision[:, None, None] + 1e-9) * self._normal
        loads = forces.sum(axis=1).reshape(count, -1) @ self._global.reshape(-1, size)
        step = np.linalg.solve(normal, loads[..., None])[..., 0]
        return step, self._left(forces, weights, step)

    def _left(self, forces: Floats, weights: Floats, step: Floats) -> Floats:
        relieved = (step @ self._pushes.reshape(-1, self.n_global).T).reshape(forces.shape)
        return np.asarray(forces - weights[..., None] * relieved)
