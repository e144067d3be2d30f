"""The search for c, on held-out curves whose best value is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.fitting.learner import C_GRID, STEEP, Learner, Trial
from moodbag.nn import SVM, MaxEnt


class OnCurve(Learner):
    """Solves nothing: each c of the grid has the given figure."""

    def __init__(self, model, figures, square_norm=1.0):
        self.model, self.figures, self._square_norm = (
            model,
            dict(zip(C_GRID, figures, strict=True)),
            square_norm,
        )
        self.candidates, self.tried = C_GRID, []
        self.recipe = self.runner = type("Settings", (), {"metric": "accuracy", "timed_out": False})

    def _try(self, c, previous):
        self.tried.append(c)
        return Trial(c, [], np.empty(0))

    def _metric(self, trial):
        return self.figures[trial.c]

    _log_loss = _metric


PLACES = np.arange(len(C_GRID))
models = st.sampled_from([SVM, MaxEnt])


@given(models, st.floats(-1, 9), st.sampled_from([1, 30, 3000]))
def test_the_metrics_peak_is_found_from_any_start(model, peak, square_norm):
    figures = 0.8 - 0.005 * (PLACES - peak) ** 2
    learner = OnCurve(model(), figures, square_norm)
    assert learner.figures[learner.search_by_metric().c] == figures.max()
    assert len(set(learner.tried)) == len(learner.tried)


@given(models, st.floats(0, 8), st.floats(1, 4))
def test_the_lowest_log_loss_is_found_where_the_curve_bends_as_assumed(model, lowest, bend):
    losses = np.exp(1.01 * bend * STEEP / 2 * (PLACES - lowest) ** 2)
    learner = OnCurve(model(), losses)
    assert learner.figures[learner.search_by_log_loss().c] == pytest.approx(losses.min())


def test_a_flat_log_loss_takes_two_solves():
    learner = OnCurve(MaxEnt(), 1 + 0.015 * (PLACES - 4.6) ** 2)
    assert learner.search_by_log_loss().c == 3 and learner.tried == [1, 3]


def test_short_vectors_are_not_given_up_while_the_penalty_dominates():
    learner = OnCurve(SVM(), [0.5, 0.5, 0.5, 0.51, 0.5, 0.49, 0.6, 0.7, 0.6], square_norm=0.1)
    assert learner.search_by_metric().c == 30


def test_long_vectors_start_below_the_c_at_which_all_score_alike():
    learner = OnCurve(SVM(), [0.85, 0.83, 0.8, 0.801, 0.8, 0.801, 0.8, 0.8, 0.8], square_norm=1000)
    assert learner.search_by_metric().c == 0.01 and learner.tried == [0.01, 0.03]


def test_of_equal_scores_the_default_c_is_taken():
    assert OnCurve(SVM(), np.ones(len(C_GRID))).search_by_metric().c == 1
