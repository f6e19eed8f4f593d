"""Averaging over the runs that a surrogate has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import starmap

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.focus import Focus
from mfsa.estimators.auto.folds import Control, Fold
from mfsa.surrogates.chaos.points import Points, Rows

# For a fold, some points and a residual at them, the terms of each row: (terms, rows).
RowTerms = Callable[[Fold, Points, Array], Array]

# Errors are judged from sums of neighbouring rows, which bounds the memory.
POOLS, CHUNK_ROWS = 512, 16384
# A cheap model may be wrong only rarely, as beside a jump. Allow for such runs, as yet unseen.
UNSEEN_RUNS, SAMPLED_ROWS = 1.5, 4096
# A residual's mean square is at least this many times the sum of the folds' squared differences.
LEAST_RESIDUAL = 0.6


@dataclass(frozen=True)
class HeldOut:
    """All that is known of one output along the shared stream, less ``centre``, over ``spread``.

    No model has run at the ``fresh`` points.
    """

    points: Points
    fresh: Points
    y: Array
    centre: float
    spread: float
    folds: list[Fold]
    control: Control | None
    focus: Focus | None = None

    def scaled(self, outputs: Array) -> Array:
        """Put further runs in the units of ``y``."""
        return (outputs - self.centre) / self.spread

    @property
    def kurtosis(self) -> float:
        """How long the output's tails are: 3 for a normal law."""
        weights = self.points.weights[: len(self.y)]
        squares = (self.y - np.average(self.y, weights=weights)) ** 2
        return float(weights.sum() * (weights @ squares**2) / (weights @ squares) ** 2)

    def average(self, terms: RowTerms) -> tuple[Array, Array, Array]:
        """Average terms of the residual. Returns the means and their errors, seen and foreseen.

        Each column of errors is an independent part, such as that of one pool of rows.
        The control's residual is a control variate: its terms are taken from the expensive
        rows and added back from all the rows.
        """
        own_share = len(self.y) / len(self.points)

        def scattered(fold: Fold, rows: slice) -> Array:
            residual = fold.residual[rows.start - fold.rows.start : rows.stop - fold.rows.start]
            own = terms(fold, self.points[rows], residual)
            if own_share == 1:
                return own
            imitated = self._control_terms(terms, fold, rows)
            return (own - imitated) * len(self.y) / self._runs(rows) + own_share * imitated

        def cheap(fold: Fold, rows: slice) -> Array:
            return (1 - own_share) * self._control_terms(terms, fold, rows)

        def focused(fold: Fold, picks: slice) -> Array:
            assert self.focus
            rows = self.focus.rows[picks]
            points = self.points[rows]
            own = terms(fold, points, self.focus.y[picks] - fold.surrogate(points))
            imitated = self._control_terms(terms, fold, rows)
            return (own - imitated) * len(self.focus.y) / self._runs(rows)

        blocks = [_block(scattered, [(fold, fold.rows) for fold in self.folds])]
        if own_share < 1:
            blocks.append(_block(cheap, [(fold, fold.cheap_rows) for fold in self.folds]))
        if self.focus:
            ends = [(fold.cheap_rows.start, fold.cheap_rows.stop) for fold in self.folds]
            picks = starmap(slice, np.searchsorted(self.focus.rows, ends))
            blocks.append(_block(focused, list(zip(self.folds, picks, strict=True))))
        means, errors = zip(*blocks, strict=True)
        return (
            np.sum(means, axis=0),
            np.hstack(errors),
            np.hstack([self._foreseen(terms), *errors[1:]]),
        )

    def unseen(self, terms: RowTerms) -> Array:
        """Terms at which the control could fail in a run: those of its own largest residuals.

        Failures seen in the scattered runs are in the sampling error, so only the excess counts.
        """
        first, control = self.folds[0], self.control
        if control is None:
            return 0 * terms(first, self.points[:1], first.residual[:1])
        weights, rows = self.points.weights, slice(SAMPLED_ROWS)
        seen = np.abs(weights[: len(self.y)] * self._missed()).max()
        possible = np.abs(weights[rows] * first.slope * control.residual[rows]).max()
        excess = max(1 - seen / (possible + 1e-300), 0)
        return self._control_terms(terms, first, rows) * excess * UNSEEN_RUNS / len(self.y)

    def _foreseen(self, terms: RowTerms) -> Array:
        """The scattered rows' errors, if the residual were large wherever the folds disagree.

        Unlike the errors seen, these do not depend on a run having landed on a narrow peak.
        """
        runs, weights = len(self.y), self.fresh.weights
        missed = self._missed() * runs / self._runs(slice(runs))
        size = np.mean(self.points.weights[:runs] * missed**2)
        doubt = len(self.folds) * np.var(
            [fold.surrogate(self.fresh) for fold in self.folds], axis=0
        )
        # Folds that agree exactly give the residual no shape, so it is taken to be even.
        doubt += 1e-3 * size + 1e-300
        residual = np.sqrt(doubt * max(size / np.mean(weights * doubt), LEAST_RESIDUAL))
        rows = np.hstack([terms(self.folds[0], self.fresh, sign * residual) for sign in (1, -1)])
        return np.asarray(rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(runs * rows.shape[1])

    def _missed(self) -> Array:
        """What neither the surrogates nor the control explain in each scattered run."""
        imitated = self.control.residual if self.control else np.zeros_like(self.y)
        return np.concatenate([f.residual - f.slope * imitated[f.rows] for f in self.folds])

    def _runs(self, rows: Rows) -> Array | int:
        """How many scattered runs would sample these rows as densely as the expensive runs do."""
        return len(self.y) + (self.focus.extra[rows] if self.focus else 0)

    def _control_terms(self, terms: RowTerms, fold: Fold, rows: Rows) -> Array:
        assert self.control
        return terms(fold, self.points[rows], fold.slope * self.control.residual[rows])


def _block(
    terms: Callable[[Fold, slice], Array], parts: list[tuple[Fold, slice]]
) -> tuple[Array, Array]:
    """Average over independent rows, adding up neighbours if there are many."""
    rows = sum(part.stop - part.start for _, part in parts)
    sums, counts = [], []
    for fold, part in parts:
        for start in range(part.start, part.stop, CHUNK_ROWS):
            stop = min(start + CHUNK_ROWS, part.stop)
            edges = np.arange(0, stop - start, -(-rows // POOLS))
            sums.append(np.add.reduceat(terms(fold, slice(start, stop)), edges, axis=1))
            counts.append(np.diff(edges, append=stop - start))
    pooled = np.hstack(sums) / rows
    mean = pooled.sum(axis=1)
    return mean, pooled - np.outer(mean, np.concatenate(counts) / rows)
