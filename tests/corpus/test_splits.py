from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.corpus.columns import corpus_from
from moodbag.corpus.splits import folds, held_out_splits, split_off, subsample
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
    st.lists(st.tuples(*(st.integers(0, most) for most in (60, 60, 2, 30))), min_size=15),
    *[st.booleans()] * 3,
)
def test_no_split_leaks(drawn, grouped, timed, continued):
    drawn = drawn + [(100 + n, 100 + n, n % 3, n) for n in range(31)]
    words, groups, labels, times = map(np.array, zip(*drawn, strict=True))
    texts = [
        f"RT @u{row}: Word\u00a0{word}!" if row % 2 else f"word {word}" for row, word in enumerate(words)
    ]
    rows = corpus_from(texts, labels, groups=groups if grouped else None, times=times if timed else None)[0]
    seen = (words % 4 == 0) & continued
    rows = rows.after_learning(rows.keys[seen]) if continued else rows
    pairs = folds(rows, 3, 1)
    for fit, held in [split_off(rows, 0.3, 1), *pairs, *held_out_splits(rows, 1)]:
        assert len(held) and not set(words[fit]) & set(words[held]) and not seen[held].any()
        assert not grouped or not set(groups[fit]) & set(groups[held])
        assert not timed or times[fit].max() <= times[held].min()
        assert set(labels[held]) <= set(labels[fit])
        assert grouped or timed or len(fit) + len(held) == len(rows)
    assert np.bincount(np.concatenate([held for _, held in pairs])).max() == 1


def test_groups_that_span_all_times_are_held_whole_after_the_cut():
    times = np.arange(3600)
    fit, held = split_off(distinct(times // 12 % 2, times=times, groups=times % 12), 0.2, 0)
    assert fit.max() < held.min() and not set(fit % 12) & set(held % 12)
    cut = (fit.max() + held.min()) / 2
    assert abs(len(held) - np.isin(times % 12, held % 12)[times > cut].sum()) <= 12
    # At best a third of the groups are held for the last third of the time: 1/9 of the rows against 4/9.
    assert len(held) == pytest.approx(400, rel=0.15) and len(fit) == pytest.approx(1600, rel=0.15)


def test_groups_that_follow_each_other_in_time_lose_no_rows():
    times = np.arange(1000)
    fit, held = split_off(distinct(times % 2, times=times, groups=times // 10), 0.2, 0)
    assert (fit.tolist(), held.tolist()) == (list(range(800)), list(range(800, 1000)))


def test_a_common_text_does_not_merge_all_groups():
    texts = ["Good" if row < 4 else f"text {row}" for row in range(40)]
    fit, held = split_off(corpus_from(texts, np.arange(40) // 4 % 2, groups=np.arange(40) % 4)[0], 0.25, 0)
    assert (len(fit), len(held)) == (30, 9) and len(set(held % 4)) == 1


def test_later_copies_of_a_training_text_are_left_out():
    texts = [f"text {row}" for row in range(100)] + [f"Text {row}!" for row in range(100)]
    fit, held = split_off(corpus_from(texts, np.arange(200) % 2, times=range(200))[0], 0.2, 0)
    assert (fit.tolist(), held.tolist()) == (list(range(80)), [*range(80, 100), *range(180, 200)])


def test_a_class_that_begins_after_the_cut_is_left_out():
    fit, held = split_off(distinct([0, 1] * 45 + [2] * 10, times=range(100)), 0.2, 0)
    assert (fit.tolist(), held.tolist()) == (list(range(80)), list(range(80, 90)))
    with pytest.raises(MoodbagError, match=r"data\.time"):
        split_off(distinct([0] * 90 + [1] * 10, times=range(100)), 0.2, 0)


def test_shares_are_of_the_rows_that_the_init_model_has_not_seen():
    rows = replace(distinct(np.arange(1000) % 2), seen=np.arange(1000) < 900)
    fit, held = split_off(rows, 0.2, 0)
    assert (len(fit), len(held)) == (980, 20) and held.min() >= 900
    assert held_out_splits(rows.take(np.arange(900)), 0) == []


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
