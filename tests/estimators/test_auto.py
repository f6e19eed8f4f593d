"""The default estimator, against closed forms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import mfsa
from benchmarks.suite import development, posing
from mfsa import LowFidelity
from mfsa.estimators.auto.design import SHARED
from mfsa.estimators.auto.scatter import scattered_points

ISHIGAMI = mfsa.problems.ishigami()
JUMP = development.oblique_jump()
UNIT = stats.uniform()


def sobol(problem, budget, rng=1, model=None, **options):
    return mfsa.sobol(model or problem.model, problem.inputs, budget=budget, rng=rng, **options)


def table(result):
    """Value, low and high of the first-order, then the total indices."""
    intervals = np.vstack([result.first_interval, result.total_interval])
    return np.column_stack([np.r_[result.first, result.total], intervals])


def truth(problem):
    answers = problem.reference()
    return np.r_[answers.first, answers.total]


def assert_near(value, interval, exact):
    """Within twice the interval's reach, which is four standard errors or more."""
    reach = np.abs(np.asarray(interval) - np.asarray(value)[..., None]).max(axis=-1)
    assert np.all(np.abs(value - np.asarray(exact)) <= 2 * reach + 1e-12)


def assert_covers(studies, exact):
    """Coverage may fall short of 95% by three standard errors, pooled and for each estimate."""
    _, low, high = np.moveaxis(studies, -1, 0)
    covered = (low <= exact + 1e-14) & (exact - 1e-14 <= high)
    error = np.sqrt(0.95 * 0.05 / len(studies))
    assert covered.mean(axis=0).min() >= 0.95 - 3 * error
    assert covered.mean() >= 0.95 - 3 * max(covered.mean(axis=1).std(), 0.1) / len(studies) ** 0.5


def sawtooth():
    """A wave too fast for any shape, which a linear scrambling confuses with other inputs."""
    parts = [{0: lambda x: np.sin(70 * x)}, {1: lambda x: 2 * x, 2: np.exp}]
    return posing.sum_of_products([UNIT] * 3, parts)


def unlearnable():
    waves = [
        {i: lambda x, a=sign * a: np.exp(1j * a * x) for i, a in enumerate((40, 33, 27))}
        for sign in (1, -1)
    ]
    return posing.sum_of_products([UNIT] * 4, [*waves, {3: np.positive}])


@pytest.mark.parametrize(
    ("problem", "budget", "largest_error"),
    [
        (ISHIGAMI, 250, 1e-5),
        (development.g_function(), 500, 2e-3),
        (development.lognormal(), 300, 5e-3),
        (development.losses(), 700, 1e-2),
        (development.weak_pairs(), 700, 2e-3),
    ],
)
def test_smooth_kinked_long_tailed_and_discrete_models(problem, budget, largest_error):
    found = table(sobol(problem, budget))
    assert_near(found[:, 0], found[:, 1:], truth(problem))
    assert np.abs(found[:, 0] - truth(problem)).max() < largest_error


def test_the_eddy_model_beats_the_thesis_with_its_one_mode_model():
    eddy = mfsa.problems.eddy()
    studies = [table(sobol(eddy, 1024, rng, low=eddy.low["one-mode"])) for rng in range(3)]
    assert np.sqrt(np.mean((np.array(studies)[..., 0] - truth(eddy)) ** 2)) < 0.0028


@pytest.mark.parametrize(
    ("problem", "budget"), [(ISHIGAMI, 40), (JUMP, 200), (sawtooth(), 250), (unlearnable(), 200)]
)
def test_intervals_cover_where_the_surrogate_is_poor(problem, budget):
    assert_covers([table(sobol(problem, budget, rng)) for rng in range(60)], truth(problem))


def test_a_run_far_beyond_the_others_does_not_ruin_the_estimate():
    problem, farthest = development.weak_pairs(), []

    def model(x):
        farthest.append(np.abs(x).max())
        return problem.model(x)

    designs = (scattered_points(450, 12, seed, SHARED) for seed in range(2000))
    seed = next(seed for seed, v in enumerate(designs) if min(v.min(), 1 - v.max()) < 2e-6)
    found = table(sobol(problem, 700, seed, model))
    assert max(farthest) > 5.5
    assert np.abs(found[:, 0] - truth(problem)).max() < 0.05


def test_a_mean_covers_when_the_cheap_model_is_wrong_only_beside_a_jump():
    options = {"budget": 200, "low": JUMP.low}
    means = [mfsa.mean(JUMP.model, JUMP.inputs, rng=rng, **options) for rng in range(40)]
    assert_covers([[[m.value, *m.interval]] for m in means], JUMP.reference().mean)


