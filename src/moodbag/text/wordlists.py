"""Lists of words: the shipped English ones, and the user's own."""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from moodbag.errors import MoodbagError
from moodbag.paths import shipped


@cache
def stop_words() -> frozenset[str]:
    """English function words, less the negations."""
    return _shipped_words("stop_words.txt")


@cache
def negations() -> frozenset[str]:
    return _shipped_words("negations.txt")


@cache
def near_negations() -> frozenset[str]:
    return _shipped_words("near_negations.txt")


@cache
def negation_ends() -> frozenset[str]:
    return _shipped_words("negation_ends.txt")


@cache
def function_words() -> frozenset[str]:
    return stop_words() | negations()


@cache
def slang() -> frozenset[str]:
    return _shipped_words("slang.txt")


@cache
def rare_words() -> frozenset[str]:
    """Words in WordNet that the spelling dictionary lacks and would take for typing errors."""
    return _shipped_words("rare_words.txt")


@cache
def opinion_words() -> tuple[frozenset[str], frozenset[str]]:
    """The positive and the negative words of Hu and Liu's opinion lexicon."""
    folder = shipped("opinion_lexicon")
    return read_words(folder / "positive-words.txt"), read_words(folder / "negative-words.txt")


@cache
def rated_words(least: float) -> tuple[frozenset[str], frozenset[str]]:
    """The words that VADER's raters put at least this far above zero, and below it, on a scale from -4 to 4."""
    fields = read_text(shipped("vader") / "ratings.tsv").split()
    ratings = dict(zip(fields[::2], map(float, fields[1::2]), strict=True))
    return (
        frozenset(word for word, rating in ratings.items() if rating >= least),
        frozenset(word for word, rating in ratings.items() if rating <= -least),
    )


def read_words(path: str | Path) -> frozenset[str]:
    """A list of words, between line ends or commas. A line that starts with "; " or "# " is a comment."""
    lines = (line.strip() for line in as_token(read_text(path)).split("\n"))
    words = frozenset(entry for line in lines for entry in ([line] if line.isalpha() else _entries(line))) - {
        ""
    }
    if not words:
        raise MoodbagError(f"{path} holds no words. Write one word on each line.")
    return words


def read_text(path: str | Path) -> str:
    """A word list or lexicon file, with every kind of line end as a newline."""
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig")
    except OSError as error:
        raise MoodbagError(f"{path} cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise MoodbagError(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from error


def as_token(word: str) -> str:
    """A listed word, spelled as the tokenizer would."""
    return unicodedata.normalize("NFC", word).lower().replace("’", "'").replace("i\u0307", "i")


def package_file(package: str, name: str) -> Path:
    """A data file of an installed package, found without the cost of importing it."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise MoodbagError(f"{name} comes with the package {package}. Run: pip install {package}")
    return Path(spec.origin).parent / name


def _is_comment(line: str) -> bool:
    """`;)` and `#fail` are tokens, so a comment's mark is followed by a space or by more marks."""
    return line.startswith((";", "#")) and not line.split()[0].strip(";#")


def _entries(line: str) -> list[str]:
    return [] if _is_comment(line) else [entry.strip().strip('"') for entry in line.split(",")]


def _shipped_words(name: str) -> frozenset[str]:
    lines = read_text(shipped("wordlists") / name).split("\n")
    return frozenset(" ".join(line for line in lines if not line.startswith("#")).split())
