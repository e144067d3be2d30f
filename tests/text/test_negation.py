from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag import Classifier
from moodbag.paths import shipped
from moodbag.text.pipeline import TextPipeline

SIDES = ("negative", "positive")
STEPS = TextPipeline(negation_flip=True)
STEPS.fit(STEPS.tokenize(pl.Series([""])))


def flipped(texts):
    tokens = STEPS.refine(STEPS.tokenize(pl.Series(texts)))
    assert sorted(tokens.words) == sorted({word for words in tokens.lists() for word in words})
    return [" ".join(words) for words in tokens.lists()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("not good", "not NEGATED_good"),
        ("it wasnt very rude", "it very NEGATED_rude"),
        ("no problems great app", "NEGATED_problems great app"),
        ("neither good nor bad", "neither NEGATED_good NEGATED_bad"),
        ("hardly a success", "hardly a NEGATED_success"),
        ("don't think that the show is good", "don't think that the show is NEGATED_good"),
        ("don't think that the new show is good", None),
        ("no , great", None),
        ("not here \N{EM DASH} great food", None),
        ("not going ( great show though )", None),
        ("not-so-good", "not - so - NEGATED_good"),
        ("not red but lovely", None),
        ("not only good", None),
        ("can't wait for this great show", None),
    ],
)
def test_a_negator_flips_the_first_opinion_word_in_reach(text, expected):
    assert flipped([text]) == [expected or text]


@given(st.lists(st.lists(st.sampled_from(["not", "good", "bad", "a", ","])).map(" ".join), min_size=1))
def test_a_text_is_flipped_as_it_would_be_alone(texts):
    assert flipped(texts) == [flipped([text])[0] for text in texts]


@pytest.fixture(scope="module")
def model():
    sides = {side: shipped(f"polarity/{side}.txt").read_text("utf-8").split("\n")[:-1] for side in SIDES}
    labels = [side for side, texts in sides.items() for _ in texts]
    return Classifier().fit([text for texts in sides.values() for text in texts], labels)


def test_the_default_model_reads_templated_negations(model, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.negation import DEVELOPMENT, accuracies

    found = accuracies(model.predictor_, DEVELOPMENT)
    assert found["all negations"] >= 85 and min(found.values()) >= 70


def test_a_flipped_word_is_explained_as_its_opposite(model):
    text = "The plot is not terrible"
    explanation = model.explain(text, label="positive")
    *_, negator, word = explanation.words
    assert (negator.text, negator.share, word.text) == ("not", 0, "terrible") and word.share > 0
    assert {"positive word", "rated positive", "its letters"} <= set(word.features)
    assert explanation.score == pytest.approx(model.decision_function([text])[0], abs=1e-4)
