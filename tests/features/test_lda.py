import sys
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moodbag.errors import MoodbagError
from moodbag.features.lda import Lda

FOOD, SPORT = ["bread", "soup", "#cheese", "चाय"], ["goal", "team", "match", "coach"]
NOISE = ["the", "not", "URL", "@someone", "42", ":)", "!", "x", "http://a.b"]


def encode(documents):
    index = {}
    ids = np.array([index.setdefault(word, len(index)) for words in documents for word in words], np.int32)
    return list(index), ids, np.cumsum([0, *map(len, documents)])


def fit(seed):
    rng = np.random.default_rng(0)
    documents = [rng.choice(theme, 8).tolist() + NOISE for theme in [FOOD, SPORT] * 50]
    return Lda(topics=2, iterations=50).fit(*encode([[], *documents, ["once"]]), seed)


@pytest.fixture(scope="module")
def lda():
    return fit(0)


def test_planted_topics_are_found_among_content_words_only(lda):
    assert sorted(lda.words_) == sorted(FOOD + SPORT)
    assert set(map(frozenset, lda.top_words(4))) == {frozenset(FOOD), frozenset(SPORT)}
    food = int("goal" in lda.top_words(4)[0])
    mixed = lda.proportions(*encode([["soup", "bread", "the", "soup", "goal"]]))
    assert mixed[0, food] == pytest.approx(0.75, abs=0.01)


def test_the_seed_decides_the_model():
    rng = np.random.default_rng(0)
    corpus = encode(rng.choice(FOOD + SPORT, (60, 6)).tolist())
    first, again, other = (Lda(5, 20).fit(*corpus, seed).word_given_topic_ for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_fold_in_follows_its_formula():
    lda = Lda(topics=2, fold_in_steps=1)
    lda.words_ = ["a", "b"]
    lda.word_given_topic_ = np.array([[0.9, 0.3], [0.1, 0.7]], np.float32)
    lda.alpha_ = np.array([0.5, 0.5], np.float32)
    # From even weights r = (3/4, 1/4) and (1/8, 7/8), so the next weights are 11/8 and 13/8.
    expected = np.array([[9.9 / 13.8, 3.9 / 13.8], [0, 0], [1.1 / 10.2, 9.1 / 10.2]]) / 2
    np.testing.assert_allclose(lda.responsibilities(*encode([["a", "unknown", "b"]])), expected, rtol=1e-6)


@given(st.lists(st.lists(st.sampled_from([*FOOD, *SPORT, "the", "new"]), max_size=9), max_size=8))
def test_proportions_are_their_tokens_shares_whatever_the_batch(lda, documents):
    words, ids, offsets = encode(documents)
    proportions, shares = lda.proportions(words, ids, offsets), lda.responsibilities(words, ids, offsets)
    assert proportions.dtype == shares.dtype == np.float32
    for document, row, (start, end) in zip(documents, proportions, pairwise(offsets), strict=True):
        np.testing.assert_allclose(shares[start:end].sum(axis=0), row, atol=1e-6)
        assert row.sum() == pytest.approx(bool(set(document) & set(lda.words_)) * 1.0, abs=1e-6)
        assert np.array_equal(lda.proportions(*encode([document]))[0], row)


def test_only_fitting_needs_tomotopy(lda, monkeypatch):
    monkeypatch.setitem(sys.modules, "tomotopy", None)
    assert lda.proportions(*encode([FOOD])).max() > 0.99
    with pytest.raises(MoodbagError, match=r"pip install tomotopy"):
        fit(0)


def test_texts_without_content_words_are_refused():
    with pytest.raises(MoodbagError, match="found no word"):
        Lda().fit(*encode([NOISE] * 5), 0)


@pytest.mark.parametrize("topics", [0, 2.5, "many", 100_000])
def test_a_bad_number_of_topics_is_refused(topics):
    with pytest.raises(MoodbagError, match=f"topics={topics}"):
        Lda(topics=topics)
