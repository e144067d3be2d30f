"""Model files that earlier versions wrote must load, and score as they did. See scripts/build_fixtures.py."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

import moodbag
from moodbag import Classifier
from moodbag.storage import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
ONLY_IN_THE_CACHE = {"bags", "nested", "encoded"}


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("v*/*.safetensors")), ids=lambda path: path.stem)
def test_a_saved_model_scores_as_recorded(path, monkeypatch):
    monkeypatch.setenv("MOODBAG_ENCODER", str(path.parent / "encoder"))
    recorded, model = json.loads((path.parent / "scores.json").read_text()), Classifier.load(path)
    inputs, expected = (recorded["texts"], recorded["queries"]), recorded["models"][path.stem]
    assert model.classes_.tolist() == expected["classes"]
    np.testing.assert_allclose(model.decision_function(*inputs), expected["margins"], atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(*inputs), expected["probabilities"], atol=1e-4)
    assert model.explain(recorded["texts"][-1]).words


def test_the_current_format_has_a_fixture_with_each_part():
    saved, registered = set(), set()
    for path in FIXTURES.glob(f"v{FORMAT_VERSION}/*.safetensors"):
        with safe_open(path, "numpy") as file:
            saved.update(re.findall(r'"part": "(\w+)"', file.metadata()["moodbag"]))
    for source in Path(moodbag.__file__).parent.rglob("*.py"):
        registered.update(re.findall(r'^@register\("(\w+)"', source.read_text("utf-8"), re.MULTILINE))
    assert saved == registered - ONLY_IN_THE_CACHE


@pytest.mark.parametrize(("version", "tokens"), [(1, "don ` t i\u0307yi"), (2, "don't iyi")])
def test_a_saved_model_keeps_its_tokenising(version, tokens, tmp_path):
    Classifier.load(FIXTURES / f"v{version}/negate.safetensors").save(tmp_path / "again")
    text = Classifier.load(tmp_path / "again").predictor_.scorer.featurizer.text
    assert text.locate("Don`t İyi").lists() == [tokens.split()]
