import numpy as np
import polars as pl
import pytest
from scipy import stats

from moodbag.evaluation.effects import Jackknife, effects_table, false_discovery_rates


def test_the_error_of_a_mean_is_that_of_its_units():
    values = np.random.default_rng(0).normal(size=200)
    units = np.arange(200).repeat(3)
    jackknife = Jackknife(units, samples=2000, seed=0)
    error = jackknife.standard_errors(np.average(values[units], weights=w) for w in jackknife.row_weights())
    assert error == pytest.approx(stats.sem(values), rel=0.05)


def test_q_values_equal_scipys():
    p_values = np.random.default_rng(0).random(100) ** 4
    np.testing.assert_allclose(false_discovery_rates(p_values), stats.false_discovery_control(p_values))


def test_a_table_worked_by_hand():
    terms = pl.DataFrame({"name": ["wide", "biased", "down", "up"], "kind": "word", "documents": 20})
    effects, errors, biases = np.array([[3, 2, -2, 1], [2, 0.5, 0.25, 0.25], [0, 1.5, 0, 0]])[:, :, None]
    table, t = effects_table(terms, ["sad"], effects, errors, biases, 30), stats.t.ppf(0.975, 30)
    assert table["term"].to_list() == ["down", "up", "wide", "biased"]
    np.testing.assert_allclose(table["bound"], [-2 + t / 4, 1 - t / 4, 0, 0], atol=1e-5)
    np.testing.assert_allclose(table.select("low", "high").row(3), [0.5 - t / 2, 2 + t / 2], atol=1e-5)
    expected = stats.false_discovery_control(2 * stats.t.sf([8, 4, 1.5, 1], 30))
    np.testing.assert_allclose(table["q"], expected, rtol=1e-3)
