from math import log, log2

import numpy as np
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import mutual_info_score

from moodbag.features.bags import Bags
from moodbag.features.selection import ChiSquared, MutualInformation


def test_a_worked_case():
    """The feature is in 3 of the class's 4 rows and in 1 of the other 6."""
    counts = Bags.dense(np.array([[5, 1, 1, 0, 2, 0, 0, 0, 0, 0]]).T)
    targets = (np.arange(10) < 4)[:, None]
    assert ChiSquared().scores(counts, targets) == pytest.approx(
        [10 * (3 * 5 - 1 * 1) ** 2 / (4 * 6 * 4 * 6)]
    )
    cells = [(4, 6, 6), (2, 6, 8), (2, 8, 6), (6, 8, 8)]  # each with one added, then its two margins
    information = sum(n / 14 * log2(14 * n / (row * column)) for n, row, column in cells)
    assert MutualInformation().scores(counts, targets) == pytest.approx([information])


@pytest.mark.parametrize(
    ("rule", "reference"),
    [
        (ChiSquared, lambda table: chi2_contingency(table, correction=False).statistic),
        (MutualInformation, lambda table: mutual_info_score(None, None, contingency=table + 1) / log(2)),
    ],
)
def test_scores_equal_independent_implementations(rule, reference):
    random = np.random.default_rng(0)
    counts, targets = random.poisson(0.5, (80, 12)), random.integers(3, size=(80, 1)) == np.arange(3)
    expected = [
        max(reference(np.bincount(2 * has + inside, minlength=4).reshape(2, 2)) for inside in targets.T)
        for has in counts.T > 0
    ]
    assert rule().scores(Bags.dense(counts), targets) == pytest.approx(expected)
    assert set(rule(k=4).choose(Bags.dense(counts), targets).nonzero()[0]) == set(np.argsort(expected)[-4:])


TEXTS, LABELS = ["good a a", "good a b", "good b", "bad a", "bad b b", "bad b a"], [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("rule", ["mi", "chi2"])
def test_the_top_k_stay_across_blocks(features, rule):
    kept = features("unigram_bigram", TEXTS, {"selection.k": 4}, LABELS, rule)
    assert kept.names == ["good", "bad", "good a", "bad b"]
    assert kept.of("good a bad a") == {"good": 1, "bad": 1, "good a": 1}


def test_frequency_counts_occurrences_within_a_class(features):
    texts, labels = ["a a a b b", "b b c c", "c"], [0, 1, 1]
    assert features("unigram", texts, {"selection.threshold": 2}, labels, "frequency").names == ["a", "c"]


def test_a_feature_of_every_row_has_no_chi_squared():
    assert ChiSquared().scores(Bags.dense(np.ones((4, 1))), np.eye(2, dtype=bool)[[0, 0, 1, 1]]) == [0]
