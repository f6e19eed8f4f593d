"""Cross-fitting: what a fold's surrogate may know."""

import numpy as np

from benchmarks.suite.development import peak
from mfsa import Inputs
from mfsa.estimators.auto.design import SHARED, Design
from mfsa.estimators.auto.folds import cross_fit, training_data
from mfsa.estimators.auto.plan import SURVEY_SHARE
from mfsa.estimators.quantities import standardised
from mfsa.surrogates.chaos.learning import learn


def test_the_first_and_last_folds_know_nothing_of_their_own_runs():
    problem, rows = peak(), 420
    design = Design(Inputs(problem.inputs), 0, None)
    points = design.points(SHARED, rows)
    y = standardised(problem.model(design.values(design.coordinates(SHARED, rows))))[0]

    def folds(y):
        survey = learn(training_data(points, y[: int(SURVEY_SHARE * rows)], None), design.axes)
        return cross_fit(points, y, None, survey)

    for k, fold in list(enumerate(folds(y)))[::5]:
        moved = y.copy()
        moved[fold.rows] *= 1.05
        again = folds(moved)
        np.testing.assert_array_equal(again[k].surrogate(points), fold.surrogate(points))
        assert not np.allclose(again[5 - k].residual, folds(y)[5 - k].residual)
