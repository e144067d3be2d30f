import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.corpus.columns import corpus_from
from moodbag.corpus.splits import folds, split_off, subsample
from moodbag.errors import MoodbagError


def distinct(labels, **extras):
    return corpus_from([f"text {row}" for row in range(len(labels))], labels, **extras)[0]


def test_a_sorted_file_is_shuffled_and_stratified_by_the_seed():
    rows = distinct([0] * 900 + [1] * 100)
    held = split_off(rows, 0.2, 0)[1]
    assert rows.votes[held].sum(axis=0).tolist() == [180, 20]
    assert 350 < held[:180].mean() < 550
    assert held.tolist() == split_off(rows, 0.2, 0)[1].tolist() != split_off(rows, 0.2, 1)[1].tolist()
    helds = [held for _, held in folds(rows, 10, 0)]
    assert sorted(np.concatenate(helds)) == list(range(1000))
    assert all(rows.votes[held].sum(axis=0).tolist() == [90, 10] for held in helds)


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60), st.integers(0, 2)), min_size=15), st.booleans()
)
def test_no_text_or_group_is_on_both_sides(drawn, timed):
    drawn = drawn + [(100 + n, 100 + n, n % 3) for n in range(12)]
    words, groups, labels = map(np.array, zip(*drawn, strict=True))
    texts = [f" Word\u00a0 {word}" if row % 2 else f"word {word}" for row, word in enumerate(words)]
    rows = corpus_from(texts, labels, groups=groups, times=range(len(texts)) if timed else None)[0]
    for fit, held in [split_off(rows, 0.3, 1), *folds(rows, 3, 1)]:
        assert (
            len(held) and not set(words[fit]) & set(words[held]) and not set(groups[fit]) & set(groups[held])
        )
        assert set(labels[held]) <= set(labels[fit])


def test_later_rows_are_held_and_folds_chain_forward():
    times = np.random.default_rng(0).permutation(100)
    rows = distinct(times % 2, times=times)
    assert sorted(times[split_off(rows, 0.2, 0)[1]]) == list(range(80, 100))
    spans = [(len(fit), times[fit].max(), times[held].min(), len(held)) for fit, held in folds(rows, 4, 0)]
    assert spans == [(n, n - 1, n, 20) for n in (20, 40, 60, 80)]


def test_tiny_corpora():
    rows = distinct(list("aaabbc"))
    assert len(split_off(rows, 0.2, 0)[1]) == 1
    assert sorted(row for _, held in folds(rows, 10, 0) for row in held) == [0, 1, 2, 3, 4]
    for hopeless in (distinct(list("ab")), distinct(list("abab"), groups=["g", "g", "g", "g"])):
        with pytest.raises(MoodbagError, match="can be held out"):
            split_off(hopeless, 0.2, 0)


def test_samples_are_nested_and_keep_every_class():
    rows = distinct([0] * 800 + [1] * 199 + [2])
    small, large = subsample(rows, 11, 0), subsample(rows, 100, 0)
    assert rows.votes[small].sum(axis=0).tolist() == [8, 2, 1]
    assert set(small) < set(large)
