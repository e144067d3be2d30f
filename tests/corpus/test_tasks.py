import numpy as np
import polars as pl
import pytest

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError


def corpus(votes, kind="votes", labels="abc"):
    texts = pl.Series([f"text {row}" for row in range(len(votes))])
    return Corpus(texts, tuple(labels), np.array(votes, np.float32), kind)


def test_the_name_follows_the_model_then_the_data():
    sets = corpus([[1, 1, 0]], "labels")
    assert Task().resolve(sets).name == "presence"
    assert Task().resolve(corpus([[1, 1, 0]])).name == "max_label"
    assert Task().resolve(sets, "max_label").exclusive
    with pytest.raises(MoodbagError, match="Use task=presence"):
        Task("max_label").resolve(sets, "presence")


def test_presence_thresholds_are_inclusive():
    rows = corpus([[3, 27, 0], [1, 10, 0], [1, 1, 2]])
    assert Task("presence", min_share=0.1).targets(rows).tolist() == [[1, 1, 0], [0, 1, 0], [1, 1, 1]]
    assert Task("presence", min_votes=2).targets(rows).tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1]]


def test_ties_are_fair_and_depend_on_neither_column_order_nor_other_rows():
    rows = corpus([[2, 2, 2]] * 3000)
    winners = Task().winners(rows)
    assert np.abs(np.bincount(winners) - 1000).max() < 100
    assert (Task().winners(corpus(rows.votes, labels="cba")) == 2 - winners).all()
    assert (Task().winners(rows.take(np.array([9, 4]))) == winners[[9, 4]]).all()
    assert set(Task().winners(corpus([[2, 1, 2]] * 50))) == {0, 2}


def test_notes_count_thin_rows_ties_and_frequencies():
    rows = corpus([[0, 0, 0], [1, 0, 0], [2, 2, 1], [1, 5, 1]])
    kept, notes = Task("max_label", min_total_votes=2).usable(rows)
    assert len(kept) == 2 and "2 of 4" in notes[0] and "1 of 2 rows tie" in notes[1]
    notes = Task("presence").usable(rows)[1]
    assert "a 100.0%, b 66.7%" in notes[1] and "task.min_share=0.1" in notes[2]
    with pytest.raises(MoodbagError, match="min_total_votes=99"):
        Task("presence", min_total_votes=99).usable(rows)


def test_an_empty_label_set_serves_presence_alone():
    rows = corpus([[0, 0, 0], [1, 1, 0]], "labels")
    assert len(Task("presence").usable(rows)[0]) == 2
    assert len(Task("max_label").usable(rows)[0]) == 1


def test_the_frequencies_of_many_labels_are_a_range():
    rows = corpus(np.tri(100), "labels", map(str, range(100)))
    assert Task("presence").usable(rows)[1] == ["Rows in which each label is present: from 1.0% to 100.0%."]
