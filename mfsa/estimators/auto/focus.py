"""Expensive runs where the cheap model is rough, since it often misplaces a jump or a front."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mfsa.arrays import Array
from mfsa.estimators.auto.design import SHARED, Design
from mfsa.estimators.auto.folds import Control, training_data
from mfsa.estimators.quantities import standardised
from mfsa.running.models import EXPENSIVE
from mfsa.running.requests import Plan
from mfsa.surrogates.chaos.learning import Fit

# Of the expensive runs.
FOCUS_SHARE = 0.35
# Focused runs train no surrogate and are not evenly spread, so they must promise a clear gain.
LEAST_GAIN = 1.4
# The fewest worth focusing, and the fewest cheap-only rows to choose from for each.
MIN_RUNS, MIN_CHOICE = 40, 6
# Squared residuals are capped at this multiple of their mean, so that a few rows cannot take all.
MAX_DENSITY = 12


@dataclass(frozen=True)
class Focus:
    """Cheap-only ``rows`` of the shared stream, in order, at which the expensive model ran too.

    ``extra`` tells, at every row, how many more scattered runs would sample it as densely.
    """

    rows: NDArray[np.intp]
    extra: Array
    y: Array


def focus_count(
    design: Design, controls: Sequence[Control | None], surveys: Sequence[Fit], runs: int
) -> int:
    """Decide how many of ``runs`` to focus: none, unless the survey says every output gains."""
    outputs = design.ledger.outputs(EXPENSIVE, SHARED)
    count = min(int(FOCUS_SHARE * runs), runs - len(outputs))
    if count < MIN_RUNS or not all(controls):
        return 0
    points, density = design.points(SHARED, len(outputs)), _density(design, controls)
    if len(density) - len(outputs) < MIN_CHOICE * count:
        return 0
    thinning = 1 / (1 + count / runs * (density[: len(outputs)] - 1))
    for y, control, fit in zip(outputs.T, filter(None, controls), surveys, strict=True):
        residual = fit.residual(training_data(points, standardised(y)[0], control))
        rough = (points.weights * fit.slopes[0] * control.residual[: len(y)]) ** 2
        # The survey may have missed a rare failure, so one is added where the cheap model is rough.
        missed = np.quantile(rough, 0.99) * rough / (rough.sum() + 1e-300)
        squares = (points.weights * residual) ** 2 + missed
        if squares.sum() <= LEAST_GAIN * squares @ thinning:
            return 0
    return count


def run_focused(design: Design, controls: Sequence[Control | None], count: int) -> Plan[Focus]:
    """Draw cheap-only rows by their roughness, and run the expensive model at them."""
    density, start = _density(design, controls), len(design.ledger.outputs(EXPENSIVE, SHARED))
    density /= density[start:].mean()
    rows = start + np.sort(design.draw(density[start:] / density[start:].sum(), count))
    coordinates = design.coordinates(SHARED, len(density))[rows]
    y = yield from design.run_chosen("focused", coordinates.astype("<f8").tobytes(), coordinates)
    return Focus(rows, count * density, y)


def _density(design: Design, controls: Sequence[Control | None]) -> Array:
    """The squared residual of the cheap model's surrogate at each row, relative to its mean."""
    sizes = []
    for control in filter(None, controls):
        points = design.points(SHARED, len(control.y))
        size = points.weights * control.residual**2 + 1e-300
        sizes.append(np.minimum(size / size.mean(), MAX_DENSITY))
    return np.asarray(np.mean(sizes, axis=0) / np.mean(sizes))
