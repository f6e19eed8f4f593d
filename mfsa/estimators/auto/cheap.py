"""Choosing among the cheap models, and learning the chosen ones."""

from dataclasses import dataclass, field

import numpy as np

from mfsa.arrays import Array
from mfsa.estimators.auto.design import SHARED, TRAINING, Design
from mfsa.estimators.auto.folds import MAX_TRAINING_ROWS, Control, training_data
from mfsa.estimators.quantities import standardised
from mfsa.running.models import EXPENSIVE
from mfsa.running.requests import Plan
from mfsa.surrogates.chaos.learning import Data, Fit, learn, relearn

# Shares of the budget: the pilot's expensive runs, which are reused, and its cheap ones.
PILOT_SHARE, CHEAP_PILOT_SHARE = 0.25, 0.08
MIN_PILOT_ROWS, MAX_PILOT_ROWS = 16, 1024
MAX_COST = 0.5
CHEAP_SHARES = np.geomspace(0.005, 0.6, 40)
# Beyond these, handling the cheap runs would take longer than anything they could save.
MAX_RUNS_PER_BUDGET, MAX_CHEAP_VALUES, TRAINING_PER_BUDGET = 40, 2**23, 6
# A surrogate's squared error is taken to fall as this power of the runs, to a floor.
LEARNING_RATE, ERROR_FLOOR = 0.7, 1e-9
# The pilot's errors are rough, so cheap models must promise a clear gain.
LEAST_GAIN = 1.15
# A cheap model may be no help at this many runs in a pilot that happens to show none.
MISSED_RUNS = 2
# A fit that only guides a choice or a later fit stops early.
QUICK_ROUNDS, QUICK_ROWS = 4, 1024


@dataclass(frozen=True)
class Choice:
    """The cheap models to use, as one weighted sum for each output, and how often to run them.

    ``extra_rows`` follow the expensive model's last row on the shared stream.
    """

    reasons: dict[str, str]
    pilot_rows: int = 0
    weights: dict[str, Array] = field(default_factory=dict)
    training_rows: int = 0
    extra_rows: int = 0

    def combined(self, design: Design, stream: str) -> Array:
        """The weighted sum along a stream, ``(rows, q)``."""
        parts = [design.ledger.outputs(name, stream) * w for name, w in self.weights.items()]
        return np.asarray(np.sum(parts, axis=0))


@dataclass(frozen=True)
class Trial:
    """A fit to the pilot. ``evenness`` is its residuals' mean size over their root mean square."""

    error: float
    evenness: float
    weights: dict[str, Array]


def choose(design: Design, budget: float) -> Plan[Choice]:
    """Run a pilot, and pick the models that most reduce what a surrogate leaves unexplained."""
    costs = design.ledger.costs
    low = sorted(costs.keys() - {EXPENSIVE}, key=lambda name: (costs[name], name))
    affordable = np.cumsum([costs[n] for n in low]) * MIN_PILOT_ROWS <= CHEAP_PILOT_SHARE * budget
    tried = [n for n, fits in zip(low, affordable, strict=True) if fits and costs[n] <= MAX_COST]
    reasons = dict.fromkeys(low, "not run, as it costs too much to help at this budget")
    if not tried:
        return Choice(reasons)
    rows = min(PILOT_SHARE * budget, CHEAP_PILOT_SHARE * budget / sum(costs[n] for n in tried))
    rows = int(np.clip(rows, MIN_PILOT_ROWS, MAX_PILOT_ROWS))
    yield from design.run({(name, SHARED): rows for name in [EXPENSIVE, *tried]})

    alone = _pilot_fit(design, [])
    options = [_pilot_fit(design, [name]) for name in tried]
    if len(tried) > 1:
        options.append(_pilot_fit(design, tried))
    most = min(MAX_RUNS_PER_BUDGET * budget, MAX_CHEAP_VALUES / len(design.inputs))
    forecasts = [
        _forecast(
            alone.error, each.error, sum(map(costs.__getitem__, each.weights)), rows, budget, most
        )
        for each in options
    ]
    best = int(np.argmin([error for error, _ in forecasts]))
    weights, (forecast, runs) = options[best].weights, forecasts[best]
    # An error that rests on a few runs may be bad luck, and to drop a good model costs dearly.
    forecast *= options[best].evenness / alone.evenness
    if LEAST_GAIN * forecast > _error_of_mean(alone.error, rows, budget):
        weights, runs = {}, 0
    for name, option in zip(tried, options, strict=False):
        verdict = "used" if name in weights else "left out after the pilot"
        reasons[name] = (
            f"{verdict}: with it a surrogate leaves {option.error:.1g} of the variance "
            f"unexplained, and without any {alone.error:.1g}"
        )
    training = int(min(runs / 2, TRAINING_PER_BUDGET * budget, MAX_TRAINING_ROWS))
    return Choice(reasons, rows, weights, training, runs - training)


