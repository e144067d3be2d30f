from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, hamming_loss, precision_recall_fscore_support

from moodbag.evaluation.metrics import FIGURES, best_constant, count, figures, per_label

shapes = given(rows=st.integers(1, 40), labels=st.integers(2, 7), seed=st.integers(0, 1000))


@shapes
def test_one_label_a_row_equals_scikit_learn(rows, labels, seed):
    truth, predicted = np.random.default_rng(seed).integers(labels, size=(2, rows))
    one_hot = np.eye(labels, dtype=bool)
    macro = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)[:3]
    expected = dict(zip(FIGURES, (accuracy_score(truth, predicted), *macro), strict=True))
    assert figures(one_hot[truth], one_hot[predicted], True) == pytest.approx(expected, abs=1e-12)


@shapes
def test_any_number_of_labels_equals_scikit_learn(rows, labels, seed):
    truth, predicted = np.random.default_rng(seed).random((2, rows, labels)) < 0.3
    macro = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)[:3]
    expected = dict(zip(FIGURES, (1 - hamming_loss(truth, predicted), *macro), strict=True))
    assert figures(truth, predicted, False) == pytest.approx(expected, abs=1e-12)
    rates = per_label(count(truth, predicted, False))
    each = precision_recall_fscore_support(truth, predicted, zero_division=0)[:3]
    np.testing.assert_allclose([rates["precision"], rates["recall"], rates["f1"]], each)


def test_a_single_presence_label_and_read_only_input():
    truth = np.array([[True], [True], [False], [False]])
    always = np.broadcast_to([True], truth.shape)
    assert figures(truth, always, False) == pytest.approx(
        {"accuracy": 0.5, "macro_precision": 0.5, "macro_recall": 1, "macro_f1": 2 / 3}
    )


@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_no_constant_answer_beats_the_best_constant(exclusive, seed):
    random = np.random.default_rng(seed)
    one_hot = np.eye(3, dtype=bool)
    truth = one_hot[random.integers(3, size=7)] if exclusive else random.random((7, 3)) < random.random(3)
    answers = one_hot if exclusive else np.array(list(product([False, True], repeat=3)))
    each = [figures(truth, np.tile(answer, (7, 1)), exclusive) for answer in answers]
    assert best_constant(truth, exclusive) == {name: max(f[name] for f in each) for name in each[0]}
