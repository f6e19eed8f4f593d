"""Correcting the surrogates' exact answers with the runs, and the interval that follows."""

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.blend import blended
from mfsa.estimators.auto.held_out import HeldOut, RowTerms
from mfsa.estimators.auto.width import FOR_INDICES, FOR_MEANS, Errors, foresee, index_stretch, reach
from mfsa.estimators.intervals import Estimate, normal_quantile
from mfsa.estimators.quantities import Indices
from mfsa.surrogates.chaos.basis import Expansion
from mfsa.surrogates.chaos.points import Points

# Of the residual's variance. An idle input's gap between the corrections is tiny, but very sure.
LEAST_GAP = 0.01
# In standard deviations: what values too rare for an input's grid may add to a mean.
CUT_OFF = 1e-9


def corrected_mean(runs: HeldOut, confidence: float) -> Estimate:
    """Add the mean residual to the surrogates' mean."""

    def terms(_: Expansion, points: Points, residual: Array) -> Array:
        return points.weights * residual[None]

    exact = np.array([[fold.surrogate.mean for fold in runs.folds]])
    means, errors = runs.average(terms)
    change, changed = _pooling(runs, terms, errors)
    held_out = exact.mean(axis=1) + means
    blend = blended(held_out, errors, held_out + change, changed)
    others = np.hstack([blend.step, _large(runs.unseen(terms)), [[CUT_OFF]]])
    doubts = Errors(blend.errors, *foresee(runs, terms), exact, others)
    (fall, rise), deviations = reach(doubts, FOR_MEANS, runs.kurtosis, confidence)
    interval = np.column_stack([blend.value - fall, blend.value + rise])
    return Estimate(blend.value, interval, deviations)


def corrected_indices(
    runs: HeldOut, indices: Indices, shares: Array, share_errors: Array, confidence: float
) -> Estimate:
    """Correct each partial variance and the variance, then divide."""

    def terms(g: Expansion, points: Points, residual: Array) -> Array:
        parts = g.parts(points, indices.masks(g.basis.support))
        partial = 2 * parts + np.r_[shares, 1][:, None] * residual
        return np.vstack([partial, residual]) * (points.weights * residual)

    def variances(g: Expansion) -> Array:
        return g.variances(indices.masks(g.basis.support))

    surrogates = [fold.surrogate for fold in runs.folds]
    exact = np.column_stack([variances(g) for g in surrogates])
    means, errors = runs.average(terms)
    change, changed = _pooling(runs, terms, errors)
    held_out = exact.mean(axis=1) + means[:-1]
    pooled = variances(runs.pooled) + (means + change)[:-1] if runs.pools else held_out
    variance, rough = max((held_out[-1] + pooled[-1]) / 2, 1e-12), _ratios(held_out + pooled)
    unexplained = means[-1] / variance

    def of_ratio(changes: Array) -> Array:
        """Carry changes in the partial variances and the variance over to the indices."""
        own, whole = changes[: len(rough)], changes[len(rough)]
        return np.asarray(own - np.clip(rough, 0, 1)[:, None] * whole) / variance

    corrections = _ratios(held_out), of_ratio(errors), _ratios(pooled), of_ratio(changed)
    blend = blended(*corrections, 2 * len(indices.names), LEAST_GAP * unexplained)
    value = np.clip(blend.value, 0, 1)

    cut_off = of_ratio(surrogates[0].outermost(indices.masks(surrogates[0].basis.support))[:, None])
    others = np.hstack([blend.step, blend.bias, cut_off, _large(of_ratio(runs.unseen(terms)))])
    foreseen, outward = foresee(runs, terms)
    doubts = Errors(blend.errors, of_ratio(foreseen), outward, of_ratio(exact), others)
    ends, deviations = reach(doubts, FOR_INDICES, runs.kurtosis, confidence)
    ends *= index_stretch(value, (1 - blend.weight) * runs.pools, len(runs.y) * max(means[-1], 0))
    quantile, split = normal_quantile(confidence), share_errors * unexplained
    # As in Fieller's interval: a variance that might be 0 leaves a ratio unbounded.
    doubt = quantile * np.linalg.norm(errors[-2]) / variance
    fall, rise = np.hypot(ends, quantile * split) / np.sqrt(max(1 - doubt**2, 1e-30))
    interval = np.clip(np.column_stack([value - fall, value + rise]), 0, 1)
    value = np.clip(indices.ordered(value), *interval.T)
    return Estimate(value, interval, np.vstack([deviations, np.diag(split[0])]))


def _pooling(runs: HeldOut, terms: RowTerms, errors: Array) -> tuple[Array, Array]:
    return runs.pooling(terms) if runs.pools else (np.zeros(len(errors)), errors[:, :0])


def _ratios(partial: Array) -> Array:
    return np.asarray(np.clip(partial[:-1] / max(partial[-1], 1e-12), -1, 2))


def _large(terms: Array) -> Array:
    return np.diag(np.abs(terms).max(axis=1))
