import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tag.perceptron import PerceptronTagger

from moodbag.text import tagging
from moodbag.text.tagging import Tagger, read_nltk_model, treebank_tokens

TEXT = (
    "i we the a that over back like run runs love well so to of is was not don't i'm dog's cant well-known "
    "2009 12 3rd -ish URL PERSON . , ! :) 😂 zxqv blorping quickly naïve"
)
WORDS = TEXT.split()


@pytest.fixture(scope="module")
def tagger():
    return Tagger().fit()


@pytest.fixture(scope="module")
def nltk_tagger():
    return PerceptronTagger.decode_json_obj(read_nltk_model())


def tag(tagger, documents):
    index = {}
    ids = np.array([index.setdefault(word, len(index)) for words in documents for word in words], np.int32)
    offsets = np.cumsum([0, *map(len, documents)])
    tags = [tagger.tags_[i] for i in tagger.tag(list(index), ids, offsets)]
    return [tags[start:end] for start, end in pairwise(offsets)]


def tag_with_nltk(nltk_tagger, words):
    pieces = [treebank_tokens(word) for word in words]
    tagged = nltk_tagger.tag([piece for word in pieces for piece in word])
    return [tagged[start][1] for start in np.cumsum([0, *map(len, pieces)])[:-1]]


@given(st.lists(st.lists(st.sampled_from(WORDS) | st.text(min_size=1, max_size=5), max_size=12), max_size=6))
def test_tags_equal_those_of_nltk(tagger, nltk_tagger, documents):
    assert tag(tagger, documents) == [tag_with_nltk(nltk_tagger, words) for words in documents]


def test_a_document_that_spans_blocks_equals_nltk(tagger, nltk_tagger, monkeypatch):
    monkeypatch.setattr(tagging, "_BLOCK", 97)
    words = random.Random(0).choices(WORDS * 300 + tagger.keys_, k=4000)
    assert tag(tagger, [words]) == [tag_with_nltk(nltk_tagger, words)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("i don't like it", "PRP VBP VB PRP"),
        ("i dont like it", "PRP VBP VB PRP"),
        ("i'm going home :)", "PRP VBG NN ."),
        ("u can't run 😂", "PRP MD VB ."),
        ("they love the long run", "PRP VBP DT JJ NN"),
    ],
)
def test_informal_lower_case_text_gets_sensible_tags(tagger, text, expected):
    assert tag(tagger, [text.split()]) == [expected.split()]


@pytest.mark.parametrize("word", ["were", "its", "well", "whom", "whereas", "want", "id", ",", "$"])
def test_what_only_looks_like_a_contraction_or_emoticon_stays(word):
    assert treebank_tokens(word) == (word,)
