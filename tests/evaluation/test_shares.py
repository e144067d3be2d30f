"""The corrected shares, against SciPy and by their coverage in simulated files."""

import numpy as np
import pytest
from scipy import stats

from moodbag.evaluation.shares import Tally, clopper_pearson, estimate, true_shares

ROWS, DRAWS = 3000, 1000


def draws(truth, probabilities, size):
    """Estimates from many samples of one file: each sample is a column, as a label would be."""
    random = np.random.default_rng(1)
    orders = np.column_stack([random.permutation(ROWS) for _ in range(DRAWS)])
    sample, sets = np.arange(size), np.zeros(ROWS, int)
    return true_shares(Tally.of_sample(sets, 1, probabilities[orders], sample, truth[orders[sample]]), False)


MODELS = {
    "good": lambda y, noise: 1 / (1 + np.exp(1.5 - 3 * y - noise)),
    "biased": lambda y, noise: 1 / (1 + np.exp(5 - 3 * y - noise)),
    "backwards": lambda y, noise: 1 / (1 + np.exp(3 * y + noise)),
    "useless": lambda y, noise: stats.norm.cdf(noise),
    "constant": lambda y, noise: np.full(ROWS, 0.1),
    "sure, and seldom wrong": lambda y, noise: (y & (noise < 1.5)).astype(float),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("share", "size"), [(0.3, 200), (0.1, 200), (0.4, 50), (0.3, 14)])
def test_the_interval_covers_the_true_share_whatever_the_model(model, share, size):
    random = np.random.default_rng(0)
    truth = random.random(ROWS) < share
    found = draws(truth, MODELS[model](truth, random.normal(size=ROWS)), size)
    assert ((found.low <= truth.mean()) & (truth.mean() <= found.high)).mean() >= 0.93
    assert found.share.mean() == pytest.approx(truth.mean(), abs=0.01)


def test_a_good_model_is_worth_labels_and_a_useless_one_costs_none():
    random = np.random.default_rng(0)
    truth, noise = random.random(ROWS) < 0.3, random.normal(size=ROWS)
    plain = np.ptp(stats.binomtest(60, 200).proportion_ci(method="wilson"))
    for model, least, most in [("good", 2, 4), ("useless", 1, 1.1)]:
        found = draws(truth, MODELS[model](truth, noise), 200)
        assert least < (plain / (found.high - found.low).mean()) ** 2 < most


def test_the_share_is_the_regression_line_at_the_mean_probability():
    random = np.random.default_rng(0)
    f, sample = random.random(ROWS), np.arange(100)
    y = random.random(100) < f[sample]
    found = estimate(Tally.of_sample(np.zeros(ROWS, int), 1, f[:, None], sample, y[:, None]))
    line = stats.linregress(f[sample] - f.mean(), y.astype(float))
    assert found.share[0, 0] == pytest.approx(line.intercept)
    assert (found.high - found.low)[0, 0] == pytest.approx(2 * 1.96 * line.intercept_stderr, rel=0.05)


@pytest.mark.parametrize("n", [1, 14, 39, 1_000_000])
def test_clopper_and_pearsons_interval(n):
    hits = np.unique(np.clip([0, 1, 7, 19, n - 19, n - 1, n], 0, n))
    expected = [stats.binomtest(int(k), n).proportion_ci() for k in hits]
    assert np.transpose(clopper_pearson(hits, np.full(len(hits), n))) == pytest.approx(
        np.array(expected), abs=1e-9
    )


def test_small_groups_get_the_exact_interval_and_unlabelled_ones_nothing():
    sets = np.repeat([0, 1, 2], 100)
    sample = np.r_[0:14, 100:140]
    y = np.r_[[True] * 3, [False] * 11, [True] * 20, [False] * 20]
    f = np.linspace(0, 1, 300)
    found = true_shares(Tally.of_sample(sets, 3, np.c_[f, 1 - f], sample, np.c_[y, ~y]), exclusive=True)
    assert [part[0, 0] for part in found] == pytest.approx([3 / 14, *stats.binomtest(3, 14).proportion_ci()])
    assert found.low[1, 0] != pytest.approx(stats.binomtest(20, 40).proportion_ci().low, abs=0.005)
    assert found.share[:2].sum(1) == pytest.approx(1)
    assert np.isnan(found)[:, 2].all()
