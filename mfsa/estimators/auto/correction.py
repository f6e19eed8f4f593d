"""Correcting the surrogates' exact answers with held-out runs, and the interval that follows."""

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.folds import Fold
from mfsa.estimators.auto.held_out import HeldOut
from mfsa.estimators.intervals import Estimate, normal_quantile
from mfsa.estimators.quantities import Indices
from mfsa.surrogates.chaos.points import Points

# The part of the variance between folds that the residuals do not already show.
INDEX_SPREAD, MEAN_SPREAD = 0.9, 0.2
# The longer an output's tails, the more of the residual lies in extremes that no run has seen.
WIDENING_RATE, MAX_WIDENING = 0.25, 0.375
# That allowance is halved for a variance with this many degrees of freedom.
HALVING_FREEDOM = 15
# A mean needs this part of it, since its terms are residuals alone, not multiplied by the output.
MEAN_TAILS = 0.3
# The foreseen errors weigh as much as so many degrees of freedom, and add so many to Student's t.
FORESEEN_WEIGHT, FORESEEN_FREEDOM = 20, 6
# In standard deviations: what values too rare for an input's grid may add to a mean.
CUT_OFF = 1e-9
ROUND_OFF = 1e-12


def corrected_mean(runs: HeldOut, confidence: float) -> Estimate:
    """Add the mean residual to the surrogates' mean."""
    exact = np.array([[fold.surrogate.mean for fold in runs.folds]])

    def terms(_: Fold, points: Points, residual: Array) -> Array:
        return points.weights * residual[None]

    correction, errors, foreseen = runs.average(terms)
    value = exact.mean(axis=1) + correction
    others = np.hstack([_spread(exact, MEAN_SPREAD), _large(runs.unseen(terms)), [[CUT_OFF]]])
    half, deviations = _half_width(errors, foreseen, others, confidence, MEAN_TAILS * _tails(runs))
    return Estimate(value, np.column_stack([value - half, value + half]), deviations)


def corrected_indices(
    runs: HeldOut, indices: Indices, shares: Array, share_errors: Array, confidence: float
) -> Estimate:
    """Correct each partial variance and the variance, then divide."""

    def terms(fold: Fold, points: Points, residual: Array) -> Array:
        parts = fold.surrogate.parts(points, indices.masks(fold.surrogate.basis.support))
        partial = 2 * parts + np.r_[shares, 1][:, None] * residual
        return np.vstack([partial, residual]) * (points.weights * residual)

    surrogates = [fold.surrogate for fold in runs.folds]
    exact = np.column_stack([g.variances(indices.masks(g.basis.support)) for g in surrogates])
    means, errors, foreseen = runs.average(terms)
    partial, errors, unexplained = exact.mean(axis=1) + means[:-1], errors[:-1], means[-1]
    variance = max(partial[-1], 1e-12)
    value = np.clip(partial[:-1] / variance, 0, 1)

    def of_ratio(changes: Array) -> Array:
        return np.asarray(changes[:-1] - value[:, None] * changes[-1]) / variance

    cut_off = surrogates[0].outermost(indices.masks(surrogates[0].basis.support))
    beyond = np.column_stack([_spread(exact, INDEX_SPREAD), cut_off])
    others = np.hstack([of_ratio(beyond), _large(of_ratio(runs.unseen(terms)[:-1]))])
    splits = [np.hstack([others, np.diag(side * unexplained / variance)]) for side in share_errors]
    seen, foreseen, tails = of_ratio(errors), of_ratio(foreseen[:-1]), _tails(runs)
    (fall, deviations), (rise, _) = (
        _half_width(seen, foreseen, split, confidence, tails) for split in splits
    )
    # As in Fieller's interval: a variance that might be 0 leaves a ratio unbounded.
    doubt = normal_quantile(confidence) * np.linalg.norm(errors[-1]) / variance
    reach = np.column_stack([-fall, rise]) / np.sqrt(max(1 - doubt**2, 1e-30))
    interval = np.clip(value[:, None] + reach, 0, 1)
    value = np.clip(indices.ordered(value), *interval.T)
    return Estimate(value, interval, deviations)


def _spread(by_fold: Array, part: float) -> Array:
    """Folds differ most where there are no runs, which no residual can show."""
    differences = by_fold - by_fold.mean(axis=1, keepdims=True)
    return np.asarray(differences * np.sqrt(part / by_fold.shape[1]))


def _tails(runs: HeldOut) -> float:
    return float(np.clip(WIDENING_RATE * np.log(runs.kurtosis / 3), 0, MAX_WIDENING))


def _large(terms: Array) -> Array:
    return np.diag(np.abs(terms).max(axis=1))


def _half_width(
    errors: Array, foreseen: Array, others: Array, confidence: float, tails: float
) -> tuple[Array, Array]:
    """Blend the rows' errors, seen and foreseen, and add other errors taken as normal."""
    from scipy.special import stdtrit

    rows, variance = errors.shape[1], np.sum(errors**2, axis=1)
    # Satterthwaite's rule: a variance that rests on a few large rows has few degrees of freedom.
    concentration = np.sum((errors**2 / (variance[:, None] + 1e-300)) ** 2, axis=1)
    freedom = 2 / np.maximum(concentration - 1 / rows, 2 / (rows - 1))
    seen = freedom / (freedom + FORESEEN_WEIGHT)
    blended = seen * variance * rows / (rows - 1) + (1 - seen) * np.sum(foreseen**2, axis=1)
    sampling = stdtrit(freedom + FORESEEN_FREEDOM, (1 + confidence) / 2) * np.sqrt(blended)
    rest = normal_quantile(confidence) * np.linalg.norm(others, axis=1)
    widening = 1 + tails * HALVING_FREEDOM / (freedom + HALVING_FREEDOM)
    deviations = np.hstack(
        [errors / np.sqrt(variance + 1e-300)[:, None] * np.sqrt(blended)[:, None], others]
    ).T
    return widening * np.hypot(sampling, rest) + ROUND_OFF, deviations
