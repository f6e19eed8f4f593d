"""The benchmark's reference answers, against pick-freeze estimates."""

import numpy as np
import pytest

from benchmarks.suite.development import DEVELOPMENT
from benchmarks.suite.held_out import HELD_OUT
from mfsa import Inputs

PROBLEMS = DEVELOPMENT | HELD_OUT
ROWS = 40_000


@pytest.mark.parametrize("name", PROBLEMS)
def test_reference_answers_agree_with_plain_sampling(name):
    problem = PROBLEMS[name]()
    answers, inputs = problem.reference(), Inputs(problem.inputs)
    a, b = np.split(inputs.sample(2 * ROWS, rng=0), 2)

    def scaled(x):
        return (problem.model(x) - answers.mean) / np.sqrt(answers.variance)

    at_a, at_b = scaled(a), scaled(b)
    mixed = np.array([scaled(np.where(own, a, b)) for own in np.eye(len(inputs), dtype=bool)])
    terms = np.vstack([at_a, at_a**2, at_a * (mixed - at_b), (mixed - at_b) ** 2 / 2])
    errors = terms.mean(axis=1) - np.r_[0, 1, answers.first, answers.total]
    assert np.all(np.abs(errors) <= 4.5 * terms.std(axis=1) / np.sqrt(ROWS) + 1e-12)
