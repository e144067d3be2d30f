import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from moodbag import Classifier

LABELS = ["calm", "glad", "sad"]
FILES = {"effects.csv", "effects.svg"}


def invented(count, seed):
    return ["".join(word) for word in np.random.default_rng(seed).choice(list("bcdfgjkmpqvwxz"), (count, 7))]


NOISE, PLANTED = invented(150, 0), invented(6, 1)
TRUTH = dict(zip(PLANTED, [(label, sign) for sign in (1, -1) for label in LABELS], strict=True))


def planted(rows=2000, seed=0):
    """Each planted word moves one label's log odds by 2, up or down. The classes are unequal."""
    random = np.random.default_rng(seed)
    has = random.random((rows, 6)) < 0.12
    odds = np.exp(np.array([0.8, 0, -0.8]) + 2 * (has[:, :3] * 1 - has[:, 3:]))
    shares = odds / odds.sum(1, keepdims=True)
    texts = [" ".join(random.permutation([*random.choice(NOISE, 8), *np.array(PLANTED)[row]])) for row in has]
    votes = dict(zip(LABELS, random.multinomial(12, shares).T, strict=True))
    return pl.DataFrame(
        {"text": texts, "label": np.array(LABELS)[random.multinomial(1, shares).argmax(1)], **votes}
    )


def effects_of(shell, *arguments, out="run", refits=20):
    shell.train(f"effects={refits}", "logger=none", f"out={out}", *arguments)
    return pl.read_csv(f"{out}/effects.csv")


@pytest.mark.parametrize(
    "recipe",
    [
        "model=best features=rich",
        "model=best features=rich data.votes=[calm,glad,sad] task=presence task.min_share=0.3",
        "model=svm features=ngram model.c=0.3",
        "model=maxent features=synset_lexicon model.c=1",
        "model=nbsvm features=unigram model.c=0.3",  # whose log-count ratios must vary with the rows
        "model=nb features=rich",  # whose smoothing favours the largest class for every word
    ],
)
def test_planted_signs_are_found_and_noise_is_not(shell, recipe):
    planted().write_csv("posts.csv")
    effects = effects_of(shell, *recipe.split())
    for word, (label, sign) in TRUTH.items():
        row = effects.filter(term=word, label=label).row(0, named=True)
        assert sign * row["bound"] > 0, row
    noise = effects.filter(~pl.col("term").is_in(PLANTED))
    assert len(noise) == 3 * len(NOISE)
    assert (noise["bound"] != 0).mean() < 0.1 and (noise["q"] < 0.05).mean() < 0.02
    for (label,), ranked in effects.group_by("label"):
        assert ranked["bound"].abs().is_sorted(descending=True), label
        assert ranked["term"][0] in PLANTED and ranked["q"][0] < 0.05, label
    assert ((effects["low"] < effects["effect"]) & (effects["effect"] < effects["high"])).all()


@pytest.mark.parametrize("features", ["rich", "synset_lexicon"])
def test_the_file_and_top_features_hold_the_defined_effects(shell, features):
    Path("own.dic").write_text("%\n1\tlow\n%\nawful\t1\ngloomy\t1\ndire\t1\n")
    posts = shell.posts(600).with_columns(
        text=pl.when(pl.int_range(pl.len()) < 4).then(pl.col("text") + " dire 009").otherwise("text")
    )
    posts.write_csv("posts.csv")
    shell.posts(50, seed=1).write_csv("test.csv")
    options = (
        f"features={features}",
        "features.liwc=own.dic",
        "data.test=test.csv",
        "model=maxent",
        "model.c=3",
    )
    effects = effects_of(shell, *options, refits=10).filter(label="sad")
    model = Classifier.load("run")

    def effect(word):
        return np.subtract(*model.decision_function([word, ""])[:, 2])

    def texts(*words):
        return sum(not set(words).isdisjoint(text.split()) for text in posts["text"])

    words = effects.filter(kind="word")
    assert len(words) == 22 and "009" not in words["term"]
    for word, count, value in words.select("term", "texts", "effect").rows():
        assert (count, value) == (texts(word), pytest.approx(effect(word), abs=1e-4))
    low, category = ["awful", "gloomy", "dire"], effects.filter(term="liwc:low").row(0, named=True)
    assert category["kind"] == "category" and category["texts"] == texts(*low)
    assert category["effect"] == pytest.approx(
        np.average([*map(effect, low)], weights=[*map(texts, low)]), abs=1e-4
    )

    top, listed = model.top_features("sad", 25), dict(effects.select("term", "effect").rows())
    assert {"awful", "gloomy", "miserable", "grieving"} <= {each.name for each in top}
    assert not {"009", "dire"} & {each.name for each in top}
    assert all(
        each.effect == pytest.approx(listed[each.name], abs=1e-4) for each in top if each.kind != "pair"
    )
    assert [each.name for each in top] == pl.read_csv("run/top_features.csv").filter(label="sad")[
        "feature"
    ].to_list()


