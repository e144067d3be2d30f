import pytest

from moodbag.errors import MoodbagError
from moodbag.text.wordlists import function_words, opinion_words, package_file, read_words, stop_words


def test_negations_are_function_words_but_not_stop_words():
    negations = {"not", "no", "never", "don't", "dont", "can't", "without"}
    assert negations <= function_words() - stop_words()
    assert {"the", "i", "was", "of", "it's"} <= stop_words()
    assert not {"#", "english", "pronouns", "like", "well"} & function_words()


def test_the_opinion_lexicon_is_whole():
    positive, negative = opinion_words()
    assert (len(positive), len(negative)) == (2006, 4783)
    assert {"a+", "good"} <= positive
    assert {"naïve", "bad"} <= negative


@pytest.mark.parametrize(
    "text",
    [
        "good\ndon't\n;)\n#win\n",
        "\ufeffGood \r\n\r\nDon’t\r\n;)\r\n#WIN",
        ";;;;\r; a comment\r# another\rgood\rdon't\r;)\r#win",
        'good, "don\'t",;),#win,\n',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "words.txt").write_bytes(text.encode())
    assert read_words(tmp_path / "words.txt") == {"good", "don't", ";)", "#win"}


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot be read"), (b"\n \n", "holds no words"), (b"caf\xe9", "not UTF-8")],
)
def test_a_bad_list_is_named(tmp_path, content, message):
    if content is not None:
        (tmp_path / "words.txt").write_bytes(content)
    with pytest.raises(MoodbagError, match=f"words.txt.*{message}"):
        read_words(tmp_path / "words.txt")


def test_a_missing_package_is_named():
    with pytest.raises(MoodbagError, match="pip install no_such_package"):
        package_file("no_such_package", "words.txt")
