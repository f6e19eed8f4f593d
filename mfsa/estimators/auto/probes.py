"""Pick-freeze runs on the residual, where it is large, to see which inputs it depends on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mfsa.arrays import Array
from mfsa.estimators.auto.design import SHARED, Design
from mfsa.estimators.auto.folds import Fold, residuals
from mfsa.estimators.quantities import Indices
from mfsa.running.requests import Plan
from mfsa.surrogates.chaos.points import Points

# Of the budget: when a surrogate explains nearly everything, and when it explains little.
USUAL_SHARE, MAX_SHARE = 0.18, 0.34
# How the residual splits starts to matter when its variance times the runs passes this.
HALF_WAY = 12.0
# The weakest inputs feel it far sooner, and this much of a budget is hardly missed.
LEAST_SHARE, LEAST_HALF_WAY = 0.03, 0.2
MIN_STARS = 2
TINY = 1e-300


@dataclass(frozen=True)
class Stars:
    """Runs that each redraw one set of inputs at a ``base`` row of the shared stream.

    ``chances`` are those of drawing each base, and ``y`` has the shape ``(stars, sets, q)``.
    """

    bases: NDArray[np.intp]
    chances: Array
    coordinates: Array
    y: Array

    def shares(self, design: Design, folds: list[Fold], y: Array) -> tuple[Array, Array]:
        """Give each star's estimate of each set's total index of the residual, and its weight.

        By symmetry, half the mean of (r - r')^2 equals that of r^2 (r - r')^2 / (r^2 + r'^2).
        Bases are drawn in proportion to r^2, which leaves a fraction between 0 and 2.
        """
        moved = y.copy()
        for fold in folds:
            own = (self.bases >= fold.rows.start) & (self.bases < fold.rows.stop)
            if own.any():
                points = Points.at(design.axes, np.vstack(list(self.coordinates[own])))
                moved[own] -= fold.surrogate(points).reshape(own.sum(), -1)
        base = residuals(folds)[self.bases, None]
        weights = _chances(design, folds)[self.bases] / self.chances + TINY
        return (base - moved) ** 2 / (base**2 + moved**2 + TINY), weights / weights.sum()


def redrawn_sets(indices: Indices) -> NDArray[np.bool_]:
    """Each input, then all inputs outside each group, then each group."""
    d = len(indices.names)
    groups = indices.sets[d : d + len(indices.groups)]
    return np.vstack([indices.sets[:d], ~groups, groups])


def star_count(indices: Indices, budget: float, error: float) -> int:
    """Decide how many stars to pay for, from the share of the variance left unexplained."""
    stake, most = budget * error, min(USUAL_SHARE + error / 3, MAX_SHARE)
    share = stake * max(most / (stake + HALF_WAY), LEAST_SHARE / (stake + LEAST_HALF_WAY))
    count = int(share * budget / len(redrawn_sets(indices)))
    return count if count >= MIN_STARS else 0


def run_stars(
    design: Design, indices: Indices, outputs: list[list[Fold]], count: int
) -> Plan[Stars]:
    """Draw bases by the size of their residuals in any output, and run a star at each."""
    chances = np.mean([_chances(design, folds) for folds in outputs], axis=0)
    bases = design.draw(chances, count)
    old, new = design.coordinates(SHARED, len(chances))[bases], design.unweighted("redrawn", count)
    sets = redrawn_sets(indices)
    coordinates = np.where(sets, new[:, None], old[:, None])
    choices = old.astype("<f8").tobytes() + sets.tobytes()
    y = yield from design.run_chosen("stars", choices, np.vstack(list(coordinates)))
    return Stars(bases, chances[bases], coordinates, y.reshape(count, len(sets), -1))


def _chances(design: Design, folds: list[Fold]) -> Array:
    residual = residuals(folds)
    sizes = design.points(SHARED, len(residual)).weights * residual**2 + TINY
    return np.asarray(sizes / sizes.sum())
