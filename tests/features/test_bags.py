"""The compiled loops beside plain Python and NumPy."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag._native.arrays import gathered, mapped, offsets_of
from moodbag._native.numbering import Numbering
from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags, frequencies
from moodbag.features.blocks import Hits
from moodbag.text.lines import Lines
from moodbag.text.tokens import Tokens

WIDTH = 12
rows = st.lists(st.lists(st.integers(-1, WIDTH - 1), max_size=9), max_size=8)


def ragged(lists):
    return np.array([item for row in lists for item in row], np.int32), offsets_of(list(map(len, lists)))


def dense(bags):
    matrix = np.zeros((len(bags), bags.width))
    np.add.at(matrix, (np.arange(len(bags)).repeat(bags.lengths), bags.ids), bags.values)
    return matrix


@given(st.lists(st.lists(st.integers(-2, 400), max_size=300), max_size=4), st.sampled_from([1, 2**54]))
def test_keys_are_numbered_in_order_of_first_appearance(batches, scale):
    numbering, expected = Numbering(), {}
    for batch in batches:
        numbers = [-1 if key < 0 else expected.setdefault(key, len(expected)) for key in batch]
        assert numbering.add(np.array(batch, np.int64) * scale).tolist() == numbers
    assert numbering.keys.tolist() == [key * scale for key in expected]
    asked = range(-2, 410)
    assert numbering.find(np.array(asked) * scale).tolist() == [expected.get(key, -1) for key in asked]


def test_a_table_larger_than_the_cache_numbers_as_numpy_does():
    keys = np.random.default_rng(0).integers(150_000, size=300_000)
    numbering = Numbering()
    numbers = numbering.add(keys)
    assert (numbering.keys == keys[np.sort(np.unique(keys, return_index=True)[1])]).all()
    assert (numbering.keys[numbers] == keys).all() and (numbering.find(keys) == numbers).all()


@given(rows)
def test_bags_count_each_row_and_frequencies_count_rows(lists):
    bags = Bags.counted(*ragged(lists), WIDTH)
    expected = [Counter(item for item in row if item >= 0) for row in lists]
    assert list(zip(bags.ids, bags.values, strict=True)) == [pair for row in expected for pair in row.items()]
    assert bags.lengths.tolist() == list(map(len, expected))
    assert frequencies(*ragged(lists), WIDTH).tolist() == (dense(bags) > 0).sum(0).tolist()


def test_a_long_row_in_two_runs_is_counted_as_one():
    ids = np.random.default_rng(0).integers(50_000, size=100_000, dtype=np.int32)
    bags = Bags.counted(ids, np.array([[0, 60_000], [60_000, 100_000]]), 50_000)
    assert (dense(bags)[0] == np.bincount(ids, minlength=50_000)).all()
    assert len(bags.ids) == len(set(ids))


@given(rows, st.sampled_from([1, 2, 3, 9]))
def test_products_and_transposes_are_the_dense_ones(lists, outputs):
    bags, table = Bags.counted(*ragged(lists), WIDTH), np.random.default_rng(0).normal(size=(WIDTH, outputs))
    np.testing.assert_allclose(bags.times(table), dense(bags) @ table, atol=1e-5)
    assert (dense(bags.transposed()) == dense(bags).T).all()
    columns, compact = bags.transposed_compactly()
    assert columns.tolist() == dense(bags).any(0).nonzero()[0].tolist()
    assert (dense(compact) == dense(bags).T[columns]).all()


@given(rows.filter(len), st.lists(st.integers(-1, 50)))
def test_runs_are_gathered_in_the_order_asked(lists, asked):
    asked = [run if run < 0 else run % len(lists) for run in asked]
    found, expected = gathered(*ragged(lists), np.array(asked, int)), ragged([lists[run] for run in asked])
    assert [array.tolist() for array in found] == [array.tolist() for array in expected]


def test_an_id_out_of_range_is_an_error_and_not_a_stray_read():
    ids = np.array([0, WIDTH], np.int32)
    with pytest.raises(IndexError):
        Bags.counted(ids, np.array([0, 2]), WIDTH)
    with pytest.raises(IndexError):
        mapped(np.zeros(WIDTH, np.int32), ids)
    with pytest.raises(ValueError, match="does not fit"):
        Bags.dense(np.eye(3)).times(np.ones((2, 1)))


def test_bags_take_arrays_of_any_type_and_layout():
    bags = Bags(np.arange(6)[::2], np.array([1.0, 2.0, 3.0]), np.array([0, 1, 3], np.int32), 5)
    assert dense(bags.take(np.array([1]))).tolist() == [[0, 0, 2, 0, 3]]
    assert bags.is_sound()


@pytest.mark.parametrize(
    "fault",
    [{"width": 1}, {"ids": [-1, 1]}, {"values": [1]}, {"offsets": [0, 1, 3]}, {"offsets": [0, 3, 2]}],
    ids=str,
)
def test_bags_that_would_lead_a_kernel_astray_are_not_sound(fault):
    assert not replace(Bags.dense(np.eye(2)), **fault).is_sound()


def test_hits_with_too_few_ids_are_refused():
    with pytest.raises(MoodbagError, match="an id for each"):
        Hits(None, np.zeros(1, int)).offsets(Tokens(Lines.of(["a"]), np.zeros(3, np.int32), np.array([0, 3])))
