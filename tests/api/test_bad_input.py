import re

import pytest

from moodbag import Classifier, MoodbagError

TEXTS, LABELS = ["good day", "bad day"], ["up", "down"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svn"}, "model=svn is not an option. Use one of: best,"),
        ({"features": "words"}, "features=words is not an option"),
        ({"task": "both"}, "task=both is not an option"),
        ({"metric": "auc"}, "metric=auc is not an option"),
        ({"c": 0}, "model.c=0 must be a number above zero"),
        ({"c": float("nan")}, "model.c=nan must be"),
        ({"c": [1, 2]}, "model.c=[1, 2] must be"),
        ({"seed": None}, "seed=None must be"),
        ({"calibrate": "no"}, "calibrate=no is not an option"),
        ({"class_weight": "auto"}, "Use balanced"),
        ({"class_weight": {"sideways": 2}}, "some of down, up"),
        ({"model": "maxent", "task": "presence"}, "does not fit task=presence"),
        ({"model": "sigmoid", "task": "max_label"}, "does not fit task=max_label"),
        ({"model": "keyword"}, "model.positive=LABEL"),
        ({"model": "two_stage"}, "model.neutral=LABEL"),
        ({"model": "mixture"}, "such as unigram_bigram"),
        ({"init": "nowhere"}, "There is no model at nowhere"),
        ({"init": Classifier()}, "init must be the path"),
        ({"overrides": ["model.c=1"]}, "overrides must be a dict"),
        ({"overrides": {"model": "nb"}}, "model='nb'"),
        ({"selection": "frequency"}, "give no features"),
    ],
)
def test_a_bad_parameter_is_named(options, message):
    with pytest.raises(MoodbagError, match=re.escape(message)):
        Classifier(**{"model": "svm", "features": "unigram"} | options).fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    ("names", "key", "value"),
    [
        ("svm unigram", "features.min_dff", 2),
        ("svm unigram", "features.min_df", 0),
        ("svm unigram", "features.tf", "log"),
        ("svm unigram", "features.idf", True),
        ("svm unigram", "+model.gamma", 1),
        ("svm unigram", "model.squared", "no"),
        ("svm unigram", "model.offsets", "no"),
        ("svm unigram", "+model.loss", "hinge"),
        ("svm unigram", "solver.tolerance", -1),
        ("svm unigram", "text.stem", "porter"),
        ("svm unigram", "trainer.accelerator", "tpu"),
        ("svm unigram", "features.blocks.words", "words"),
        ("svm unigram", "features.blocks.words._target_", "no.such.Block"),
        ("svm unigram", "features.blocks.words._target_", "math.pi"),
        ("svm unigram", "features.blocks.words._target_", None),
        ("svm ngram", "features.many_rows", "lots"),
        ("nb unigram", "model.alpha", 0),
        ("nbsvm unigram", "model.beta", 2),
        ("maxent unigram", "model.sigma", -1),
        ("two_stage unigram", "model.stage", "svm"),
        ("best rich", "features.blocks.characters.longest", 9),
        ("best rich", "features.blocks.characters.scale", 0),
        ("best rich", "+features.blocks.around_query.near", "far"),
        ("best best", "features.vectors", None),
    ],
)
def test_a_bad_override_is_named(names, key, value):
    with pytest.raises(MoodbagError, match=rf"{key.rpartition('.')[2]}|{value}"):
        Classifier(*names.split(), overrides={key: value}).fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ([], [], "no texts"),
        ("one text", "up", "texts is one str"),
        (TEXTS, ["up"], "2 texts but 1 labels"),
        (TEXTS, ["up", "up"], "at least two classes"),
        (TEXTS, ["up", None], "labels[1] is missing"),
        (TEXTS, [0.5, 0.7], "is not a class"),
        (TEXTS, {"a": [1, -1], "b": [0, 2]}, "-1 votes"),
        (["", " "], LABELS, "give no features"),
    ],
)
def test_bad_data_is_named(texts, labels, message):
    with pytest.raises(MoodbagError, match=re.escape(message)):
        Classifier().fit(texts, labels)


def test_bad_input_to_a_fitted_model(default_model):
    for call, message in [
        (lambda: default_model.predict("one text"), "Pass a list"),
        (lambda: default_model.predict(TEXTS, ["day"]), "2 texts but 1 queries"),
        (lambda: default_model.predict(["a" * 10_000_001]), "10 MB"),
        (lambda: default_model.explain(TEXTS), "one text"),
    ]:
        with pytest.raises(MoodbagError, match=message):
            call()


def fit_with(vectors):
    Classifier(features="best", overrides={"features.vectors": vectors}).fit(TEXTS, LABELS)


def test_an_unreachable_hub_points_to_the_ways_without_it(hub):
    with pytest.raises(MoodbagError, match=r"someone/model .*features\.vectors=DIR, or use features=rich"):
        fit_with("someone/model")
    assert hub == [("someone/model", "tokenizer.json")]


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_of_vectors_is_named(vectors, name):
    (vectors / name).write_text("{")
    with pytest.raises(MoodbagError, match=f"{name} is damaged"):
        fit_with(vectors)
    (vectors / name).unlink()
    with pytest.raises(MoodbagError, match=f"has no {name}"):
        fit_with(vectors)