def test_focused_runs_halve_the_error_of_mfmc_beside_a_jump_without_bias():
    means = [mfsa.mean(JUMP.model, JUMP.inputs, budget=400, low=JUMP.low, rng=s) for s in range(30)]
    assert sum("rough" in m.spending["expensive"].reason for m in means) > 20
    assert all(398 < m.cost <= 400 for m in means)
    errors = np.array([m.value for m in means]) - JUMP.reference().mean
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(len(errors))

    x, cheap = mfsa.Inputs(JUMP.inputs).sample(2**16, 0, "sobol"), JUMP.low["displaced"]
    known = LowFidelity(None, cheap.cost, np.corrcoef(JUMP.model(x), cheap.model(x))[0, 1])
    best = mfsa.allocate(400, [known], method="mfmc", variance=JUMP.reference().variance)
    squares = errors**2
    assert squares.mean() < best.mse / 2 + 2 * squares.std() / np.sqrt(len(errors))


def test_focused_runs_serve_several_outputs_in_their_own_units():
    def both(model):
        return lambda x: np.outer(model(x), [1, -50]) + np.array([0, 7])

    low = LowFidelity(both(JUMP.low["displaced"].model), 0.01)
    result = mfsa.mean(both(JUMP.model), JUMP.inputs, budget=400, low=low, rng=1)
    assert "rough" in result.spending["expensive"].reason
    assert_near(result.value[0], result.interval[0], JUMP.reference().mean)
    assert result.value[1] == pytest.approx(7 - 50 * result.value[0])


def test_a_mean_covers_when_no_run_meets_the_strip_that_the_cheap_model_gets_wrong():
    def step(edge):
        return lambda x: (x[:, 0] > edge) * (1 + x[:, 1]) + np.sin(3 * x[:, 2])

    inputs, low = dict.fromkeys("abc", UNIT), LowFidelity(step(0.38), 0.01)
    means = [mfsa.mean(step(0.37), inputs, budget=80, low=low, rng=rng) for rng in range(60)]
    assert_covers([[[m.value, *m.interval]] for m in means], 0.63 * 1.5 + (1 - np.cos(3)) / 3)


def test_the_mean_of_ishigami_beats_every_linear_estimator():
    options = {"budget": 400, "low": ISHIGAMI.low}
    means = [mfsa.mean(ISHIGAMI.model, ISHIGAMI.inputs, rng=rng, **options) for rng in range(4)]
    assert np.mean([(m.value - 2.5) ** 2 for m in means]) < 1.8e-4


def test_a_coarse_model_with_another_ranking_does_not_mislead():
    def fine(x):
        return x[:, 0] + 1.1 * x[:, 1] + (x[:, 2] > x[:, 3])

    def coarse(x):
        return 1.1 * x[:, 0] + x[:, 1] + (x[:, 2] > x[:, 3])

    inputs = dict.fromkeys("abcd", UNIT)
    result = mfsa.sobol(fine, inputs, budget=400, low=LowFidelity(coarse, 0.01), rng=1)
    assert result.spending["cheap 1"].reason.startswith("used")
    exact = np.array([1, 1.21, 1, 1]) / 12 / (2.21 / 12 + 1 / 4)
    assert_near(result.first, result.first_interval, exact)
    assert result.ranking("first").loc["b", "rank"] < result.ranking("first").loc["a", "rank"]


def test_cheap_models_are_used_or_dropped_in_any_order():
    low = {
        "useless": LowFidelity(lambda x: np.sin(1e4 * x[:, 0]), 0.001),
        "constant": LowFidelity(lambda x: np.full(len(x), 3.0), 0.001),
        "opposite": LowFidelity(lambda x: 5 - 2 * JUMP.model(x), 0.01),
        "dear": LowFidelity(JUMP.model, 0.9),
    }
    result = sobol(JUMP, 400, low=low)
    verdicts = {name: result.spending[name].reason.split()[0] for name in low}
    assert verdicts == {"useless": "left", "constant": "left", "opposite": "used:", "dear": "not"}
    assert result.spending["dear"].runs == 0
    found = table(result)
    assert_near(found[:, 0], found[:, 1:], truth(JUMP))
    assert (
        np.ptp(found[:, 1:], axis=1).mean() < np.ptp(table(sobol(JUMP, 400))[:, 1:], axis=1).mean()
    )
    np.testing.assert_array_equal(found, table(sobol(JUMP, 400, low=dict(reversed(low.items())))))


