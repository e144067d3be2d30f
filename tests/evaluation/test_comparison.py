import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from benchmarks import comparisons
from moodbag.evaluation.answers import Answers, identities
from moodbag.evaluation.comparison import OVER_SEEDS, RESAMPLED, Contrast, Standing, contrast, corrected
from moodbag.evaluation.metrics import figures
from moodbag.evaluation.significance import holm, student_bound, student_p

ONE_HOT = np.eye(2, dtype=bool)


def answers(right, folds=None, rows=None):
    rows = np.arange(len(right)) if rows is None else rows
    return Answers(rows, ONE_HOT[rows % 2], ONE_HOT[(rows + ~right) % 2], True, folds)


@given(st.floats(0, 12), st.floats(1, 1000))
def test_students_distribution_equals_scipys(t, freedom):
    assert student_p(t, freedom) == pytest.approx(2 * stats.t.sf(t, freedom), rel=1e-3)
    assert student_bound(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-3)


def test_holm_on_worked_cases():
    assert holm([0.01, 0.04, 0.03, 0.005], 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7], 2) == [1, 1]
    tests = [Contrast(0, 0, "", p) for p in (0.02, 0.001, 0.01)]
    assert [one.p for one in corrected(tests, chosen=False)] == pytest.approx([0.02, 0.003, 0.02])
    assert [one.p for one in corrected(tests, chosen=True)] == pytest.approx([0.08, 0.006, 0.05])  # six pairs


def test_repeated_folds_get_nadeau_and_bengios_formula():
    random = np.random.default_rng(0)
    folds = [random.permutation(500) % 5 for _ in range(3)]
    ours, theirs = random.random((3, 500)) < 0.8, random.random((3, 500)) < 0.75
    differences = [
        a[fold == k].mean() - b[fold == k].mean()
        for a, b, fold in zip(ours, theirs, folds, strict=True)
        for k in range(5)
    ]
    t = np.mean(differences) / np.sqrt((1 / 15 + 100 / 400) * np.var(differences, ddof=1))
    found = contrast(list(map(answers, ours, folds)), list(map(answers, theirs, folds)), "accuracy")
    assert (found.test, found.difference) == (RESAMPLED, pytest.approx(np.mean(differences)))
    assert found.p == pytest.approx(2 * stats.t.sf(t, 14))


def test_random_test_sets_get_it_too():
    random = np.random.default_rng(0)
    rows = [np.sort(random.permutation(2000)[:400]) for _ in range(10)]
    ours, theirs = random.random((10, 400)) < 0.8, random.random((10, 400)) < 0.76
    differences = ours.mean(1) - theirs.mean(1)
    t = differences.mean() / np.sqrt((1 / 10 + 400 / 1600) * differences.var(ddof=1))
    found = contrast(
        *([answers(r, rows=at) for r, at in zip(s, rows, strict=True)] for s in (ours, theirs)), "accuracy"
    )
    assert stats.t.isf(found.p / 2, 9) == pytest.approx(t, rel=0.03)  # the share of test rows is estimated


def test_seeds_that_change_nothing_add_no_evidence():
    ours, theirs = np.arange(300) >= 8, (np.arange(300) < 8) | (np.arange(300) >= 26)
    found = contrast([answers(ours)] * 5, [answers(theirs)] * 5, "accuracy")
    assert found.test == OVER_SEEDS and found.p == pytest.approx(stats.binomtest(18, 26).pvalue, abs=0.005)
    assert contrast([answers(ours)] * 5, [answers(ours)] * 5, "accuracy").p == 1
    low, high = Standing("", [answers(theirs)] * 5).intervals["accuracy"]
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(0.94 * 0.06 / 300), rel=0.01)


def test_one_lucky_seed_is_no_difference():
    usual, lucky = answers(np.arange(5000) >= 1000), answers(np.arange(5000) >= 400)
    assert contrast([usual, usual, lucky], [usual] * 3, "accuracy").p > 0.3


def test_a_plain_gap_outlasts_a_large_correction():
    assert contrast([answers(np.arange(900) >= 50)], [answers(np.arange(900) >= 150)], "accuracy").p < 1e-9


@given(st.integers(0, 1000), st.booleans())
def test_figures_and_their_variance_equal_the_references(seed, exclusive):
    random = np.random.default_rng(seed)
    draws = random.random((2, 30, 3))
    truth, predicted = draws == draws.max(2, keepdims=True) if exclusive else draws > 0.5
    found = Answers(np.arange(30), truth, predicted, exclusive)
    assert found.figures == pytest.approx(figures(truth, predicted, exclusive))
    if seed % 10 == 0:
        without = np.array(
            [f1_score(np.delete(truth, i, 0), np.delete(predicted, i, 0), average="macro") for i in range(30)]
        )
        assert found.contributions("macro_f1") == pytest.approx(without.mean() - without)


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from([None, "q"]), st.integers(0, 1)), min_size=1),
    st.randoms(),
)
def test_rows_are_known_in_any_order(rows, random):
    def known(rows):
        texts, queries, labels = zip(*rows, strict=True)
        found = identities(pl.Series(texts), pl.Series(queries, dtype=pl.String), ONE_HOT[list(labels)])
        return dict(zip(found.tolist(), rows, strict=True))

    assert len(known(rows)) == len(rows) and known(rows) == known(random.sample(rows, len(rows)))


@pytest.mark.parametrize(
    "design",
    [comparisons.Design("cv", 3), comparisons.Design("split", 3), comparisons.Design("file", 3)],
    ids=str,
)
def test_equal_learners_are_seldom_told_apart_and_unequal_ones_are(design):
    assert max(comparisons.false_reports(design, comparisons.unstable, "accuracy", 50)) <= 0.06
    assert comparisons.power(design, 0.2, 5)[2] >= 0.8
