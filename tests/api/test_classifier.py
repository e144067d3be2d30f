import logging
import os
import pickle
import random
import signal
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.resources import files

import hydra
import lightning
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
import yaml
from omegaconf import OmegaConf
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from moodbag import Classifier, MoodbagError, presets


def quick(model="svm", **options):
    return Classifier(model, "unigram", **{"c": 1, "calibrate": False} | options)


def test_the_default_is_best_and_rich(default_model, posts):
    assert (default_model.model, default_model.features, repr(default_model)) == (
        "best",
        "rich",
        "Classifier()",
    )
    assert default_model.score(*posts(noise=0, seed=1)) > 0.95


def test_clone_copies_the_parameters_and_nothing_fitted(posts):
    model = quick(class_weight={"neutral": 2}, overrides={"features.min_df": 2}).fit(*posts())
    copy = clone(model)
    assert copy.get_params() == model.get_params() and is_classifier(copy)
    assert not hasattr(copy, "classes_")
    with pytest.raises(MoodbagError, match="not fitted"):
        copy.predict(["a"])
    with pytest.raises(MoodbagError, match="no parameter C"):
        copy.set_params(C=1)


def test_scikit_learns_tools(posts):
    texts, labels = posts(noise=0)
    assert cross_val_score(quick("nb"), texts, labels, cv=2, scoring="f1_macro").min() > 0.9
    assert cross_val_score(quick(), texts, np.array(labels) == "neutral", cv=2, scoring="roc_auc").min() > 0.9
    chances = cross_val_predict(quick("nb"), texts, labels, cv=2, method="predict_proba")
    assert (np.unique(labels)[chances.argmax(1)] == labels).mean() > 0.9
    search = GridSearchCV(quick(), {"model": ["majority", "maxent"], "c": np.logspace(0, 1, 2)}, cv=2)
    assert search.fit(texts, labels).best_params_["model"] == "maxent"
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame["body"]), quick("nb"))
    frame = pd.DataFrame({"body": texts})
    assert pipeline.fit(frame, labels).score(frame, labels) == 1


def test_pickling_before_fitting_and_after_predicting(default_model):
    assert pickle.loads(pickle.dumps(quick())).get_params() == quick().get_params()
    expected = default_model.predict_proba(["not great"] * 200), default_model.explain("not great")
    copy = pickle.loads(pickle.dumps(default_model))
    assert (copy.predict_proba(["not great"] * 200) == expected[0]).all()
    assert copy.explain("not great") == expected[1]


COLUMNS = {
    "tuple": tuple,
    "generator": iter,
    "numpy": np.array,
    "objects": lambda values: np.array(values, object)[:, None],
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "categories": lambda values: pd.Series(values, dtype="category"),
    "frame": lambda values: pd.DataFrame({"a": values}),
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"a": values}),
    "arrow": pa.array,
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_any_kind_of_column(posts, kind):
    (texts, labels), column = posts(30), COLUMNS[kind]
    model, expected = quick("nb").fit(column(texts), column(labels)), quick("nb").fit(texts, labels)
    assert (model.predict_proba(column(texts)) == expected.predict_proba(texts)).all()
    assert model.score(column(texts), column(labels)) == expected.score(texts, labels)


@pytest.mark.parametrize(
    "labels", [["NA", "null", "None", "007", "7"], [10, 9, -1], [True, False], [2.0, 1.0]]
)
def test_labels_come_back_as_given(labels):
    texts = ["NA", "null", "None", "007", "7"][: len(labels)]
    model = quick("nb").fit(texts, labels)
    assert list(map(repr, model.predict(texts).tolist())) == list(map(repr, labels))
    assert model.classes_.tolist() == sorted(labels)


def test_equal_numbers_are_the_same_label():
    assert quick("nb").fit(["a", "b"], [0.0, 1.0]).score(["a", "b"], [0, 1]) == 1
    assert quick("nb").fit(["a", "b"], [0, 1]).score(["a", "b", "a"], [False, True, True], [1, 1, 2]) == 0.5