def test_two_cheap_models_that_each_know_a_part_are_combined():
    def parts(x):
        return 1.0 * (x[:, 0] > x[:, 1]), 1.0 * (x[:, 2] > x[:, 3])

    low = [LowFidelity(lambda x, k=k: parts(x)[k], 0.005) for k in range(2)]
    inputs = dict.fromkeys("abcd", UNIT)
    result = mfsa.mean(lambda x: sum(parts(x)), inputs, budget=400, low=low, rng=1)
    assert all(result.spending[name].reason.startswith("used") for name in ("cheap 1", "cheap 2"))
    assert_near(result.value, result.interval, 1.0)


def test_pairs_groups_and_several_outputs():
    def model(x):
        return np.column_stack([ISHIGAMI.model(x), x[:, 0] > x[:, 1]])

    groups = {"outer": ["x1", "x3"], "all": ["x1", "x2", "x3"]}
    result = sobol(ISHIGAMI, 900, model=model, second_order=True, groups=groups)
    answers = ISHIGAMI.reference()
    # For the indicator of x1 > x2, each input and their pair hold a third of the variance.
    pairs = [[0, answers.total[2], 0], [1 / 3, 0, 0]]
    upper = (slice(None), *np.triu_indices(3, 1))
    assert_near(result.second[upper], result.second_interval[upper], pairs)
    assert_near(result.first, result.first_interval, [answers.first, [1 / 3, 1 / 3, 0]])
    group = result.groups
    assert_near(group.first, group.first_interval, [[answers.total[0], 1], [1 / 3, 1]])
    assert_near(group.total, group.total_interval, [[answers.total[0], 1], [2 / 3, 1]])
    assert np.ptp(group.total_interval, axis=-1).max() < 0.2


def test_a_cheap_model_may_help_one_output_only():
    def model(x):
        return np.column_stack([JUMP.model(x), x[:, 0] + 2 * x[:, 1]])

    low = LowFidelity(lambda x: model(x) * [1, 0], 0.01)
    result = mfsa.mean(model, JUMP.inputs, budget=300, low=low, rng=1)
    assert_near(result.value, result.interval, [JUMP.reference().mean, 0])


def test_an_exact_fit_to_discrete_inputs_still_has_intervals_that_cover():
    inputs = {"coin": stats.bernoulli(0.5), "die": stats.randint(1, 7), "unused": stats.poisson(2)}
    result = mfsa.sobol(lambda x: x[:, 0] * x[:, 1], inputs, budget=200, rng=1)
    first = np.array([3.5**2 / 4, 35 / 48, 0]) / (91 / 12 - 1.75**2)
    assert_near(result.first, result.first_interval, first)
    assert np.ptp(result.first_interval, axis=1).min() > 0
    assert result.ranking()["above_zero"].to_dict() == {"coin": True, "die": True, "unused": False}
    assert "not distinguishable from 0: unused" in repr(result)


@pytest.mark.parametrize(
    "law", [stats.bernoulli(0.002), stats.rv_histogram(([1, 0, 3], [0, 1, 2, 3]), density=False)]
)
def test_a_rare_value_and_a_gap_in_an_input_are_seen(law):
    inputs = {"odd": law, "plain": UNIT}
    result = mfsa.sobol(lambda x: x.sum(axis=1), inputs, budget=100, rng=1)
    assert result.first[0] == pytest.approx(law.var() / (law.var() + 1 / 12), abs=1e-6)


@pytest.mark.parametrize("law", [stats.beta(2, 5), stats.truncnorm(-5, 5)])
def test_a_bounded_input_with_a_thin_tail_keeps_its_variance(law):
    def model(x):
        return x[:, 0] / law.std() + np.sqrt(12) * x[:, 1]

    inputs = {"thin": law, "plain": UNIT}
    studies = [table(mfsa.sobol(model, inputs, budget=100, rng=rng)) for rng in range(30)]
    assert_covers(studies, 0.5)
    assert np.sqrt(np.mean((np.array(studies)[..., 0] - 0.5) ** 2)) < 3e-5


@pytest.mark.parametrize("law", [stats.pareto(3), stats.geom(0.3)])
def test_intervals_allow_for_a_tail_beyond_the_grid(law):
    def model(x):
        return x[:, 0] / law.std() + np.sqrt(12) * x[:, 1]

    inputs = {"long": law, "plain": UNIT}
    assert_covers([table(mfsa.sobol(model, inputs, budget=200, rng=s)) for s in range(15)], 0.5)
    mean = mfsa.mean(model, inputs, budget=100, rng=1)
    assert_near(mean.value, mean.interval, law.mean() / law.std() + np.sqrt(3))