def learn_controls(design: Design, choice: Choice) -> list[Fit]:
    """Learn each output's cheap sum on the training stream."""
    if not choice.weights:
        return []
    points, sums = design.points(TRAINING, choice.training_rows), choice.combined(design, TRAINING)
    outputs = [training_data(points, standardised(y)[0], None) for y in sums.T]
    return [relearn(data, learn(data[:QUICK_ROWS], design.axes, QUICK_ROUNDS)) for data in outputs]


def extended(design: Design, choice: Choice, fits: list[Fit]) -> list[Control | None]:
    """Give each output its control, if it has one, along the shared stream so far."""
    if not fits:
        return [None] * design.ledger.outputs(EXPENSIVE, SHARED).shape[1]
    training, shared = (choice.combined(design, name).T for name in (TRAINING, SHARED))
    controls: list[Control | None] = []
    for fit, seen, y in zip(fits, training, shared, strict=True):
        _, centre, spread = standardised(seen)
        if not spread:
            controls.append(None)
            continue
        scaled = (y - centre) / spread
        residual = scaled - fit.expansion(design.points(SHARED, len(y)))
        controls.append(Control(scaled, residual, fit.expansion, fit.error))
    return controls


def _pilot_fit(design: Design, names: list[str]) -> Trial:
    """Fit the pilot with some cheap models, and average over the outputs."""
    outputs = np.array([design.ledger.outputs(name, SHARED).T for name in [EXPENSIVE, *names]])
    points = design.points(SHARED, outputs.shape[2])
    errors, evenness, weights = [], [], []
    for models in outputs.swapaxes(0, 1):
        scaled, _, spreads = map(np.array, zip(*map(standardised, models), strict=True))
        data = Data(points, scaled[0], scaled[1:])
        fit = learn(data, design.axes, QUICK_ROUNDS)
        sizes = np.abs(points.weights * fit.residual(data)) + np.sqrt(ERROR_FLOOR)
        evenness.append(sizes.mean() / np.sqrt(np.mean(sizes**2)))
        errors.append(max(fit.error, ERROR_FLOOR))
        weights.append(fit.slopes / np.where(spreads[1:], spreads[1:], 1))
    named = zip(names, np.transpose(weights), strict=True)
    used = {name: weight for name, weight in named if weight.any()}
    return Trial(float(np.mean(errors)), float(np.mean(evenness)), used)


def _forecast(
    alone: float, helped: float, cost: float, rows: int, budget: float, most: float
) -> tuple[float, int]:
    """Find the number of cheap-only runs with the least predicted error. Returns both."""
    if not cost:
        return np.inf, 0
    runs = np.minimum(CHEAP_SHARES * budget / cost, most)
    shared = (budget - cost * runs) / (1 + cost)
    helped = max(helped, MISSED_RUNS * alone / rows)
    errors = _error_of_mean(helped, rows, shared) + _error_of_mean(alone, rows, runs / 2)
    return float(errors.min()), int(runs[errors.argmin()])


def _error_of_mean(pilot_error: float, pilot_rows: int, runs: Array | float) -> Array:
    learned = pilot_error * (pilot_rows / runs) ** LEARNING_RATE
    return np.asarray(np.maximum(learned, ERROR_FLOOR) / runs)
