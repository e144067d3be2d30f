from math import log, sqrt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from moodbag.features.words.characters import Characters
from moodbag.features.words.unspaced import Unspaced
from moodbag.text.tokenizer import tokenize

TEXTS = ["cat cat dog", "dog bird", "fish dog fish fish", "", "bird cat dog bird cat"]
UNSEEN = ["cat emu cat dog", "emu", "fish fish bird cat"]


def test_bow_has_the_reactions_papers_weights(features):
    bow = features("bow", ["cat cat dog", "dog bird", "fish", "fish dog"])
    assert bow.of("cat cat dog emu!") == pytest.approx({"cat": 2 / 4 * log(4 / 1), "dog": 1 / 4 * log(4 / 3)})


WORDS, PAIRS = {"token_pattern": r"\S+"}, {"token_pattern": r"\S+", "ngram_range": (1, 2)}


@pytest.mark.parametrize(
    ("name", "overrides", "reference"),
    [
        ("ngram", {}, TfidfVectorizer(**PAIRS, sublinear_tf=True)),
        ("ngram", {"features.min_df": 2}, TfidfVectorizer(**PAIRS, sublinear_tf=True, min_df=2)),
        ("ngram", {"features.many_rows": 5}, TfidfVectorizer(**PAIRS, sublinear_tf=True, min_df=2)),
        (
            "ngram",
            {"features.tf": "count", "features.unit_length": False},
            TfidfVectorizer(**PAIRS, norm=None),
        ),
        ("ngram", {"features.idf": "none"}, TfidfVectorizer(**PAIRS, sublinear_tf=True, use_idf=False)),
        ("unigram", {}, CountVectorizer(**WORDS, binary=True)),
        ("unigram", {"features.tf": "count"}, CountVectorizer(**WORDS)),
        ("bigram", {}, CountVectorizer(**WORDS, ngram_range=(2, 2), binary=True)),
        ("unigram_bigram", {}, CountVectorizer(**PAIRS, binary=True)),
    ],
)
def test_weights_equal_scikit_learns(features, name, overrides, reference):
    ours, theirs = features(name, TEXTS, overrides), reference.fit_transform(TEXTS).toarray()
    assert sorted(ours.names) == sorted(reference.vocabulary_)
    columns = [reference.vocabulary_[name] for name in ours.names]
    np.testing.assert_allclose(ours.fitted, theirs[:, columns], rtol=1e-5)
    np.testing.assert_allclose(ours.matrix(UNSEEN), reference.transform(UNSEEN)[:, columns].toarray(), 1e-5)


def test_few_long_texts_drop_only_the_features_that_occur_once(features):
    texts = ["cat dog " * 100 + "emu", "fish " * 100 + "ant", "ant"]
    assert "emu" in features("ngram", texts, {"features.many_rows": 4}).names
    texts[0] = "cat dog " * 50 + texts[0]
    kept = features("ngram", texts, {"features.many_rows": 4}).names
    assert sorted(kept) == ["ant", "cat", "cat dog", "dog", "dog cat", "fish", "fish fish"]


def test_two_fits_give_equal_fingerprints_to_equal_names_alone(features):
    texts = ["not good cats, good cat", "我不喜欢这个 cats are not good", "zebra cat 喜欢这个我不 good not"]
    fits = [features("rich", some).featurizer.columns for some in (texts[:2], texts[::-1])]
    for blocks in zip(*fits, strict=True):
        pairs = {pair for block in blocks for pair in zip(block.names(), block.fingerprints(), strict=True)}
        assert len(pairs) == len(dict(pairs)) == len({number for _, number in pairs if number >= 0})


@pytest.mark.parametrize("name", ["synset_lexicon", "negate", "pos", "stem", "rich"])
def test_fitting_and_transforming_give_the_same_rows(features, name):
    texts = ["I don't like the cars :(", "", "Nike is not bad, a lovely car", "liked #happy cars, not nike"]
    fitted = features(name, texts, queries=["nike"] * 4)
    np.testing.assert_allclose(fitted.matrix(texts, ["nike"] * 4), fitted.fitted, rtol=1e-6)
    np.testing.assert_allclose(fitted.matrix(texts[2:3], ["nike"]), fitted.fitted[2:3], rtol=1e-6)


def test_a_synonym_that_training_never_saw_has_the_same_feature(features):
    synset = features("synset", ["cars", "zzyzx"])
    assert synset.of("automobile") == synset.of("cars") == {"car.n.01": pytest.approx(log(2))}
    assert list(synset.of("zzyzx")) == ["zzyzx"]
    assert set(features("synset", ["cars", "x"], {"features.keep_words": True}).of("cars")) == {
        "cars",
        "car.n.01",
    }


def test_function_words_and_slang_stay_themselves(features):
    assert features("synset_lexicon", ["i was lol dont", ""]).names == ["i", "was", "lol", "dont"]


