"""The held-out and the pooled correction, and the choice between them."""

import numpy as np
import pytest
from scipy import stats

import mfsa
from benchmarks.suite import development, posing
from mfsa.estimators.auto import held_out, plan
from mfsa.estimators.quantities import Indices
from mfsa.surrogates.chaos.points import Points

JUMP = development.oblique_jump()


@pytest.fixture(scope="module", params=[{}, JUMP.low], ids=["alone", "cheap"])
def runs(request):
    caught, correct = [], plan.corrected_mean
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plan, "corrected_mean", lambda *a: caught.append(a[0]) or correct(*a))
        mfsa.mean(JUMP.model, JUMP.inputs, budget=120, low=request.param, rng=1)
    assert bool(caught[0].control) == bool(request.param)
    return caught[0]


def test_pooling_gives_the_terms_of_the_mean_surrogate(runs):
    def terms(_, points, residual):
        return points.weights * np.array([residual, residual**2])

    points = runs.points[: len(runs.y)]
    each = np.array([fold.surrogate(points) for fold in runs.folds])
    apart = np.concatenate([own[fold.rows] for own, fold in zip(each, runs.folds, strict=True)])
    rows = terms(None, points, runs.y - each.mean(axis=0)) - terms(None, points, runs.y - apart)
    change, errors = runs.pooling(terms)
    np.testing.assert_allclose(change, rows.mean(axis=1))
    np.testing.assert_allclose(
        np.linalg.norm(errors, axis=1), rows.std(axis=1) / len(points) ** 0.5
    )


def test_the_exact_variances_of_the_mean_surrogate_match_a_large_sample(runs):
    g, rng = runs.pooled, np.random.default_rng(1)
    masks = Indices(tuple(JUMP.inputs)).masks(g.basis.support)
    points = Points.at(g.basis.axes, rng.random((100_000, len(JUMP.inputs))))
    squares = points.weights * g.parts(points, masks) ** 2
    error = squares.std(axis=1) / np.sqrt(len(points))
    assert np.all(np.abs(squares.mean(axis=1) - g.variances(masks)) <= 4 * error + 1e-12)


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
