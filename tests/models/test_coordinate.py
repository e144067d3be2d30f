"""What is particular to coordinate ascent. test_optimum.py holds its optimum against scikit-learn's."""

import numpy as np
import pytest

from moodbag import Classifier
from moodbag._native.threads import own_threads
from moodbag.fitting.learner import Learner
from moodbag.solvers import coordinate
from moodbag.solvers import settings as solvers

EXACT = {"solver.tolerance": 1e-6}


@pytest.fixture
def steps(monkeypatch):
    taken, iterate = [], coordinate.CoordinateAscent.iterate
    monkeypatch.setattr(
        coordinate.CoordinateAscent, "iterate", lambda *given: taken.append(1) or iterate(*given)
    )
    return taken


def votes(reviews):
    texts = reviews[0][:300]
    counts = np.random.default_rng(0).integers(1, 6, (300, 3))
    counts[:, 0] += 8 * reviews[1][:300]
    return texts, counts


@pytest.mark.parametrize(
    ("model", "features", "overrides"),
    [
        ("sigmoid", "ngram", {"+model.vote_shares": True, "task.min_share": 0.3}),
        ("svm", "ngram", {"+model.blocks": ["bigrams"]}),
        ("nbsvm", "unigram_bigram", {}),
        ("svm", "synset_lexicon", {"model.class_weight": "balanced"}),
        ("svm", "rich", {}),
        ("svm", "rich", {"model.squared": True, "+model.blocks": ["bigrams", "characters"]}),
        ("maxent", "rich", {"model.vote_shares": True, "+model.log_ratios": True}),
        ("maxent", "unigram_bigram", {}),
    ],
)
def test_soft_targets_scales_and_left_out_blocks_give_the_other_solvers_optimum(
    reviews, monkeypatch, steps, model, features, overrides
):
    texts, counts = votes(reviews)
    estimator = Classifier(model, features, c=0.5, calibrate=False, overrides=EXACT | overrides)
    found, taken = estimator.fit(texts, counts).decision_function(texts), len(steps)
    monkeypatch.setattr(solvers, "suits", lambda *_: False)
    np.testing.assert_allclose(found, estimator.fit(texts, counts).decision_function(texts), atol=0.01)
    assert 0 < taken == len(steps)


def test_any_number_of_threads_gives_the_same_bits(reviews, steps):
    def weights(count):
        with own_threads(count):
            return Classifier("svm", "ngram", c=1).fit(*votes(reviews)).predictor_.scorer.weights

    assert (weights(1) == weights(3)).all() and steps


@pytest.mark.parametrize("model", ["svm", "maxent"])
def test_a_path_over_c_may_change_its_solver_on_the_way(reviews, monkeypatch, steps, model):
    """Each solve starts from the last one's duals."""
    texts, y = reviews[0][:300], reviews[1][:300]
    overrides = {"solver.tolerance": 1e-6, "solver.held_out_tolerance": 1e-6}
    margins, solve = {}, Learner._try

    def noted(learner, c, previous):
        margins.setdefault(c, []).append((trial := solve(learner, c, previous)).margins)
        return trial

    monkeypatch.setattr(Learner, "_try", noted)
    Classifier(model, "ngram", overrides=overrides).fit(texts, y)
    turns = iter([True, False, False, True] * 100)
    monkeypatch.setattr(solvers, "suits", lambda *_: next(turns))
    assert Classifier(model, "ngram", overrides=overrides).fit(texts, y).notes_ == []
    shared = [c for c, found in margins.items() if len(found) == 2]
    assert len(shared) >= 2
    for c in shared:
        np.testing.assert_allclose(*margins[c], atol=0.03 * c**0.5)  # as much as the gaps allow


def test_a_solve_that_diverges_is_finished_by_another_solver(reviews, monkeypatch, steps):
    """Too much damping does to a few hundred rows what a large c does to many thousands."""
    texts, y = reviews[0][:400], reviews[1][:400]
    estimator = Classifier("svm", "unigram", c=3, calibrate=False, overrides={"solver.tolerance": 1e-4})
    expected = estimator.fit(texts, y).decision_function(texts)
    monkeypatch.setattr(coordinate.CoordinateAscent, "_damping", lambda *_: np.full(1, 1e3, np.float32))
    monkeypatch.setattr(coordinate, "rebalancing", lambda *_: 1)
    steps.clear()
    np.testing.assert_allclose(estimator.fit(texts, y).decision_function(texts), expected, atol=0.05)
    assert coordinate.FIRST_STEPS < len(steps) < 100 and estimator.notes_ == []


def test_a_few_heavy_rows_that_contradict_each_other_do_not_stall_the_fit(reviews, steps):
    texts, y = reviews[0][:2000], reviews[1][:2000]
    weights = np.r_[1e4, 1e4, np.ones(1998), 1e4, 1e4]
    model = Classifier("svm", "ngram", c=1, calibrate=False, overrides={"model.squared": True})
    assert model.fit(texts + texts[:2], np.r_[y, 1 - y[:2]], weights).notes_ == []
    assert 0 < len(steps) < 100


def test_a_long_solve_proves_its_gap_from_the_duals_and_not_from_a_running_sum(reviews, monkeypatch):
    texts, y = reviews[0][:300], reviews[1][:300]
    estimator = Classifier("svm", "ngram", c=3, calibrate=False, overrides=EXACT)
    expected, iterate = estimator.fit(texts, y).decision_function(texts), coordinate.CoordinateAscent.iterate

    def drifting(self):
        self.ascents[0].group.image[:50] += 0.5 * (self.steps == coordinate.FIRST_STEPS)
        return iterate(self)

    monkeypatch.setattr(coordinate.CoordinateAscent, "iterate", drifting)
    np.testing.assert_allclose(estimator.fit(texts, y).decision_function(texts), expected, atol=0.01)
