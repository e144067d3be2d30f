from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag import Classifier, MoodbagError, presets
from moodbag.paths import shipped
from moodbag.scoring.explanation import Explanation, Word

TEXT = (
    "<b>Not</b> a LOVELY film :( @ann’s grieveing, awful awful day&amp;night… www.a.b 😭 wonderfulll Big Road"
)
POLAR = ("negative", "positive")


def assert_adds_up(model, text, query=None):
    margins = model.decision_function([text], [query])[0]
    for label, margin in zip(model.classes_, margins if margins.ndim else [-margins, margins], strict=True):
        explanation = model.explain(text, query, label)
        assert explanation.score == pytest.approx(margin, abs=1e-4)
        assert explanation.bias + sum(word.share for word in explanation.words) == explanation.score
        assert all(text[word.start : word.end] == word.text for word in explanation.words)


@pytest.mark.parametrize("features", presets.options("features"))
def test_every_feature_set_adds_up(posts, vectors, encoder, features):
    overrides = {"best": {"features.vectors": vectors}, "contextual": {"features.encoder": encoder}}.get(
        features
    )
    if "lda" in features:
        overrides = {"features.topics": 3, "features.iterations": 10}
    texts, labels = posts(30)
    model = Classifier("maxent", features, c=1, calibrate=False, overrides=overrides)
    model.fit([TEXT, *texts], ["negative", *labels], queries=["big road"] * 31)
    assert_adds_up(model, TEXT, "big road")
    assert_adds_up(model, "")


@pytest.mark.parametrize("moods", [POLAR, (*POLAR, "neutral")])
@pytest.mark.parametrize("name", sorted(set(presets.options("model")) - {"two_stage"}))
def test_every_model_adds_up_and_scores_an_empty_text_as_its_bias(posts, name, moods):
    model = Classifier(name, "ngram", c=1, calibrate=False).fit(*posts(25, moods))
    assert_adds_up(model, TEXT)
    assert_adds_up(model, "")
    empty = model.explain("")
    assert (empty.words, empty.score, empty.bias) == (
        [],
        empty.bias,
        model.explain(TEXT, label=empty.label).bias,
    )


def test_two_stages_explain_the_lead_in_the_stage_that_decides(posts):
    model = Classifier("two_stage", "ngram", c=1, calibrate=False).fit(*posts())
    negative, neutral, positive = model.decision_function([TEXT])[0]
    scores = [model.explain(TEXT, label=label).score for label in model.classes_]
    expected = [negative - positive, neutral - max(negative, positive), positive - negative]
    assert scores == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.sampled_from([*TEXT.split(), " ", "\n", "İ", "ﬁ", "❤️", "\x00"])).map("".join))
def test_any_text_adds_up(default_model, text):
    assert_adds_up(default_model, text, "road")


def test_a_word_is_traced_through_spelling_synset_and_lexicon(posts):
    model = Classifier("svm", "synset_lexicon", c=10, calibrate=False).fit(*posts(noise=0))
    explanation = model.explain("<i>The</i> Grievinng")
    the, word = explanation.words
    assert (the.text, the.start, the.share, the.features) == ("The", 3, 0, [])
    assert (word.text, word.start, explanation.label) == ("Grievinng", 11, "negative")
    assert {"grieve.v.01", "gi:Negativ"} <= set(word.features)
    assert str(explanation).startswith("Grievinng → ") and f"{word.share:+.2f} negative" in str(explanation)


def test_each_word_gets_its_own_weight_and_half_of_its_bigrams(posts):
    model = Classifier("nb", "unigram_bigram", calibrate=False).fit(["a b", "b c", "c"], ["x", "y", "z"])
    table = model.predictor_.scorer
    weight = dict(zip(table.names, table.weights[:, 0], strict=False))
    half, b = weight["a b"] / 2, weight["b"] / 2
    shares = [word.share for word in model.explain("a b new b", label="x").words]
    np.testing.assert_allclose(shares, [weight["a"] + half, b + half, 0, b], atol=1e-6)


def test_a_query_of_several_words_is_one_word(default_model):
    words = default_model.explain("I love New  York!", "new york").words
    assert [word.text for word in words] == ["I", "love", "New  York", "!"]


def test_the_label_is_given_as_in_fit():
    model = Classifier("nb", "unigram").fit(["a", "b"], [1.0, 2.0])
    assert model.explain("a", label=1).score == model.explain("a").score > 0
    with pytest.raises(MoodbagError, match="label=3 is not an option"):
        model.explain("a", label=3)


