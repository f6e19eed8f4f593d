"""Correcting the surrogates' exact answers with the runs.

There are two corrections. The *held-out* one is unbiased, but feels every quirk of a fold's
surrogate. The *pooled* one uses the mean of the surrogates, which is steadier but has seen every
run. The estimate leaves the pooled one as far as the runs show it to be biased.
"""

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.folds import disagreement
from mfsa.estimators.auto.held_out import HeldOut, RowTerms
from mfsa.estimators.auto.width import FOR_INDICES, FOR_MEANS, Errors, foresee, reach
from mfsa.estimators.intervals import Estimate, normal_quantile
from mfsa.estimators.quantities import Indices
from mfsa.surrogates.chaos.basis import Expansion
from mfsa.surrogates.chaos.points import Points

# The estimate is midway when the two corrections differ by this many standard errors.
EVIDENCE = 2.0
# Pooled residuals are too small, so the errors lie at least this far towards the held-out ones.
# With few runs they lie further, and with FEW_RUNS all the way.
HELD_OUT_ERRORS, FEW_RUNS = 0.2, 24
# As a share of the residual's variance: a gap so small is no evidence, as for an idle input.
LEAST_GAP = 0.01
# A fit drops or shrinks the terms of an index this small, so it may be higher by this much more.
WEAK_INDEX, WEAK_RISE = 0.008, 1.7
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
    value, seen, step = _blended(held_out, errors, held_out + change, changed, 1, 1e-20)
    others = np.hstack([step, _large(runs.unseen(terms)), [[CUT_OFF]]])
    doubts = Errors(seen, *foresee(runs, terms), exact, others)
    (fall, rise), deviations = reach(doubts, FOR_MEANS, runs.kurtosis, confidence)
    return Estimate(value, np.column_stack([value - fall, value + rise]), deviations)


def corrected_indices(
    runs: HeldOut, indices: Indices, shares: Array, share_errors: Array, confidence: float
) -> Estimate:
    """Correct each partial variance and the variance, then divide."""

    def terms(g: Expansion, points: Points, residual: Array) -> Array:
        parts = g.parts(points, indices.masks(g.basis.support))
        partial = 2 * parts + np.r_[shares, 1][:, None] * residual
        return np.vstack([partial, residual]) * (points.weights * residual)

    surrogates = [fold.surrogate for fold in runs.folds]
    exact = np.column_stack([g.variances(indices.masks(g.basis.support)) for g in surrogates])
    means, errors = runs.average(terms)
    change, changed = _pooling(runs, terms, errors)
    held_out = exact.mean(axis=1) + means[:-1]
    # A mean of surrogates varies less than they do, by just their disagreement.
    pooled = held_out + change[:-1]
    pooled -= disagreement(runs.folds, runs.fresh, indices.masks) if runs.pools else 0
    variance, rough = max((held_out[-1] + pooled[-1]) / 2, 1e-12), _ratios(held_out + pooled)
    unexplained = means[-1] / variance

    def of_ratio(changes: Array) -> Array:
        """Carry changes in the partial variances and the variance over to the indices."""
        own, whole = changes[: len(rough)], changes[len(rough)]
        return np.asarray(own - np.clip(rough, 0, 1)[:, None] * whole) / variance

    value, seen, step = _blended(
        _ratios(held_out),
        of_ratio(errors),
        _ratios(pooled),
        of_ratio(changed),
        2 * len(indices.names),
        LEAST_GAP * abs(unexplained) + 1e-20,
    )
    cut_off = surrogates[0].outermost(indices.masks(surrogates[0].basis.support))
    others = np.hstack([step, of_ratio(cut_off[:, None]), _large(of_ratio(runs.unseen(terms)))])
    foreseen, outward = foresee(runs, terms)
    doubts = Errors(seen, of_ratio(foreseen), outward, of_ratio(exact), others)
    ends, deviations = reach(doubts, FOR_INDICES, runs.kurtosis, confidence)
    value = np.clip(value, 0, 1)
    ends[1] *= 1 + WEAK_RISE * WEAK_INDEX / (WEAK_INDEX + value)
    quantile, split = normal_quantile(confidence), share_errors * unexplained
    # As in Fieller's interval: a variance that might be 0 leaves a ratio unbounded.
    doubt = quantile * np.linalg.norm(errors[-2]) / variance
    fall, rise = np.hypot(ends, quantile * split) / np.sqrt(max(1 - doubt**2, 1e-30))
    interval = np.clip(np.column_stack([value - fall, value + rise]), 0, 1)
    value = np.clip(indices.ordered(value), *interval.T)
    return Estimate(value, interval, np.vstack([deviations, np.diag(split[0])]))


def _pooling(runs: HeldOut, terms: RowTerms, errors: Array) -> tuple[Array, Array]:
    """What pooling adds to the means of the terms, and to each column of their ``errors``."""
    change, changed = runs.pooling(terms) if runs.pools else (0 * errors[:, 0], errors[:, :0])
    return change, np.pad(changed, [(0, 0), (0, errors.shape[1] - changed.shape[1])])


def _blended(
    held_out: Array, errors: Array, pooled: Array, changed: Array, judges: int, least_gap: float
) -> tuple[Array, Array, Array]:
    """Weigh the corrections by the first ``judges`` estimates, which every study has.

    Returns the estimates, the errors seen, and the step taken, which is itself in doubt.
    """
    gap = held_out - pooled
    noise = np.sum(changed**2, axis=1) + least_gap**2
    evidence = np.mean((gap**2 / noise)[:judges]) / EVIDENCE**2
    weight = evidence**2 / (1 + evidence**2)
    least = np.clip(FEW_RUNS / errors.shape[1], HELD_OUT_ERRORS, 1)
    seen = errors + (1 - least) * (1 - weight) * changed
    return pooled + weight * gap, seen, weight * gap[:, None]


def _ratios(partial: Array) -> Array:
    return np.asarray(np.clip(partial[:-1] / max(partial[-1], 1e-12), -1, 2))


def _large(terms: Array) -> Array:
    return np.diag(np.abs(terms).max(axis=1))