def test_synset_lexicon_has_both_in_place_of_the_word(features):
    each = [set(features(name, ["grieving", ""]).names) for name in ("synset", "lexicon", "synset_lexicon")]
    assert each[0] | each[1] == each[2] and "grieving" not in each[2]
    assert {"grieve.v.01", "gi:Negativ"} <= each[2]


def test_negate_stands_beside_not_and_its_contraction(features):
    negate = features("negate", ["not isn't dont want knot"])
    assert [word for word in negate.names if "NEGATE" in negate.of(word)] == ["not", "isn't", "dont"]


def test_a_word_has_a_feature_for_each_part_of_speech(features):
    names = features("pos", ["they will work", "the work is long"]).names
    assert {"work/VB", "work/NN"} <= set(names)


def test_rich_marks_negated_words_and_counts_opinions(features):
    rich = features("rich", ["not so good or fine, bad", "fine"])
    assert {"NOT_so", "NOT_fine"} <= set(rich.of("not so good or fine"))
    assert not {"NOT_bad", "NOT_NEGATED_good"} & set(rich.names)
    assert "negative word" in rich.of("😭") and "positive word" in rich.of("#wonderful")


def test_a_flipped_word_has_the_opposite_opinion_and_letters(features):
    rich = features("rich", ["superb superbly", "horrible", "not superb"])
    plain, flipped = rich.of("x superb"), rich.of("not superb")
    assert {"positive word", "rated positive", "rated very positive"} <= set(plain) - set(flipped)
    assert {"NEGATED_superb", "negative word", "rated negative", "rated very negative"} <= set(flipped)
    assert flipped["[sup]"] == pytest.approx(-0.5 * plain["[sup]"])
    assert flipped["negative word"] == plain["positive word"]
    assert rich.of("not horrible")["positive word"] == 3


UNSPACED = st.lists(st.text("好不アก", max_size=8), min_size=1, max_size=6)


@given(UNSPACED, UNSPACED, st.sampled_from([3, 4]))
def test_unspaced_runs_are_scikit_learns_character_ngrams(texts, unseen, length):
    texts, block = ["好好好好", *texts], Unspaced(length)
    reference = CountVectorizer(analyzer="char", ngram_range=(length, length)).fit(texts)
    block.fit(tokenize(pl.Series([*texts, "好 a 不 b ア ก", "a b c d"])))
    names = block.names().to_list()
    assert sorted(names) == sorted(reference.vocabulary_)
    tokens = tokenize(pl.Series(unseen))
    counts, hits = np.zeros((len(unseen), len(names))), block.hits(tokens)
    np.add.at(counts, (tokens.documents[hits.positions], hits.ids), 1)
    expected = reference.transform(unseen).toarray()[:, [reference.vocabulary_[name] for name in names]]
    np.testing.assert_array_equal(counts, expected)


def test_rich_reads_thai_in_runs_of_characters_with_their_marks(features):
    assert {"ไม่ดี", "ไม่ดีเ"} <= set(features("rich", ["ไม่ดีเลย"]).of("ก็ไม่ดีเลย"))


def test_words_are_marked_by_side_and_distance_from_the_query(features):
    text = "a b c nike d e f g h i j"
    marked = [name for name in features("rich", [text], queries=["nike"]).names if name.count(" ") > 1]
    assert sorted(name.removesuffix(" QUERY_TERM") for name in marked) == [
        *["a before", "b just before", "c just before", "d just after", "e just after"],
        *["f after", "g after", "h after", "i after"],
    ]


@pytest.mark.parametrize("step", ["text.tags", "text.negation_scope"])
def test_the_query_is_found_under_a_tag_or_a_negation(features, step):
    names = features("rich", ["not nike"], {step: True}, queries=["nike"]).names
    assert any(name.endswith(" just before QUERY_TERM") for name in names)


@given(st.lists(st.text("abé😂", min_size=1, max_size=8), min_size=1, max_size=8, unique=True))
def test_character_ngrams_are_those_that_two_words_share(words):
    grams = [{f" {w} "[i : i + n] for n in (3, 4, 5) for i in range(len(w) + 3 - n)} for w in words]
    shared = {gram for gram in set().union(*grams) if sum(gram in mine for mine in grams) > 1}
    block = Characters()
    block.fit(words, np.ones(len(words)), len(words))
    names, bags = block.names().to_list(), block.parts(words)
    for row, mine in enumerate(grams):
        assert {names[i][1:-1] for i in bags.take(np.array([row])).ids} == mine & shared


def test_a_nested_value_is_the_words_weight_times_the_blocks_scale(features):
    rich = features("rich", ["good", "bad"], {"+features.blocks.opinion.scale": 3})
    assert rich.of("good good great x")["positive word"] == pytest.approx(3 * (1 + log(2) + 1) / sqrt(4))
