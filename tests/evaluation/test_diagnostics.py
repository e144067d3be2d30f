import numpy as np
import polars as pl
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, multilabel_confusion_matrix

from moodbag.corpus.columns import corpus_from
from moodbag.corpus.corpus import Corpus
from moodbag.evaluation import diagnostics
from moodbag.evaluation.scored import Scored


def scored(truth, probabilities, exclusive=True):
    probabilities = np.asarray(probabilities, dtype=float)
    one_hot = np.eye(probabilities.shape[1], dtype=bool)
    truth = one_hot[truth] if exclusive else np.asarray(truth, dtype=bool)
    predicted = one_hot[probabilities.argmax(1)] if exclusive else probabilities > 0.5
    labels = tuple(f"c{index:02}" for index in range(len(one_hot)))
    corpus = Corpus(pl.Series(["text"] * len(truth)), labels, truth.astype(np.float32), "labels")
    return Scored(corpus, truth, predicted, probabilities, exclusive)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_confusion_and_calibration_equal_scikit_learn(random):
    truth, probabilities = random.integers(4, size=500), random.dirichlet([0.5] * 4, 500)
    answers, predicted = scored(truth, probabilities), probabilities.argmax(1)
    np.testing.assert_array_equal(diagnostics.confusion(answers).counts, confusion_matrix(truth, predicted))
    observed, stated = calibration_curve(truth == predicted, probabilities.max(1), n_bins=15)
    curve = diagnostics.calibration(answers)
    np.testing.assert_allclose([curve.stated, curve.observed], [stated, observed])


def test_presence_confusion_equals_scikit_learn(random):
    answers = scored(random.random((200, 3)) < 0.4, random.random((200, 3)), exclusive=False)
    tn, fp, fn, tp = multilabel_confusion_matrix(answers.truth, answers.predicted).reshape(3, 4).T
    np.testing.assert_array_equal(diagnostics.confusion(answers).counts.T, [tp, fn, fp, tn])


def test_calibration_error_and_coverage_on_a_worked_case():
    answers = scored([0, 0, 0, 1, 0], [[1, 0], [0.9, 0.1], [0.9, 0.1], [0.9, 0.1], [0.4, 0.6]])
    assert diagnostics.calibration(answers).error == pytest.approx((3 * (0.9 - 2 / 3) + 0.6) / 5)
    # Equally sure answers are kept or dropped together.
    np.testing.assert_allclose(diagnostics.coverage(answers), [[1, 0.9, 0.6], [0.2, 0.8, 1], [1, 0.75, 0.6]])
    assert diagnostics.surest_mistakes(answers, 5) == [(3, 0), (4, 1)]


def test_a_missed_label_is_a_mistake_too():
    answers = scored([[1, 1], [1, 0], [0, 0]], [[0.9, 0.05], [0.8, 0.1], [0.7, 0.1]], exclusive=False)
    assert diagnostics.surest_mistakes(answers, 5) == [(0, 1), (2, 0)]


def test_warnings_name_a_collapse_and_unpredicted_and_thin_classes():
    truth = [0] * 60 + [1] * 35 + [2] * 5
    collapse, never, thin = diagnostics.warnings(scored(truth, np.eye(3)[[0] * 97 + [1] * 3]))
    assert "collapsed" in collapse and "c00 for 97%" in collapse and "60%" in collapse
    assert never == "Never predicted: c02."
    assert thin.endswith("c02 (5).")


def test_a_good_model_on_skewed_classes_has_not_collapsed():
    truth = [0] * 950 + [1] * 50
    assert diagnostics.warnings(scored(truth, np.eye(2)[[0] * 960 + [1] * 40])) == []


def test_presence_collapses_label_by_label(random):
    truth = random.random((200, 3)) < [0.7, 0.5, 0.3]
    assert diagnostics.collapse(scored(truth, truth, exclusive=False)) is None
    predicted = truth.copy()
    predicted[1:, 0] = True  # the other labels, all right, must not hide it
    warning = diagnostics.collapse(scored(truth, predicted, exclusive=False))
    assert warning.endswith(f": c00 (predicted {predicted[:, 0].sum()}, true {truth[:, 0].sum()}).")
    predicted[:, 2] = False
    assert "c02 (predicted 0, true" in diagnostics.collapse(scored(truth, predicted, exclusive=False))


def test_many_labels_are_cut_to_the_commonest():
    truth = [*range(100), 99, 99]
    matrix = diagnostics.confusion(scored(truth, np.eye(100)[truth]))
    assert matrix.counts.shape == (30, 30) and matrix.rows[-1] == "c99" and matrix.counts[-1, -1] == 3


def test_expected_shares_are_held_against_the_shares_of_the_votes():
    corpus = corpus_from(["a", "b"], {"love": [6, 60], "sad": [4, 40]})[0]
    winners, stated = np.array([[True, False]] * 2), np.array([[0.6, 0.4]] * 2)
    errors = [
        diagnostics.calibration(Scored(corpus, winners, winners, stated, True, on)).error
        for on in (False, True)
    ]
    assert errors == pytest.approx([0.4, 0], abs=1e-6)
