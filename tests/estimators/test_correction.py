"""The held-out and the pooled correction, and the choice between them."""

from functools import reduce

import numpy as np
import pytest
from scipy import stats

import mfsa
from benchmarks.suite import development, posing
from mfsa.estimators.auto import held_out, plan
from mfsa.estimators.auto.folds import disagreement
from mfsa.estimators.quantities import Indices

JUMP = development.oblique_jump()


@pytest.fixture(scope="module")
def runs():
    caught, correct = [], plan.corrected_mean
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "corrected_mean", lambda *a: caught.append(a[0]) or correct(*a))
        mfsa.mean(JUMP.model, JUMP.inputs, budget=300, rng=1)
    return caught[0]


def test_pooling_gives_the_terms_of_the_mean_surrogate(runs):
    def terms(_, points, residual):
        return points.weights * np.array([residual, residual**2])

    (means, errors), (change, changed) = runs.average(terms), runs.pooling(terms)
    residual = runs.y - np.mean([fold.surrogate(runs.points) for fold in runs.folds], axis=0)
    rows = terms(None, runs.points, residual)
    np.testing.assert_allclose(means + change, rows.mean(axis=1))
    np.testing.assert_allclose(
        np.linalg.norm(errors + changed, axis=1), rows.std(axis=1) / 300**0.5
    )


def test_the_mean_surrogate_varies_less_than_the_folds_by_their_disagreement(runs):
    masks, surrogates = Indices(tuple(JUMP.inputs)).masks, [f.surrogate for f in runs.folds]
    summed = reduce(lambda a, b: a.plus(1, b), surrogates)
    pooled = summed.variances(masks(summed.basis.support)) / len(surrogates) ** 2
    lost = np.mean([g.variances(masks(g.basis.support)) for g in surrogates], axis=0) - pooled
    each = np.array(
        [disagreement(runs.folds, runs.fresh[i : i + 32], masks) for i in range(0, 1024, 32)]
    )
    error = each.std(axis=0) / np.sqrt(len(each))
    assert np.all(np.abs(each.mean(axis=0) - lost) <= 4 * error + 1e-12)
    assert lost[-1] > 8 * error[-1]


def test_pooling_lowers_the_error_on_slanted_kinks(monkeypatch):
    """The least of three equal exponentials has first-order indices 1/5 and total ones 1/2."""
    inputs, exact = dict.fromkeys("abc", stats.expon()), np.repeat([1 / 5, 1 / 2], 3)

    def log_errors():
        found = [mfsa.sobol(lambda x: x.min(axis=1), inputs, budget=250, rng=s) for s in range(24)]
        return np.log([np.linalg.norm(np.r_[r.first, r.total] - exact) for r in found])

    pooled = log_errors()
    monkeypatch.setattr(held_out, "MAX_POOLED_ROWS", 0)
    gains = log_errors() - pooled
    assert gains.mean() > 2 * gains.std() / np.sqrt(len(gains))


def test_a_weak_input_is_covered_when_the_fit_drops_its_terms():
    products = [dict.fromkeys(range(k + 1), np.negative) for k in range(8)]
    problem = posing.sum_of_products([posing.UNIT] * 8, products)
    exact = problem.reference().total[-3:]
    found = [mfsa.sobol(problem.model, problem.inputs, budget=300, rng=s) for s in range(30)]
    low, high = np.transpose([result.total_interval[-3:] for result in found], (2, 0, 1))
    covered = ((low <= exact) & (exact <= high)).mean(axis=0)
    assert covered.min() >= 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(found))
