from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln

from moodbag._native.threads import own_threads
from moodbag.errors import MoodbagError
from moodbag.features.topics import gibbs
from moodbag.features.topics.lda import Lda

FOOD, SPORT = ["bread", "soup", "#cheese", "चाय"], ["goal", "team", "match", "coach"]
NOISE = ["the", "not", "URL", "@someone", "42", ":)", "!", "x", "http://a.b"]


def encode(documents):
    index = {}
    ids = np.array([index.setdefault(word, len(index)) for words in documents for word in words], np.int32)
    return list(index), ids, np.cumsum([0, *map(len, documents)])


def fit(seed):
    rng = np.random.default_rng(7)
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


def test_the_sampler_draws_from_the_posterior():
    """Five tokens have 32 ways to take two topics. Each is seen as often as the collapsed joint says."""
    ids, offsets = np.array([0, 1, 0, 1, 2], np.int32), np.array([0, 3, 5])

    def table(assigned):
        counts = np.zeros((3, 2))
        np.add.at(counts, (ids, assigned), 1)
        return counts

    expected = Counter()
    for assigned in map(np.array, product([0, 1], repeat=5)):
        counts = table(assigned)
        by_document = np.array([np.bincount(part, minlength=2) for part in np.split(assigned, [3])])
        log = gammaln(counts + gibbs.ETA).sum() - gammaln(counts.sum(0) + 3 * gibbs.ETA).sum()
        smoothed = counts + gibbs.ETA
        key = tuple((smoothed / smoothed.sum(0)).round(3).ravel())
        expected[key] += np.exp(log + gammaln(by_document + gibbs.FIRST_ALPHA).sum())
    draws = [gibbs.sample(ids, offsets, 3, 2, 9, seed)[0] for seed in range(1500)]
    seen = Counter(tuple(draw.astype(float).round(3).ravel()) for draw in draws)
    assert set(seen) <= set(expected)
    for key, chance in expected.items():
        assert seen[key] / len(draws) == pytest.approx(chance / expected.total(), abs=0.04)


def test_every_one_of_many_topics_can_be_drawn():
    """Lone tokens of different words prefer no topic."""
    size = 4000
    chances, _ = gibbs.sample(np.arange(size, dtype=np.int32), np.arange(size + 1), size, 37, 3, 0)
    np.testing.assert_allclose(np.bincount(chances.argmax(1), minlength=37), size / 37, rtol=0.4)


def test_a_halved_corpus_gives_the_planted_topics_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(gibbs, "MANY_TOKENS", 0)
    rng = np.random.default_rng(7)
    ids = np.concatenate([2 * rng.integers(4, size=8) + row % 2 for row in range(100)]).astype(np.int32)
    found = []
    for count in (1, 2):
        with own_threads(count):
            found.append(gibbs.sample(ids, np.arange(101) * 8, 8, 2, 50, 0)[0])
    assert np.array_equal(*found)
    assert found[0].argmax(1).tolist() in ([0, 1] * 4, [1, 0] * 4)
    assert found[0].max(1).sum() > 1.98


def test_alpha_is_that_of_the_documents_topics():
    rng, alpha = np.random.default_rng(0), np.array([0.1, 0.5, 2.0])
    documents = [rng.choice(3, rng.integers(1, 40), p=shares) for shares in rng.dirichlet(alpha, 2000)]
    offsets = np.cumsum([0, *map(len, documents)])
    found = gibbs.fitted_alpha(np.ones(3), np.concatenate(documents), offsets, steps=300)
    np.testing.assert_allclose(found, alpha, rtol=0.12)


def test_texts_without_content_words_are_refused():
    with pytest.raises(MoodbagError, match="found no word"):
        Lda().fit(*encode([NOISE] * 5), 0)


@pytest.mark.parametrize("topics", [0, 2.5, "many", 100_000])
def test_a_bad_number_of_topics_is_refused(topics):
    with pytest.raises(MoodbagError, match=f"topics={topics}"):
        Lda(topics=topics)