def test_missing_texts_are_empty_and_no_texts_give_no_rows(default_model):
    assert len(np.unique(default_model.decision_function(["", None, float("nan"), " "]), axis=0)) == 1
    assert default_model.predict([]).shape == (0,) and default_model.predict_proba([]).shape == (0, 3)


def test_a_text_scores_the_same_alone_and_among_many(default_model, posts, monkeypatch):
    monkeypatch.setattr("moodbag.scoring.table.PIECE_BYTES", (2000, 6000))
    texts, queries = [*posts(400, seed=2)[0], "", "not <b>Great</b> :)"], ["day", None] * 201
    alone = [
        default_model.decision_function([t], [q])[0] for t, q in zip(texts[-20:], queries[-20:], strict=True)
    ]
    np.testing.assert_allclose(default_model.decision_function(texts, queries)[-20:], alone, atol=1e-5)


TEXTS = ["sun", "rain", "sun rain", "fog"]
MARKS = {"wet": [0, 1, 1, 0], "bright": [1, 0, 1, 0]}


def test_label_sets():
    sets = [["bright"], ["wet"], ["bright", "wet"], []]
    model = quick(c=100).fit(TEXTS, sets)
    assert model.predict(TEXTS) == sets
    assert model.score(TEXTS, [["wet"]] * 4) == 0.5


@pytest.mark.parametrize(
    "table", [dict, pd.DataFrame, pl.DataFrame, lambda d: pd.DataFrame(d).to_numpy().tolist()]
)
def test_a_table_of_marks_keeps_the_order_of_its_columns(table, tmp_path):
    quick(c=100).fit(TEXTS, table(MARKS)).save(tmp_path)
    model, marks = Classifier.load(tmp_path), np.column_stack(list(MARKS.values()))
    assert model.classes_.tolist() in (["wet", "bright"], [0, 1])
    assert (model.predict(TEXTS) == marks).all() and ((model.predict_proba(TEXTS) > 0.5) == marks).all()
    assert model.score(TEXTS, table(MARKS)) == model.score(TEXTS, marks) == 1


def test_a_table_of_votes_serves_both_tasks():
    votes = pd.DataFrame({"wow": [9, 1, 5, 0], "sad": [1, 30, 4, 0]})
    model = quick(c=100).fit(TEXTS, votes)
    assert model.predict(TEXTS[:3]).tolist() == ["wow", "sad", "wow"]
    assert (model.decision_function(TEXTS[:3]) > 0).tolist() == [False, True, False]
    assert "Left out 1 of 4 rows" in model.notes_[0] and model.score(TEXTS, votes) == 1
    model = quick(c=100, task="presence", overrides={"task.min_share": 0.2}).fit(TEXTS, votes)
    assert model.predict(TEXTS[:3]).tolist() == [[1, 0], [0, 1], [1, 1]] and model.score(TEXTS, votes) == 1


def test_scoring_against_other_labels_altogether_is_refused():
    with pytest.raises(MoodbagError, match="None of these labels"):
        quick().fit(TEXTS, MARKS).score(TEXTS, [["Wet"]] * 4)


