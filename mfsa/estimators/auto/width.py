"""How far the truth may lie from a corrected estimate. The constants were set by experiment."""

from dataclasses import dataclass

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.held_out import HeldOut, RowTerms
from mfsa.estimators.intervals import normal_quantile

# A residual's mean square is at least this many times the sum of the folds' squared differences.
LEAST_RESIDUAL = 0.5
# Added to the degrees of freedom of Student's t, as the errors seen are only part of the whole.
OTHER_FREEDOM = 20
# The allowance for long tails grows up to this log of the kurtosis over 3.
MAX_TAILS = 1.6
# It is halved for a variance with this many degrees of freedom.
HALVING_FREEDOM = 50
# The folds disagree at a peak if the output's mean square there is this many times its variance.
PEAK = 5.0
# Fits fall short of a peak. The interval then grows by this much towards it, and shrinks away.
TOWARDS, AWAY = 1.6, 0.25
# A fit drops or shrinks the terms of an index this small, so it may be higher by this much more.
WEAK_INDEX, WEAK_RISE = 0.008, 1.7
# Pooling cancels more than the errors show, once the residual's sum of squares passes ROUGH.
POOLING_CREDIT, ROUGH = 0.15, 0.4
ROUND_OFF = 1e-12


@dataclass(frozen=True)
class Allowances:
    """What counts beside the errors seen.

    The first two are parts of the foreseen variance and of that between the folds' exact answers.
    The others widen the interval for long tails and lean it towards a peak, where more of the
    residual lies in extremes that no run has seen.
    """

    foreseen: float
    spread: float
    tails: float
    peak: float


FOR_INDICES = Allowances(foreseen=0.2, spread=0.7, tails=0.18, peak=1)
# A mean's terms are residuals alone, not multiplied by the output.
FOR_MEANS = Allowances(foreseen=0.14, spread=0.6, tails=0.05, peak=0.2)


@dataclass(frozen=True)
class Errors:
    """Independent errors of each estimate, ``(m, any)``.

    Those ``seen`` come from the runs. Those ``foreseen`` have a column for each entry of
    ``outward``, which tells how much it would move the output away from its mean.
    """

    seen: Array
    foreseen: Array
    outward: Array
    by_fold: Array
    others: Array


def foresee(runs: HeldOut, terms: RowTerms) -> tuple[Array, Array]:
    """The scattered rows' errors, if the residual were large wherever the folds disagree.

    Unlike the errors seen, these do not depend on a run having landed on a narrow peak.
    Also gives the output at each error, signed as its residual and weighted by its size.
    """
    fresh, size = runs.fresh, runs.unexplained
    values = np.array([fold.surrogate(fresh) for fold in runs.folds])
    # Folds that agree exactly give the residual no shape, so it is taken to be even.
    doubt = len(values) * values.var(axis=0) + 1e-3 * size + 1e-300
    residual = np.sqrt(doubt * max(size / np.mean(fresh.weights * doubt), LEAST_RESIDUAL))
    rows = np.hstack([terms(runs.folds[0].surrogate, fresh, sign * residual) for sign in (1, -1)])
    errors = (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(len(runs.y) * rows.shape[1])
    output = values.mean(axis=0) - runs.folds[0].surrogate.mean
    sizes = np.r_[fresh.weights * residual, -fresh.weights * residual]
    return errors, np.tile(output, 2) * sizes / np.linalg.norm(sizes)


def reach(
    errors: Errors, allowances: Allowances, kurtosis: float, confidence: float
) -> tuple[Array, Array]:
    """Give the distances down and up to the interval's ends, ``(2, m)``, and the deviations."""
    from scipy.special import stdtrit

    folds = errors.by_fold.shape[1]
    # Folds differ most where there are no runs, which no residual can show.
    spread = errors.by_fold - errors.by_fold.mean(axis=1, keepdims=True)
    normal = np.hstack([spread * np.sqrt(allowances.spread / folds), errors.others])
    sampled = np.hstack([errors.seen, errors.foreseen * np.sqrt(allowances.foreseen)])
    freedom = _freedom(errors.seen)
    half = np.hypot(
        stdtrit(freedom + OTHER_FREEDOM, (1 + confidence) / 2) * np.linalg.norm(sampled, axis=1),
        normal_quantile(confidence) * np.linalg.norm(normal, axis=1),
    )
    tails = allowances.tails * np.clip(np.log(kurtosis / 3), 0, MAX_TAILS)
    half *= 1 + tails * HALVING_FREEDOM / (freedom + HALVING_FREEDOM)
    lean = allowances.peak * np.outer([-1, 1], _lean(errors))
    ends = half * (1 + np.where(lean > 0, TOWARDS, AWAY) * lean) + ROUND_OFF
    return ends, np.hstack([sampled, normal]).T


def index_stretch(value: Array, pooled: float, squares: float) -> Array:
    """Scale the reach of indices that are ``pooled`` to some degree, downwards and upwards."""
    credit = 1 + POOLING_CREDIT * pooled * squares / (squares + ROUGH)
    rise = 1 + WEAK_RISE * WEAK_INDEX / (WEAK_INDEX + value)
    return np.array([np.ones_like(rise), rise]) / credit


def _freedom(errors: Array) -> Array:
    """Satterthwaite's rule: a variance that rests on a few large rows has little freedom."""
    rows, squares = errors.shape[1], errors**2
    concentration = np.sum((squares / (squares.sum(axis=1, keepdims=True) + 1e-300)) ** 2, axis=1)
    return np.asarray(2 / np.maximum(concentration - 1 / rows, 2 / (rows - 1)))


def _lean(errors: Errors) -> Array:
    """Which way a higher peak would move each estimate, from -1 to 1, and 0 if there is none."""
    height = errors.outward @ errors.outward
    sizes = np.linalg.norm(errors.foreseen, axis=1) * np.sqrt(height) + 1e-300
    return np.asarray(errors.foreseen @ errors.outward / sizes * height**2 / (height**2 + PEAK**2))
