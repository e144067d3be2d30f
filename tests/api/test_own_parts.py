"""A user's package, with its own blocks and losses."""

import sys

import numpy as np
import pytest

from moodbag import Classifier, MoodbagError, parts

PACKAGE = """
from dataclasses import dataclass

import numpy as np
import polars as pl

from moodbag.features.blocks import DenseBlock, Hits
from moodbag.models.losses import Loss
from moodbag.parts import fitted, register


@register("own_length")
@dataclass
class Length(DenseBlock):
    mean_: float = fitted()
    width = 1

    def names(self):
        return pl.Series(["length"])

    def fit(self, tokens, seed):
        self.mean_ = tokens.lengths.mean()

    def values(self, tokens):
        return tokens.lengths[:, None] - self.mean_

    def hits(self, tokens):
        return Hits(None, np.zeros(len(tokens.ids), int))


class Unregistered(Length):
    pass


class Squares(Loss):
    def __call__(self, margins, targets):
        return (margins - (2 * targets - 1)) ** 2
"""
TEXTS, LABELS = [f"w{row} " * (1 + row % 2 * 4) for row in range(40)], ["short", "long"] * 20


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    forget()


def forget():
    sys.modules.pop("own_parts", None)
    parts._REGISTRY.pop("own_length", None)


def with_block(name, model="svm"):
    overrides = {"+features.blocks.length": {"_target_": f"own_parts.{name}"}}
    return Classifier(model, "unigram", c=1, overrides=overrides).fit(TEXTS, LABELS)


@pytest.mark.parametrize("name", ["svm", "best"])
def test_a_block_with_values_of_either_sign_trains_and_explains(name):
    model = with_block("Length", name)
    assert model.predict(["a", "a b c d e f"]).tolist() == ["short", "long"]
    for text in ("", "a", "a b c", "w1 a b c d"):  # no token to trace, a negative value, zero, a positive one
        assert model.explain(text, label="short").score == pytest.approx(
            model.decision_function([text])[0], abs=1e-5
        )


def test_a_saved_block_is_found_through_its_packages_entry_point(tmp_path):
    model = with_block("Length")
    model.save(tmp_path / "m")
    forget()
    with pytest.raises(MoodbagError, match=r'"own_length".*Install or import'):
        Classifier.load(tmp_path / "m")
    (info := tmp_path / "site" / "own_parts-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: own_parts\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[moodbag.parts]\nown_length = own_parts:Length\n")
    sys.path.append(str(info.parent))
    assert (Classifier.load(tmp_path / "m").predict_proba(TEXTS) == model.predict_proba(TEXTS)).all()


def test_an_unregistered_block_says_how_to_be_saved(tmp_path):
    with pytest.raises(MoodbagError, match=r"Unregistered cannot be saved.*register"):
        with_block("Unregistered").save(tmp_path / "m")


def test_a_loss_needs_only_its_formula_and_is_not_needed_to_load(tmp_path):
    overrides = {"+model.loss": {"_target_": "own_parts.Squares"}, "solver.tolerance": 1e-6}
    Classifier("svm", "unigram", c=2, calibrate=False, overrides=overrides).fit(TEXTS, LABELS).save(
        tmp_path / "m"
    )
    forget()
    x, y = np.column_stack([np.eye(40), np.ones(40)]), np.tile([1, -1], 20)
    ridge = np.linalg.solve(np.eye(41) + 4 * x.T @ x, 4 * x.T @ y)
    np.testing.assert_allclose(Classifier.load(tmp_path / "m").decision_function(TEXTS), x @ ridge, atol=1e-3)
    assert "own_parts" not in sys.modules
