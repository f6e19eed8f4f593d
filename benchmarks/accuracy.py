"""Error per model run: the default estimator beside its peers, on problems with known answers.

The whole takes about six hours of one core. Arguments select rows to measure again, and the
others are kept: ``python -m benchmarks.accuracy --problem eddy --method auto``.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

import mfsa
from benchmarks.peers import pyapprox_blue, pyapprox_mfmc, sparse_chaos
from benchmarks.report import RESULTS
from benchmarks.suite.development import DEVELOPMENT
from benchmarks.suite.held_out import HELD_OUT
from mfsa.arrays import Array
from mfsa.estimators.intervals import normal_quantile
from mfsa.problems import Problem, Reference

TABLE = RESULTS / "accuracy.csv"
PROBLEMS = DEVELOPMENT | HELD_OUT
# Replications at each budget, in units of d + 2 runs.
REPLICATIONS = {50: 200, 128: 200, 1000: 50}
# Seeds below this were seen while the estimator was designed.
FIRST_SEED = 10_000
MEAN_BUDGET = 400
# Quadrature gives an index of 0 as a few times 1e-17, of either sign.
ROUND_OFF = 1e-14
COVARIANCE_POINTS = 2**18


@dataclass(frozen=True)
class Case:
    """One row of the table."""

    quantity: str
    problem: str
    budget: int
    cheap: str
    method: str


def cases() -> Iterator[tuple[Case, int]]:
    """List every row with its number of replications."""
    for rows, replications in REPLICATIONS.items():
        for name in PROBLEMS:
            budget = rows * (len(posed(name)[0].inputs) + 2)
            for method in ("auto", "openturns", "mc"):
                yield Case("indices", name, budget, "none", method), replications
            if name == "eddy":
                for method in ("auto", "cvb"):
                    yield Case("indices", name, budget, "one-mode", method), replications
    for name in PROBLEMS:
        cheap = "one-mode" if name == "eddy" else " ".join(posed(name)[0].low)
        for method, replications in ("auto", 200), ("pyapprox-mfmc", 0), ("pyapprox-mlblue", 0):
            yield Case("mean", name, MEAN_BUDGET, cheap, method), replications


@cache
def posed(name: str) -> tuple[Problem, Reference]:
    """A problem and its answers. The thesis's methods are told each correlation, for free."""
    problem = PROBLEMS[name]()
    x = mfsa.Inputs(problem.inputs).sample(COVARIANCE_POINTS, rng=0, design="sobol")
    y = problem.model(x)
    low = {
        key: replace(cheap, correlation=cheap.correlation or np.corrcoef(y, cheap.model(x))[0, 1])
        for key, cheap in problem.low.items()
    }
    return replace(problem, low=low), problem.reference()


def estimate(case: Case, seed: int) -> Array:
    """Run one study. Returns a row for each estimate: its value, low end and high end."""
    problem = posed(case.problem)[0]
    if case.method == "openturns":
        return sparse_chaos(problem, case.budget, seed)[:, None] * [1, np.nan, np.nan]
    low = {name: cheap for name, cheap in problem.low.items() if name in case.cheap.split()}
    options = {"budget": case.budget, "low": low, "method": case.method, "rng": seed}
    if case.quantity == "mean":
        mean = mfsa.mean(problem.model, problem.inputs, progress=False, **options)
        return np.r_[mean.value, mean.interval][None]
    result = mfsa.sobol(problem.model, problem.inputs, progress=False, **options)
    intervals = np.vstack([result.first_interval, result.total_interval])
    return np.column_stack([np.r_[result.first, result.total], intervals])


def predict(case: Case) -> dict[str, float]:
    """The error that PyApprox predicts for a mean, when told the covariances for free."""
    problem = posed(case.problem)[0]
    low = [problem.low[name] for name in case.cheap.split()]
    x = mfsa.Inputs(problem.inputs).sample(COVARIANCE_POINTS, rng=0, design="sobol")
    covariance = np.cov([problem.model(x), *(cheap.model(x) for cheap in low)])
    study = covariance, np.array([1, *(cheap.cost for cheap in low)]), case.budget
    variance = pyapprox_mfmc(*study)[1] if case.method == "pyapprox-mfmc" else pyapprox_blue(*study)
    return {"replications": 0, "rmse": np.sqrt(variance)}


def measure(case: Case, replications: int) -> dict[str, float]:
    """Repeat a study, and summarise its errors and its 95% intervals."""
    answers = posed(case.problem)[1]
    truth = np.r_[answers.mean] if case.quantity == "mean" else np.r_[answers.first, answers.total]
    start = time.process_time()
    studies = [estimate(case, FIRST_SEED + seed) for seed in range(replications)]
    seconds = (time.process_time() - start) / replications
    value, low, high = np.moveaxis(studies, -1, 0)
    squared = np.mean((value - truth) ** 2, axis=1)
    inside = (low <= truth + ROUND_OFF) & (truth - ROUND_OFF <= high)
    covered = np.where(np.isnan(low), np.nan, inside).mean(axis=0)
    needed = 2 * normal_quantile(0.95) * np.sqrt(np.mean((value - truth) ** 2, axis=0))
    return {
        "replications": replications,
        "rmse": np.sqrt(squared.mean()),
        "rmse_error": squared.std() / np.sqrt(4 * replications * squared.mean()),
        "coverage": covered.mean(),
        "worst_coverage": covered.min(),
        "width_ratio": np.mean(high - low) / needed.mean(),
        "seconds": seconds,
    }


def save(case: Case, figures: dict[str, float]) -> None:
    """Put one row in the table, in place of any earlier one."""
    row, keys = pd.DataFrame([asdict(case) | figures]), list(asdict(case))
    table = pd.concat([pd.read_csv(TABLE), row]) if TABLE.exists() else row
    table = table.drop_duplicates(keys, keep="last").sort_values(keys)
    table.to_csv(TABLE, index=False, float_format="%.4g")
    print(row.to_string(index=False, header=False, float_format="{:.4g}".format), flush=True)


def main() -> None:
    """Measure the selected rows."""
    parser = argparse.ArgumentParser(description=__doc__)
    for field in Case.__dataclass_fields__:
        parser.add_argument(f"--{field}", nargs="+")
    parser.add_argument("--replications", nargs="+", help="select rows with so many")
    wanted = {field: values for field, values in vars(parser.parse_args()).items() if values}
    for case, replications in cases():
        row = asdict(case) | {"replications": replications}
        if all(str(row[field]) in values for field, values in wanted.items()):
            save(case, measure(case, replications) if replications else predict(case))


if __name__ == "__main__":
    main()