def test_one_input_and_a_hundred():
    alone = mfsa.sobol(lambda x: np.sin(x[:, 0]), {"x": stats.norm()}, budget=24, rng=1)
    np.testing.assert_allclose([alone.first, alone.total], 1)
    weights = 1 / np.arange(1, 101)
    inputs = dict.fromkeys(map(str, range(100)), UNIT)
    result = mfsa.sobol(lambda x: x @ weights, inputs, budget=816, rng=1)
    np.testing.assert_allclose(result.total, weights**2 / (weights @ weights), atol=1e-4)


def test_a_near_tie_is_reported_and_a_larger_budget_breaks_it():
    def model(x):
        return np.sign(x[:, 0] + 1.1 * x[:, 1])

    inputs = dict.fromkeys("ab", stats.norm())
    first_looks = [mfsa.sobol(model, inputs, budget=100, rng=rng).ranking() for rng in range(9)]
    tied = [ranking for ranking in first_looks if ranking["tied_with"].iloc[0]]
    assert len(tied) >= 7
    assert all(list(ranking["rank"]) == [1, 1] for ranking in tied)
    assert all(ranking["budget_to_separate"].iloc[0] > 100 for ranking in tied)
    settled = mfsa.sobol(model, inputs, budget=20_000, rng=1).ranking()
    assert settled["rank"].to_dict() == {"b": 1, "a": 2}


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sampled_from([-1e-120, -3.7, 1e-9, 1e150]), st.floats(-1e4, 1e4), st.integers(0, 99))
def test_results_do_not_depend_on_the_units_of_the_output(factor, shift, rng):
    def converted(x):
        return factor * (JUMP.model(x) + shift)

    expected = table(sobol(JUMP, 150, rng))
    np.testing.assert_allclose(table(sobol(JUMP, 150, rng, converted)), expected, atol=1e-7)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from([mfsa.mean, mfsa.sobol]),
    st.floats(48, 300),
    st.lists(st.floats(1e-4, 2), max_size=3),
    st.integers(0, 99),
)
def test_every_run_is_paid_for_within_the_budget(estimator, budget, costs, rng):
    paid = []

    def charged(cost):
        def model(x):
            assert np.isfinite(x).all()
            paid.append(cost * len(x))
            return JUMP.model(x) + (cost < 1) * cost * x[:, 0]

        return model

    low = [LowFidelity(charged(cost), cost) for cost in costs]
    result = estimator(charged(1), JUMP.inputs, budget=budget, low=low, rng=rng)
    assert result.cost == pytest.approx(sum(paid))
    assert budget - 2 < result.cost <= budget
    if estimator is mfsa.sobol:
        value, low, high = table(result).T
        assert np.all((low >= 0) & (low <= value) & (value <= high) & (high <= 1))
        assert np.all(result.first <= result.total)


def test_a_seed_of_zero_fixes_the_result():
    np.testing.assert_array_equal(table(sobol(JUMP, 100, 0)), table(sobol(JUMP, 100, 0)))
    assert not np.array_equal(table(sobol(JUMP, 100, 0)), table(sobol(JUMP, 100, 1)))


def test_a_higher_confidence_widens_the_intervals():
    narrow, wide = (table(sobol(JUMP, 200, confidence=level)) for level in (0.8, 0.99))
    assert np.all(np.ptp(narrow[:, 1:], axis=1) < np.ptp(wide[:, 1:], axis=1))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (lambda x: np.full(len(x), 192.53), {}, "constant 192.53"),
        (lambda x: np.full(len(x), 192.53), {"low": ISHIGAMI.low}, "constant 192.53"),
        (lambda x: np.where(x[:, 0] > 3, np.nan, x[:, 1]), {}, "NaN"),
        (ISHIGAMI.model, {"budget": 39}, "minimum for this study is 40"),
        (ISHIGAMI.model, {"budget": 1e8}, "above the limit"),
        (ISHIGAMI.model, {"groups": {"g": ["x9"]}}, "Group 'g'"),
    ],
)
def test_bad_input_is_named(model, options, message):
    with pytest.raises(ValueError, match=message):
        mfsa.sobol(model, ISHIGAMI.inputs, **{"budget": 400, "rng": 1} | options)