def test_half_an_emoji_and_a_missing_query_are_explained(default_model):
    assert_adds_up(default_model, "great", "\ud83d")
    assert_adds_up(default_model, "great", float("nan"))
    assert default_model.explain("great \ud83d").label == "positive"


def test_top_features_are_the_words_of_each_class(posts):
    model = Classifier("maxent", "unigram", c=1, calibrate=False).fit(*posts(noise=0))
    top = [feature for feature in model.predictor_.top_features(4) if feature.label == "positive"]
    assert {feature.name for feature in top} == {"happy", "great", "wonderful", "lovely"}
    assert all(f.documents == sum(f.name in text for text in posts(noise=0)[0]) for f in top)


@pytest.mark.parametrize("features", ["rich", "unigram_bigram", "bow"])
@pytest.mark.parametrize("classes", [2, 3])
def test_top_features_are_ranked_by_the_effect_that_explain_gives(features, classes):
    files = ["polarity/negative.txt", "polarity/positive.txt", "subjectivity/objective.txt"][:classes]
    texts = [text for file in files for text in shipped(file).read_text("utf-8").split("\n")[:300]]
    labels = np.arange(classes).repeat(300)
    model = Classifier("maxent", features, c=3, calibrate=False).fit(texts, labels)
    top = [f for f in model.predictor_.top_features(10) if f.label == "1"]
    assert len(top) == 10 and [f.effect for f in top] == sorted((f.effect for f in top), reverse=True)

    def effect(text):
        return sum(word.share for word in model.explain(text, label=1).words)

    for feature in top:
        if "NOT_" not in feature.name and "NEGATED_" not in feature.name:
            assert feature.effect == pytest.approx(effect(feature.name), abs=1e-4)
    words = Counter(word for text in texts for word in set(text.split()) if word.isalpha())
    strongest = max((word for word, count in words.items() if count >= 12), key=effect)
    assert effect(strongest) <= top[-1].effect or strongest in [f.name for f in top]
    pairs = [word for f in top if " " in f.name for word in f.name.split()]
    assert len(set(pairs)) == len(pairs)


def test_the_printed_form_is_short_and_tells_punctuation_from_its_own():
    words = [
        Word("grieving", 0, 8, 0.42, ["grieve.v.01", "gi:Negativ", "gi:Pain", "gi:EMOT", "gi:SV"]),
        Word(",", 8, 9, -0.001, [",", "grieving ,"]),
        Word("unknown", 10, 17, 0.0, []),
    ]
    assert str(Explanation("grieving, unknown", "sad", 0.519, 0.1, words)).splitlines() == [
        "grieving → grieve.v.01, gi:Negativ, gi:Pain (2 more): +0.42 sad",
        '"," → ",", "grieving ,": +0.00 sad',
        "bias: +0.10",
        "score: +0.52 sad",
    ]


def test_tiny_shares_are_printed_with_more_decimals():
    tiny = Explanation("बुरा", "sad", 0.5012, 0.5, [Word("बुरा", 0, 4, 0.0012, ["बुरा"])])
    assert str(tiny) == "बुरा → बुरा: +0.0012 sad\nbias: +0.5000\nscore: +0.5012 sad"


def test_top_features_take_a_label_as_fit_did(posts):
    texts, labels = posts(noise=0)
    model = Classifier("maxent", "stem", c=1, calibrate=False).fit(
        texts, [int(each == "positive") for each in labels]
    )
    assert {name for name, *_ in model.top_features(1, 4)} == {"happi", "great", "wonder", "love"}
    assert model.top_features(0, 0) == []
    for label, n in [("positive", 3), (1, -1), (1, "3")]:
        with pytest.raises(MoodbagError):
            model.top_features(label, n)


def test_a_notebook_shows_users_text_as_text(posts):
    texts, labels = posts(noise=0)
    model, text = Classifier("nb", "unigram"), 'great <img src=x onerror="y()"> &amp;\n$5 <3 awful 😀'
    assert "Not fitted" in model._repr_html_()
    model.fit([each.replace("great", "<") for each in texts], [f"<i>{label}" for label in labels])
    pages = [ElementTree.fromstring(each._repr_html_()) for each in (model, model.explain(text))]
    assert {part.tag for page in pages for part in page.iter()} == {"div", "span", "b", "bdi"}
    assert {"<i>positive", "<", "lovely"} <= set(pages[0].itertext())
    assert "".join(pages[1][0].itertext()) == text
