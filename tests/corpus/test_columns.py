from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.preprocessing import LabelEncoder, MultiLabelBinarizer

from moodbag.corpus.columns import corpus_from
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.io.strings import as_texts

CONTAINERS = [list, tuple, iter, np.array, pd.Series, pl.Series, pd.Categorical, pd.DataFrame]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("labels", [["b", "B ", "b"], [10, 2, 10], [True, False, True]])
def test_classes_are_scikit_learns(container, labels):
    corpus, classes = corpus_from(container(["x", "NA", "z"]), container(labels))
    encoder = LabelEncoder().fit(labels)
    assert corpus.texts.to_list() == ["x", "NA", "z"] and corpus.kind == "label"
    assert classes.tolist() == encoder.classes_.tolist() and classes.dtype == encoder.classes_.dtype
    assert corpus.votes.argmax(axis=1).tolist() == encoder.transform(labels).tolist()


@pytest.mark.parametrize("odd", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT])
def test_missing_texts_are_empty(odd):
    assert as_texts(["a", odd]).to_list() == ["a", ""]
    assert as_texts([odd, "a", 7]).to_list() == ["", "a", "7"]


def test_half_an_emoji_is_replaced():
    assert as_texts(["cut \ud83d", "\ud83d\ude02"]).to_list() == ["cut \ufffd", "😂"]


def test_label_sets_and_matrices():
    sets = [["joy", "awe"], [], ("joy",)]
    expected = MultiLabelBinarizer().fit_transform(sets)
    sparse = MultiLabelBinarizer(sparse_output=True).fit_transform(sets)
    for labels in (
        sets,
        expected,
        expected.tolist(),
        sparse,
        pl.Series(list(map(list, sets))),
        [{3, 1}, set(), {3}],
    ):
        corpus, _ = corpus_from(list("abc"), labels)
        assert corpus.kind == "labels" and (corpus.votes == expected).all()


@pytest.mark.parametrize(
    "form", [dict, pd.DataFrame, pl.DataFrame, lambda _: [{"sad": 3}, {"joy": 2, "sad": 1}]]
)
def test_vote_tables(form):
    corpus, classes = corpus_from(["a", "b"], form({"sad": [3, 1], "joy": [None, 2]}))
    assert (corpus.kind, classes.tolist(), corpus.votes.tolist()) == (
        "votes",
        ["joy", "sad"],
        [[0, 3], [2, 1]],
    )


@pytest.mark.parametrize(
    "container", [list, pd.to_datetime, pl.Series, lambda d: np.array(d, "datetime64[ns]")]
)
def test_times(container):
    corpus, _ = corpus_from(["a", "b"], [0, 1], times=container([date(2024, 2, 1), date(2024, 1, 2)]))
    assert corpus.times[0] > corpus.times[1]


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ("ab", [0, 1], "Pass a list"),
        (["a", b"b"], [0, 1], r"texts\[1\] is of type bytes"),
        (["a", ["b"]], [0, 1], r"texts\[1\] is of type list"),
        (["a", "b"], [0], "2 texts but 1 labels"),
        (["a", "b"], ["x", None], r"labels\[1\] is missing"),
        (["a", "b"], ["x", 1], "mix strings and numbers"),
        (["a", "b"], [0.5, 1.5], "not a class"),
        (["a", "b"], [[3, 5], [1, 2]], "vote counts or numbered labels"),
        (["a", "b"], {"x": [1, -2], "y": [1, 1]}, "Row 1 has -2 votes for 'x'"),
        (["a"] * 5001, range(5001), "limit is 5,000"),
        (["a", "b" * 10_000_001], [0, 1], r"texts\[1\] is over the limit"),
        ([], [], "no texts"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input(texts, labels, message):
    with pytest.raises(MoodbagError, match=message):
        corpus_from(texts, labels)


@pytest.mark.parametrize("form", [np.array, list, pd.DataFrame])
def test_shares_in_place_of_counts(form):
    corpus, _ = corpus_from(list("abc"), form([[0.2, 0.6], [0.5, 0.0], [0.0, 0.0]]))
    assert corpus.kind == "votes" and not corpus.counted
    np.testing.assert_allclose(corpus.shares(), [[0.25, 0.75], [1, 0], [0, 0]], atol=1e-6)
    assert Task("max_label", min_total_votes=5).usable(corpus)[0].texts.to_list() == ["a", "b"]
    assert Task("presence").targets(corpus).tolist() == [[False, True], [True, False], [False, False]]
    assert Task("presence", min_share=0.2).targets(corpus)[0].all()