def process_state():
    loggers = [logging.getLogger(name) for name in ("", "lightning", "lightning.pytorch", "lightning.fabric")]
    return {
        "logging": [(logger.level, list(logger.handlers), logger.propagate) for logger in loggers],
        "random": (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "torch": (
            torch.get_num_threads(),
            torch.is_grad_enabled(),
            torch.are_deterministic_algorithms_enabled(),
        ),
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "warnings": list(warnings.filters),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"model": "svm", "solver": "adagrad", "calibrate": False}])
@pytest.mark.parametrize("inside_a_lightning_job", [False, True])
def test_it_is_quiet_and_leaves_no_trace(
    default_model, posts, tmp_path, monkeypatch, capfd, caplog, options, inside_a_lightning_job
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOODBAG_CACHE", str(tmp_path / "cache"))
    if inside_a_lightning_job:
        monkeypatch.setenv("WORLD_SIZE", "2")
        for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
            monkeypatch.setenv(name, "0")
        lightning.seed_everything(1, verbose=False)
        random.random()
    before = process_state()
    Classifier(c=1, **options).fit(*posts(35)).predict(["great"] * 200)
    assert process_state() == before
    assert (*capfd.readouterr(), caplog.text, list(tmp_path.iterdir())) == ("", "", "", [])


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_trains_where_gradients_are_off(posts, mode):
    with mode():
        assert quick("maxent").fit(*posts(noise=0)).score(*posts(noise=0)) == 1


def test_it_trains_where_torch_defaults_to_doubles(posts):
    torch.set_default_dtype(torch.float64)
    try:
        assert quick(c="auto").fit(*posts(noise=0)).score(*posts(noise=0)) == 1
    finally:
        torch.set_default_dtype(torch.float32)


def test_inside_another_hydra_application(posts, tmp_path):
    (tmp_path / "app.yaml").write_text(
        "model: {_target_: moodbag.Classifier, model: nb, features: unigram, class_weight: {neutral: 2},"
        " overrides: {features.min_df: 2}}"
    )
    with hydra.initialize_config_dir(str(tmp_path), version_base=None):
        model = hydra.utils.instantiate(hydra.compose("app").model).fit(*posts(noise=0))
        assert OmegaConf.is_config(hydra.compose("app"))
    model.save(tmp_path)
    assert Classifier.load(tmp_path).score(*posts(noise=0)) == 1


def test_threads_train_side_by_side(posts):
    def margins(seed):
        return quick().fit(*posts(seed=seed)).decision_function(["great day"]).tolist()

    expected, before = list(map(margins, range(4))), process_state()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(margins, range(4))) == expected
    assert process_state() == before


@pytest.mark.parametrize("group", ["model", "features", "task", "text", "selection", "solver", "trainer"])
def test_presets_are_read_as_hydra_reads_them(group):
    """Its YAML differs from the standard's: 1e-3 is a number there."""
    for option in presets.options(group):
        text = (files("moodbag.conf") / group / f"{option}.yaml").read_text("utf-8")
        assert OmegaConf.to_container(OmegaConf.create(text)) == (yaml.safe_load(text) or {})


@pytest.mark.parametrize("features", ["rich", "synset_lexicon"])
def test_margins_are_the_bags_times_the_table_whatever_is_remembered_or_batched(posts, features, monkeypatch):
    scoped = {"_target_": "moodbag.features.words.characters.Characters", "negated": True}
    model = Classifier("maxent", features, c=1, overrides={"+features.blocks.scoped": scoped}).fit(*posts())
    texts = [f"{text}, not {text[::-1]} or #lovely" for text in posts(250, seed=1)[0]] + ["", "happy day"]
    table = model.predictor_.scorer
    expected = table.featurizer.encode(pl.Series(texts)).scores(table.weights)
    whole = model.predict(texts).tolist(), model.predict_proba(texts).tolist()
    np.testing.assert_allclose(model.decision_function(texts), expected, atol=1e-5)
    assert replace(table).margins(pl.Series(texts)).tolist() == model.decision_function(texts).tolist()
    monkeypatch.setattr("moodbag.scoring.table.MANY_TEXTS", len(texts))
    fresh = replace(table)  # it prepares itself between these calls
    assert fresh.margins(pl.Series(texts)).tolist() == fresh.margins(pl.Series(texts)).tolist()
    assert all(scores._known for scores in fresh._word_scores) and fresh._word_scores
    monkeypatch.setattr("moodbag.scoring.batches.BATCH_CELLS", 3 * 110)
    assert (model.predict(texts).tolist(), model.predict_proba(texts).tolist()) == whole
