"""Cross-fitting: a surrogate for each block of runs, made without that block."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mfsa.arrays import Array
from mfsa.surrogates.chaos.basis import Expansion
from mfsa.surrogates.chaos.learning import EXACT, FIRST_ROWS, Data, Fit, learn, relearn
from mfsa.surrogates.chaos.points import Points

FOLDS = 6
# With many runs a fit gains little from the last of them, and takes longer.
FOLDS_OF_MANY, MANY_ROWS = 4, 3 * FIRST_ROWS
MAX_TRAINING_ROWS = 16384
# A start with this many times the error of another has missed the function's form.
FAILED = 30
SECOND_ROUNDS = 5


@dataclass(frozen=True)
class Control:
    """Cheap outputs along the shared stream, and what a surrogate made from other runs leaves."""

    y: Array
    residual: Array
    surrogate: Expansion
    error: float


@dataclass(frozen=True)
class Fold:
    """Rows of the shared stream, and a surrogate that has not seen them.

    ``residual`` is the output less the surrogate on ``rows``. ``slope`` times the control's own
    residual imitates it, there and on ``cheap_rows``, where only the cheap models ran.
    """

    surrogate: Expansion
    rows: slice
    residual: Array
    cheap_rows: slice
    slope: float


def training_data(points: Points, y: Array, control: Control | None) -> Data:
    """Offer the cheap output and its surrogate as regressors, beside the expansion's terms."""
    points = points[: len(y)]
    if control is None:
        return Data(points, y, np.empty((0, len(y))))
    cheap = control.y[: len(y)]
    return Data(points, y, np.array([cheap, cheap - control.residual[: len(y)]]))


def cross_fit(points: Points, y: Array, control: Control | None, survey: Fit) -> list[Fold]:
    """Split the runs into consecutive blocks, each evenly spread as Sobol' points are."""
    n, data = len(y), training_data(points, y, control)
    starts = _starts(data, survey)
    own, cheap = _blocks(0, n, len(starts)), _blocks(n, len(points), len(starts))
    folds = []
    for start, rows, cheap_rows in zip(starts, own, cheap, strict=True):
        fit = relearn(data[np.r_[: rows.start, rows.stop : n][:MAX_TRAINING_ROWS]], start)
        surrogate, slope = fit.expansion, 0.0
        if control:
            surrogate, slope = surrogate.plus(fit.slopes.sum(), control.surrogate), fit.slopes[0]
        folds.append(Fold(surrogate, rows, y[rows] - surrogate(points[rows]), cheap_rows, slope))
    return folds


def residuals(folds: list[Fold]) -> Array:
    """The held-out residual of every run."""
    return np.concatenate([fold.residual for fold in folds])


def _starts(data: Data, survey: Fit) -> list[Fit]:
    """Give each fold a fit to start from.

    A fit keeps a trace of the runs that its start saw, which flatters their residuals. The
    survey saw the first two thirds, so the first third gets a start made from the other runs.
    """
    if len(data.y) > MANY_ROWS:
        return [survey] * FOLDS_OF_MANY
    second = learn(data[len(data.y) // 3 :], survey.structure.basis.axes, SECOND_ROUNDS)
    early = survey if second.error > FAILED * survey.error + EXACT else second
    late = second if survey.error > FAILED * second.error + EXACT else survey
    return [early] * (FOLDS // 3) + [late] * (FOLDS - FOLDS // 3)


def _blocks(start: int, stop: int, count: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.linspace(start, stop, count + 1).astype(int))]
