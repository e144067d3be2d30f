from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.features.resources.lexicons import Liwc
from moodbag.runs.induction import as_dic, induce


def corpus_of(first, second, labels=("a", "b")):
    votes = np.repeat(np.eye(2, dtype=np.float32), [len(first), len(second)], axis=0)
    return Corpus(pl.Series(first + second), labels, votes, "label")


def test_strength_follows_the_odds_ratio():
    def rows(**counts):
        return [" ".join(word for word, count in counts.items() if row < count) for row in range(1000)]

    # Odds ratios 1.71, 2.25 and 9.8; "chance" has 2.4 but z = 1.6, and "rare" is in four rows.
    first = rows(weak=300, fair=200, strong=100, chance=10, rare=4, even=500)
    second = rows(weak=200, fair=100, strong=11, chance=4, even=500, other=50)
    assert induce(corpus_of(first, second), Task("max_label"), True) == {
        "a_1": ["fair", "strong", "weak"],
        "a_2": ["fair", "strong"],
        "a_3": ["strong"],
        **{f"b_{strength}": ["other"] for strength in (1, 2, 3)},
    }


@given(
    st.lists(st.text("a1%*:)(<>/'’É \t\x1c\x85\u2028", max_size=5), max_size=8),
    st.lists(st.text("a %(\t_1", min_size=1, max_size=3), min_size=2, max_size=2, unique=True),
)
def test_any_words_and_labels_are_read_back_as_written(tmp_path_factory, words, labels):
    text = " ".join([*words, "good", "%", "*", "f*", ":*", "@name", "http://a.example"])
    categories = induce(corpus_of([text] * 20, ["bad"] * 20, tuple(labels)), Task("max_label"), False)
    path = tmp_path_factory.mktemp("dic") / "lexicon.dic"
    path.write_text(as_dic(categories), "utf-8")
    read = Liwc(str(path)).fit()
    listed = sorted({word for found in categories.values() for word in found})
    assert len(categories) == 6 and not read.prefixes_.words and not {"@name", "person", "url"} & set(listed)
    assert read.lookup(listed) == [
        tuple(f"liwc:{name}" for name, found in categories.items() if word in found) for word in listed
    ]


@pytest.mark.parametrize("more", [(), ("task=presence",), ("cv=2",)])
def test_another_run_reads_a_lexicon_of_the_training_rows(shell, more):
    leaked = pl.col("text") + " only" + pl.col("label")
    shell.posts(seed=1).with_columns(leaked).write_csv("held.csv")
    shell.train("lexicon=true", "data.val=held.csv", "data.test=held.csv", *more, "out=first")
    assert "only" not in Path("first/lexicon.dic").read_text("utf-8")
    shell.train("features=lexicon", "features.liwc=first/lexicon.dic", "out=second")
    assert "liwc:glad_3" in pl.read_csv("second/top_features.csv").filter(label="glad")["feature"]


def test_rows_that_give_no_lexicon_are_refused(shell):
    assert "Train on more rows" in shell.train("lexicon=true", "data.train_size=6", "out=run", status=1).err
    assert not Path("run").exists()
