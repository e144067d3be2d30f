import pytest

from moodbag.features.resources.wordnet import WordNet, inflections

# Recorded from NLTK 3.10 on WordNet 3.0: wordnet.synsets(word, pos)[0].name(), in the usual part of speech.
FROM_NLTK = {
    "grieving": "grieve.v.01",
    "cats": "cat.n.01",
    "went": "travel.v.01",
    "mice": "mouse.n.01",
    "children": "child.n.01",
    "cities": "city.n.01",
    "churches": "church.n.01",
    "hoped": "hope.v.01",
    "hopped": "hop.v.01",
    "staring": "gaze.v.01",
    "running": "run.v.01",
    "happier": "happy.a.01",
    "quickly": "quickly.r.01",
    "automobile": "car.n.01",
    "sofa": "sofa.n.01",
    "terrible": "awful.s.02",
    "learned": "learn.v.01",
    "traveled": "travel.v.01",
    "news": "news.n.01",
    "number": "number.n.01",
    "angry": "angry.a.01",
    "firemen": "fireman.n.01",
    "purchased": "buy.v.01",
}


@pytest.fixture(scope="module")
def wordnet():
    return WordNet().fit()


def test_synsets_equal_those_of_nltk(wordnet):
    assert wordnet.lookup(list(FROM_NLTK)) == [(synset,) for synset in FROM_NLTK.values()]


@pytest.mark.parametrize("words", ["car automobile cars", "buy purchased bought", "big large", "dog dog's"])
def test_synonyms_and_forms_share_a_synset(wordnet, words):
    (synset,) = set(wordnet.lookup(words.split()))
    assert len(synset) == 1


def test_function_words_slang_and_symbols_have_none(wordnet):
    words = ["i", "was", "it", "us", "a", "he's", "can", "not", "lol", "ur", "o", "2", "URL", ":)", "", "'s"]
    assert wordnet.lookup(words) == [()] * len(words)


def test_inflections_leave_out_words_that_only_look_inflected():
    pairs = set(inflections(["grieve", "go", "bore", "numb", "new", "star"]))
    assert {("grieving", "grieve"), ("went", "go"), ("boring", "bore"), ("stars", "star")} <= pairs
    assert not {"number", "news", "staring"} & {form for form, _ in pairs}
