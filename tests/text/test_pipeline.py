import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from moodbag import MoodbagError
from moodbag.text.pipeline import TextPipeline


def through(texts, queries=None, **switches):
    steps = TextPipeline(**switches)
    tokens = steps.tokenize(pl.Series(texts), queries and pl.Series(queries, dtype=pl.String))
    return [" ".join(words) for words in steps.fit(tokens).refine(tokens).lists()]


@pytest.mark.parametrize(
    ("switch", "text", "off", "on"),
    [
        ("html", "<b>a</b>&amp;", "< b > a < / b > & amp ;", "a &"),
        ("emoticons", "ok :) 😂 <3 !", "ok !", "ok :) 😂 <3 !"),
        ("punctuation", "ok, :) 😂 no!", "ok :) 😂 no", "ok , :) 😂 no !"),
        ("squeeze", "huuuungry huungry 1000", "huuuungry huungry 1000", "huungry huungry 1000"),
        ("links", "at http://a.b/c www.d.e", "at http://a.b/c www.d.e", "at URL URL"),
        ("mentions", "@ann @ home", "@ann @ home", "PERSON @ home"),
        ("smile_classes", ":-) :D 😊 :( 😭", ":-) :d 😊 :( 😭", "SMILE SMILE SMILE FROWN FROWN"),
        ("spelling", "beautifull lol dont", "beautifull lol dont", "beautiful lol dont"),
        ("stop_words", "it is not the end", "it is not the end", "not end"),
        ("stem", "running ponies is", "running ponies is", "run poni is"),
        ("tags", "the dog is", "the dog is", "the/DT dog/NN is/VBZ"),
        ("negation_scope", "not so good , fine", "not so good , fine", "not NOT_so NOT_good , fine"),
        ("negation_scope", "isn't bad but ok", "isn't bad but ok", "isn't NOT_bad but ok"),
    ],
)
def test_each_switch(switch, text, off, on):
    assert through([text], **{switch: False}) == [off]
    assert through([text], **{switch: True}) == [on]


def test_a_switch_is_true_or_false():
    with pytest.raises(MoodbagError, match=r"text\.stem=yes is not an option"):
        TextPipeline(stem="yes")


def test_stems_are_porters():
    words = ["caresses", "relational", "hopefulness", "agreed", "sensibility", "happy", "falling", "adoption"]
    reference = PorterStemmer(PorterStemmer.ORIGINAL_ALGORITHM)
    assert through(words, stem=True) == [reference.stem(word) for word in words]


def test_each_rows_own_query_is_replaced_whole():
    texts = ["New York's fine, new day", "#nike beats Adidas", "nike", "new", "york nikes"]
    queries = ["new york", "Nike", None, "new york", "nike"]
    assert through(texts, queries, query=True) == [
        "QUERY_TERM fine , new day",
        "QUERY_TERM beats adidas",
        "nike",
        "new",
        "york nikes",
    ]
    assert through(["nike"], ["nike"]) == ["nike"]


@given(st.lists(st.tuples(st.text("ab", max_size=24), st.text("ab", max_size=9)), min_size=1, max_size=4))
def test_a_query_is_found_wherever_a_plain_search_finds_it(rows):
    texts, queries = ([" ".join(letters) for letters in column] for column in zip(*rows, strict=True))
    found = ["QUERY_TERM" in text for text in through(texts, queries, query=True)]
    assert found == [query != "" and query in text for text, query in rows]


def test_each_line_of_a_query_is_a_term_of_its_own():
    texts = ["Breaking Bad on Netflix, not bad", "netflix", "a b c d", "x"]
    queries = ["netflix\nbreaking bad", None, "b c\n\na b\na", "\n" * 300 + "x"]
    masked = ["QUERY_TERM on QUERY_TERM , not bad", "netflix", "QUERY_TERM d", "QUERY_TERM"]
    assert through(texts, queries, query=True) == masked


@given(st.text("abc", max_size=16), st.lists(st.text("abc", min_size=1, max_size=3), min_size=1, max_size=4))
def test_terms_hide_the_words_that_they_cover_in_any_order(text, terms):
    covered = {
        at + n for term in terms for at in range(16) if text.startswith(term, at) for n in range(len(term))
    }
    queries = ["\n".join(map(" ".join, order)) for order in (terms, terms[::-1])]
    one, other = through([" ".join(text)] * 2, queries, query=True)
    assert one == other
    assert one.replace("QUERY_TERM", "").split() == [x for at, x in enumerate(text) if at not in covered]


def test_a_negation_ends_with_its_text():
    assert through(["never", "", "good"], negation_scope=True) == ["never", "", "good"]


def test_a_negation_ends_at_punctuation_that_is_dropped():
    assert through(["not bad. good"], negation_scope=True, punctuation=False) == ["not NOT_bad good"]


SWITCHES = ["html", "emoticons", "punctuation", "squeeze", "links", "mentions", "query", "smile_classes"]
WORDS = ["not", "the", "Goood", "nike", "@ann", ":)", ".", "<b>", "www.a.b", "running", "{0}", "😭"]


@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), min_size=1, max_size=5),
    st.fixed_dictionaries(dict.fromkeys([*SWITCHES, "stop_words", "stem", "negation_scope"], st.booleans())),
)
def test_no_text_depends_on_its_neighbours(texts, switches):
    steps = TextPipeline(**switches)
    tokens = steps.tokenize(pl.Series(texts), pl.Series(["the nike"] * len(texts)))
    together = steps.fit(tokens).refine(tokens)
    assert together.lists() == [steps.refine(steps.locate(text, "the nike")).lists()[0] for text in texts]
    assert len(set(together.words)) == len(together.words) == len(np.unique(together.ids))


@pytest.mark.parametrize(
    ("typed", "plain"),
    [("I DON`T", "i don't"), ("don´t", "don't"), ("İyi İYİ", "iyi iyi"), ("`so` ``good", "` so ` ` ` good")],
)
def test_lookalikes_give_the_plain_tokens(typed, plain):
    steps = TextPipeline()
    assert steps.tokenize(pl.Series([typed])).lists() == steps.locate(typed).lists() == [plain.split()]