@pytest.mark.parametrize("unit", ["copies", "group", "group with a validation file"])
def test_rows_that_belong_together_are_left_out_together(shell, unit):
    """Forty rows of one author or text are one piece of evidence, and no more."""
    random = np.random.default_rng(0)
    tails = [" ".join(words) for words in random.choice(NOISE, (40, 3))]
    texts = ["quirk"] * 40 if unit == "copies" else [f"quirk {tail}" for tail in tails]
    posts = planted(500).select("text", "label", author=pl.int_range(500))
    posts.vstack(pl.DataFrame({"text": texts, "label": "sad", "author": [-1] * 40})).write_csv("posts.csv")
    planted(60, seed=1).write_csv("test.csv")
    planted(60, seed=2).write_csv("val.csv")
    options = ["data.test=test.csv", "model=maxent", "model.c=1", *["data.val=val.csv"] * ("file" in unit)]
    together = effects_of(shell, *options, *["data.group=author"] * (unit != "copies"), refits=30)
    assert together.filter(term="quirk", label="sad")["q"].item() > 0.05
    if unit == "group":
        assert effects_of(shell, *options, out="apart").filter(term="quirk", label="sad")["q"].item() < 0.001


@pytest.mark.parametrize(
    ("option", "reason"),
    [
        ("model=two_stage", "two tables"),
        ("model=majority", "no weights for words"),
        ("init=sentiment model=svm", "would pass for findings"),
        ("selection=chi2", "luck has favoured"),
        ("features=bigram", "no single words"),
        ("solver=adagrad", "solver=exact"),
        ("data.group=label", "form only"),
        ("trainer.sample_mb=0.001", "in memory"),
        (f"data.extra_labels=[{','.join(invented(200, 2))}]", "200 labels at most"),
        ("effects=3", "a number of refits"),
        ("effects=all", "a number of refits"),
    ],
)
def test_what_can_have_no_effects_is_refused_before_training(shell, monkeypatch, option, reason):
    monkeypatch.setattr("moodbag.fitting.fit", lambda *_, **__: pytest.fail("It trains."))
    asked = [] if option.startswith("effects") else ["effects=true"]
    assert reason in shell.train(*asked, *option.split(), "cv=2", "out=run", status=1).err


def test_effects_change_nothing_else_and_repeat(shell):
    shell.train("model=svm", "model.c=1", "out=plain")
    first, second = (effects_of(shell, "model=svm", "model.c=1", out=out, refits=10) for out in "ab")
    assert first.equals(second) and not FILES & {path.name for path in Path("plain").iterdir()}
    assert Path("a/predictions.csv").read_bytes() == Path("plain/predictions.csv").read_bytes()


def test_words_and_labels_stay_text(shell):
    label = "=1+1 <b>é</b> \x1b"
    shell.posts().with_columns(
        pl.col("label").replace("sad", label), pl.col("text").str.replace_all("awful", "@sum <3")
    ).write_csv("posts.csv")
    effects = effects_of(shell, "text=plain", refits=10)
    assert "'@sum" in effects["term"] and f"'{label.strip()}" in effects["label"]
    drawn = [each.text for each in ElementTree.parse("run/effects.svg").iterfind(".//{*}text")]
    assert "<3" in drawn and "=1+1 <b>é</b>  " in drawn
    page = Path("run/report.html").read_text("utf-8")
    assert "not causes" in page and "&lt;3</text>" in page and "<b>é" not in page


def test_without_a_common_word_the_file_is_empty(shell):
    shell.posts(30).write_csv("posts.csv")
    shown = shell.train("effects=10", "out=run").out
    assert "effects.csv is empty" in shown and pl.read_csv("run/effects.csv").shape == (0, 9)


def test_a_loaded_model_lists_its_features_without_torch():
    code = (
        "import sys, moodbag; model = moodbag.Classifier.load('sentiment'); model._repr_html_();"
        "assert len(model.top_features('negative', 3)) == 3 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_on_many_rows_the_interval_is_that_of_logistic_regression(shell):
    """The refits start within a thousandth of their optimum here, and must still move all the way."""
    random, words = np.random.default_rng(0), np.array(NOISE[:24])
    has = random.random((20_000, 24)) < 0.4
    chances = 1 / (1 + np.exp(-(has - 0.4) @ random.normal(0, 0.3, 24)))
    labels = np.where(random.random(len(has)) < chances, "yes", "no")
    pl.DataFrame({"text": [" ".join(words[row]) for row in has], "label": labels}).write_csv("posts.csv")
    Path("test.csv").write_text("text,label\na,yes\nb,no\n")
    effects = effects_of(shell, "model=maxent", "model.c=1", "data.test=test.csv").filter(label="yes")
    design = np.column_stack([has, np.ones(len(has))])
    errors = np.sqrt(np.diag(np.linalg.inv(design.T * (chances * (1 - chances)) @ design)))[:-1]
    t = 2.093  # with 19 degrees of freedom
    assert (effects["high"] - effects["low"]).mean() == pytest.approx(2 * t * errors.mean(), rel=0.1)
