import random
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from symspellpy import SymSpell, Verbosity

from moodbag.text.spelling import Speller, dictionary_path


@pytest.fixture(scope="module")
def speller():
    return Speller().fit([], np.array([]))


def test_common_errors_are_fixed(speller):
    wrong = ["recieve", "definately", "beautifull", "begining", "occured", "tomorow", "wierd"]
    right = ["receive", "definitely", "beautiful", "beginning", "occurred", "tomorrow", "weird"]
    assert speller.correct(wrong) == right


@pytest.mark.parametrize(
    "words",
    [
        "lol omg im ur thanx gunna sucky missin",
        "dont didnt doesnt youre thats",
        "favorite neighbors traveling canceled colors",
        "PERSON @recieve #recieve reciev3 cafés don't 😂 :) 100000",
        "x" * 100_000,
    ],
    ids=["slang", "contractions", "american", "not letters", "junk"],
)
def test_what_is_no_error_stays(speller, words):
    assert speller.correct(words.split()) == words.split()


def test_words_frequent_in_training_stay_until_a_fit_without_them():
    words = ["plurk", "recieve"]
    speller = Speller().fit(words, np.array([5, 4]))
    assert speller.correct(words) == ["plurk", "receive"]
    assert speller.fit(words, np.array([1, 1])).correct(words) == ["pluck", "receive"]


def test_corrections_equal_symspellpy(speller):
    reference = SymSpell(max_dictionary_edit_distance=1)
    reference.load_dictionary(dictionary_path(), 0, 1)
    rng = random.Random(0)
    typos = set()
    for word in rng.sample(speller.dictionary_, 6000):
        i, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
        head, tail = word[:i], word[i:]
        typos |= {head + letter + tail, head + letter + tail[1:], head + tail[1:], word + letter}
        typos |= {head + tail[1::-1] + tail[2:], letter + head + tail[1:]}
    typos = sorted(w for w in typos - set(speller.protected_) if len(w) >= 5 and not w.endswith("in"))
    assert len(typos) > 30_000

    for typo, corrected in zip(typos, speller.correct(typos), strict=True):
        found = [s for s in reference.lookup(typo, Verbosity.CLOSEST) if s.term.isalpha()]
        assert corrected in ([s.term for s in found if s.count == found[0].count] or [typo])


@given(st.lists(st.text("aehlnrst", min_size=4, max_size=7) | st.text(), unique=True))
def test_a_correction_is_final_and_independent_of_the_other_words(speller, words):
    corrected = speller.correct(words)
    assert corrected == [speller.correct([word])[0] for word in words]
    assert speller.correct(corrected) == corrected
