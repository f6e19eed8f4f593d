"""Averaging over the runs, each with the surrogate that has not seen it or with them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.focus import Focus
from mfsa.estimators.auto.folds import MAX_TRAINING_ROWS, Control, Fold
from mfsa.surrogates.chaos.basis import Expansion
from mfsa.surrogates.chaos.points import Points, Rows

# For a surrogate, some points and a residual at them, the terms of each row: (terms, rows).
RowTerms = Callable[[Expansion, Points, Array], Array]
Parts = list[tuple[Fold, slice]]

# Errors are judged from sums of neighbouring rows, which bounds the memory.
BUNDLES, CHUNK_ROWS = 512, 16384
# A cheap model may be wrong only rarely, as beside a jump. Allow for such runs, as yet unseen.
UNSEEN_RUNS, SAMPLED_ROWS = 1.5, 4096
# Beyond this most runs train no fold, so pooling would cost time and gain little.
MAX_POOLED_ROWS = 2 * MAX_TRAINING_ROWS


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
    def pools(self) -> bool:
        """Whether the mean of the folds' surrogates is worth trying."""
        return len(self.y) <= MAX_POOLED_ROWS

    @cached_property
    def pooled(self) -> Expansion:
        """The mean of the folds' surrogates."""
        summed, *others = (fold.surrogate for fold in self.folds)
        # Each ends in the terms of the control's surrogate, which need only be listed once.
        shared = np.arange(-len(self.control.surrogate.basis) if self.control else 0, 0)
        for g in others:
            own, coefficients = np.arange(len(g.basis) - len(shared)), summed.coefficients.copy()
            coefficients[shared] += g.coefficients[shared]
            summed = Expansion(g.basis.subset(own), g.coefficients[own]).plus(
                1, Expansion(summed.basis, coefficients)
            )
        return Expansion(summed.basis, summed.coefficients / len(self.folds))

    @property
    def kurtosis(self) -> float:
        """How long the output's tails are: 3 for a normal law."""
        weights = self.points.weights[: len(self.y)]
        squares = (self.y - np.average(self.y, weights=weights)) ** 2
        return float(weights.sum() * (weights @ squares**2) / (weights @ squares) ** 2)

    @property
    def unexplained(self) -> float:
        """The mean square of what the scattered runs miss, less where focused runs help."""
        runs = len(self.y)
        missed = self._missed * runs / self._runs(slice(runs))
        return float(np.mean(self.points.weights[:runs] * missed**2))

    def average(self, terms: RowTerms) -> tuple[Array, Array]:
        """Average terms of the held-out residual. Returns the means and their errors.

        Each column of errors is an independent part, such as that of one bundle of rows.
        The control's residual is a control variate: its terms are taken from the expensive
        rows and added back from all the rows.
        """
        own_share = len(self.y) / len(self.points)

        def scattered(fold: Fold, rows: slice) -> Array:
            residual = fold.residual[rows.start - fold.rows.start : rows.stop - fold.rows.start]
            own = terms(fold.surrogate, self.points[rows], residual)
            if own_share == 1:
                return own
            imitated = self._control_terms(terms, fold, rows)
            return (own - imitated) * len(self.y) / self._runs(rows) + own_share * imitated

        def focused(fold: Fold, rows: Rows, y: Array) -> Array:
            own = self._terms_of(terms, fold.surrogate, rows, y)
            return own - self._control_terms(terms, fold, rows)

        def cheap(fold: Fold, rows: slice) -> Array:
            return (1 - own_share) * self._control_terms(terms, fold, rows)

        blocks = self._expensive_blocks(scattered, focused)
        if own_share < 1:
            blocks.append(_block(cheap, [(fold, fold.cheap_rows) for fold in self.folds]))
        return _joined(blocks)

    def pooling(self, terms: RowTerms) -> tuple[Array, Array]:
        """How the means and the first errors change if all rows use the folds' mean surrogate."""

        def change(fold: Fold, rows: Rows, y: Array) -> Array:
            before = self._terms_of(terms, fold.surrogate, rows, y)
            return self._terms_of(terms, self.pooled, rows, y) - before

        def scattered(fold: Fold, rows: slice) -> Array:
            return change(fold, rows, self.y[rows]) * len(self.y) / self._runs(rows)

        return _joined(self._expensive_blocks(scattered, change))

    def unseen(self, terms: RowTerms) -> Array:
        """Terms at which the control could fail in a run: those of its own largest residuals.

        Failures seen in the scattered runs are in the sampling error, so only the excess counts.
        """
        first, control = self.folds[0], self.control
        if control is None:
            return 0 * terms(first.surrogate, self.points[:1], first.residual[:1])
        weights, rows = self.points.weights, slice(SAMPLED_ROWS)
        seen = np.abs(weights[: len(self.y)] * self._missed).max()
        possible = np.abs(weights[rows] * first.slope * control.residual[rows]).max()
        excess = max(1 - seen / (possible + 1e-300), 0)
        return self._control_terms(terms, first, rows) * excess * UNSEEN_RUNS / len(self.y)

    def _expensive_blocks(
        self,
        scattered: Callable[[Fold, slice], Array],
        focused: Callable[[Fold, Rows, Array], Array],
    ) -> list[tuple[Array, Array]]:
        """Average over the scattered runs, and over any focused ones with their weights."""
        blocks, focus = [_block(scattered, [(fold, fold.rows) for fold in self.folds])], self.focus
        if focus is None:
            return blocks

        def weighted(fold: Fold, picks: slice) -> Array:
            rows = focus.rows[picks]
            return focused(fold, rows, focus.y[picks]) * len(focus.y) / self._runs(rows)

        ends = [(fold.cheap_rows.start, fold.cheap_rows.stop) for fold in self.folds]
        picks = starmap(slice, np.searchsorted(focus.rows, ends))
        return [*blocks, _block(weighted, list(zip(self.folds, picks, strict=True)))]

    @cached_property
    def _missed(self) -> Array:
        """What neither the surrogates nor the control explain in each scattered run."""
        imitated = self.control.residual if self.control else np.zeros_like(self.y)
        return np.concatenate([f.residual - f.slope * imitated[f.rows] for f in self.folds])

    def _runs(self, rows: Rows) -> Array | int:
        """How many scattered runs would sample these rows as densely as the expensive runs do."""
        return len(self.y) + (self.focus.extra[rows] if self.focus else 0)

    def _terms_of(self, terms: RowTerms, surrogate: Expansion, rows: Rows, y: Array) -> Array:
        points = self.points[rows]
        return terms(surrogate, points, y - surrogate(points))

    def _control_terms(self, terms: RowTerms, fold: Fold, rows: Rows) -> Array:
        assert self.control
        return terms(fold.surrogate, self.points[rows], fold.slope * self.control.residual[rows])


def _block(terms: Callable[[Fold, slice], Array], parts: Parts) -> tuple[Array, Array]:
    """Average over independent rows, adding up neighbours if there are many."""
    rows = sum(part.stop - part.start for _, part in parts)
    sums, counts = [], []
    for fold, part in parts:
        for start in range(part.start, part.stop, CHUNK_ROWS):
            stop = min(start + CHUNK_ROWS, part.stop)
            edges = np.arange(0, stop - start, -(-rows // BUNDLES))
            sums.append(np.add.reduceat(terms(fold, slice(start, stop)), edges, axis=1))
            counts.append(np.diff(edges, append=stop - start))
    bundled = np.hstack(sums) / rows
    mean = bundled.sum(axis=1)
    return mean, bundled - np.outer(mean, np.concatenate(counts) / rows)


def _joined(blocks: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    means, errors = zip(*blocks, strict=True)
    return np.sum(means, axis=0), np.hstack(errors)
