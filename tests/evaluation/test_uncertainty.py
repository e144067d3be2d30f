import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from moodbag.evaluation.uncertainty import intervals, paired_p


def noisy(truth, labels, share, random):
    return np.where(random.random(len(truth)) < share, random.integers(labels, size=len(truth)), truth)


def macro_f1(truth, predicted):
    return np.mean(2 * (truth & predicted).sum(0) / (truth.sum(0) + predicted.sum(0)))


def test_accuracy_interval_is_the_binomial_one():
    truth = np.arange(1000) % 2
    predicted = np.where(np.arange(1000) < 800, truth, 1 - truth)
    one_hot = np.eye(2, dtype=bool)
    expected = np.array(stats.binom.interval(0.95, 1000, 0.8)) / 1000
    assert intervals(one_hot[truth], one_hot[predicted], True)["accuracy"] == pytest.approx(
        expected, abs=0.003
    )


@pytest.mark.parametrize("labels", [3, 28])
def test_presence_interval_equals_a_bootstrap_over_rows(labels):
    random = np.random.default_rng(1)
    truth = random.random((300, labels)) < 0.3
    predicted = truth ^ (random.random(truth.shape) < 0.2)
    assert macro_f1(truth, predicted) == pytest.approx(f1_score(truth, predicted, average="macro"))
    samples = [macro_f1(truth[rows], predicted[rows]) for rows in random.integers(300, size=(2000, 300))]
    expected = np.quantile(samples, [0.025, 0.975])
    assert intervals(truth, predicted, False)["macro_f1"] == pytest.approx(expected, abs=0.005)


@given(seed=st.integers(0, 1000), rows=st.integers(5, 400), labels=st.integers(2, 5))
def test_paired_test_of_accuracy_is_mcnemars(seed, rows, labels):
    random = np.random.default_rng(seed)
    truth = random.integers(labels, size=rows)
    first, second = noisy(truth, labels, 0.3, random), noisy(truth, labels, 0.4, random)
    wins, losses = ((first == truth) & (second != truth)).sum(), ((first != truth) & (second == truth)).sum()
    expected = stats.binomtest(wins, wins + losses).pvalue if wins + losses else 1
    answers = np.eye(labels, dtype=bool)[[truth, first, second]]
    assert paired_p(*answers, True, "accuracy") == pytest.approx(expected, abs=0.04)


def test_paired_test_of_macro_f1_equals_swapping_rows():
    random = np.random.default_rng(2)
    truth = random.random((120, 4)) < 0.4
    first, second = (truth ^ (random.random(truth.shape) < share) for share in (0.2, 0.24))
    observed = abs(macro_f1(truth, first) - macro_f1(truth, second))
    differences = [
        abs(macro_f1(truth, np.where(swap, second, first)) - macro_f1(truth, np.where(swap, first, second)))
        for swap in random.random((2000, 120, 1)) < 0.5
    ]
    expected = np.mean(np.array(differences) >= observed)
    assert paired_p(truth, first, second, False, "macro_f1") == pytest.approx(expected, abs=0.04)
    assert paired_p(truth, first, first, False, "macro_f1") == 1
