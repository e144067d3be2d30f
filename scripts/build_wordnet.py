"""Write data/wordnet/forms.parquet and data/wordlists/rare_words.txt from NLTK's wordnet.zip.

    python scripts/build_wordnet.py path/to/wordnet.zip

The table has a row for each written form: its synset, and its base form if it is an inflection.
"""

import argparse
import re
import tempfile
import textwrap
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nltk
import polars as pl
from symspellpy import SymSpell, Verbosity

from moodbag.text.spelling import CORRECTABLE, dictionary_path
from moodbag.text.wordlists import function_words, slang

DATA = Path(__file__).parent.parent / "data"
WORD = re.compile(r"[a-z](?:['-]?[a-z])+")
EXCEPTION_FILES = {"n": "noun.exc", "v": "verb.exc", "a": "adj.exc", "r": "adv.exc"}
# WordNet counts a lemma over all its forms. This is the part of that count credited to one inflection.
INFLECTED_SHARE = {"n": 0.25, "v": 0.25, "a": 0.05, "r": 0.05}


class Reading(NamedTuple):
    """A lemma in one part of speech: its most frequent synset, and its count over all senses."""

    lemma: str
    pos: str
    synset: str
    uses: int
    capitalised: bool


def read_lemma(wordnet: Any, word: str, pos: str) -> Reading | None:
    senses = wordnet.lemmas(word, pos)
    # Unless WordNet has seen them in use, two letters or an acronym mean something else in a post.
    senses = [s for s in senses if s.count() or not (len(word) <= 2 or s.name().isupper())]
    if not senses:
        return None
    best = max(senses, key=lambda sense: sense.count())
    count = sum(sense.count() for sense in senses)
    named = any(not sense.name().islower() for sense in senses)
    if named and best.name().islower() and count < 3:
        return None  # a name or a rare noun, with little to choose by: John is not a toilet
    return Reading(word, pos, best.synset().name(), count, not best.name().islower())


def regular_forms(word: str, pos: str) -> Iterator[str]:
    consonant_y = re.search(r"[^aeiou]y$", word)
    stem = word[:-1] + "i" if consonant_y else word.removesuffix("e")
    if pos in "nv":
        yield stem + "es" if consonant_y or word.endswith(("s", "x", "z", "ch", "sh")) else word + "s"
        if re.search(r"[^aeiou]o$", word):
            yield word + "es"
    if pos == "n" and word.endswith("man"):
        yield word[:-3] + "men"
    if pos == "v":
        yield stem + "ed"
        yield (word if word.endswith(("ee", "oe", "ye")) else word.removesuffix("e")) + "ing"
    if pos == "a" and len(re.findall(r"[aeiouy]+", word.rstrip("ey"))) == 1:
        yield from (stem + "er", stem + "est")


def read_forms(wordnet: Any) -> tuple[dict[str, list[Reading]], dict[str, list[Reading]]]:
    """The readings of each form, and apart from them the doubtful ones.

    A regular form of an irregular lemma is doubtful: "learned" is right, but "runing" is a typing error
    and "staring" does not come from "star".
    """
    sure: dict[str, list[Reading]] = defaultdict(list)
    doubtful: dict[str, list[Reading]] = defaultdict(list)
    for pos, name in EXCEPTION_FILES.items():
        irregular = defaultdict(list)
        for form, *lemmas in map(str.split, wordnet.raw(name).splitlines()):
            for lemma in lemmas:
                irregular[lemma].append(form)
        for word in sorted(filter(WORD.fullmatch, wordnet.all_lemma_names(pos))):
            reading = None if word in function_words() else read_lemma(wordnet, word, pos)
            if reading is None:
                continue
            for form in [word, *irregular[word]]:
                sure[form].append(reading)
            if "-" in word or (reading.capitalised and not reading.uses):
                continue
            for form in regular_forms(word, pos):
                # American spelling leaves a final l single: "traveled".
                plain = not irregular[word] or form.endswith(("s", "eled", "eling", "aled", "aling"))
                (sure if plain else doubtful)[form].append(reading)
    return sure, doubtful


def choose(form: str, readings: list[Reading]) -> tuple[str, str | None]:
    """The form's synset, and its base form where it is likely to be an inflection."""

    def likelihood(reading: Reading) -> float:
        return (reading.uses + 0.1) * (1 if reading.lemma == form else INFLECTED_SHARE[reading.pos])

    best = max(readings, key=likelihood)
    # A lemma of its own may still be an inflection ("boring", "killing"), but "number" is not "more numb".
    bases = [
        reading
        for reading in readings
        if reading.lemma != form
        and (reading is best or best.pos == "a" or (reading.pos in "nv" and reading.uses >= best.uses))
    ]
    return best.synset, max(bases, key=likelihood).lemma if bases else None


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the tables that moodbag derives from WordNet.")
    parser.add_argument("archive", type=Path, help="wordnet.zip from NLTK's data collection")
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(parser.parse_args().archive) as archive:
        archive.extractall(Path(folder) / "corpora")
        nltk.data.path.insert(0, folder)
        sure, doubtful = read_forms(nltk.corpus.wordnet)

    speller = SymSpell(max_dictionary_edit_distance=1)
    speller.load_dictionary(dictionary_path(), term_index=0, count_index=1)
    rare = [
        form
        for form in sorted(sure)
        if CORRECTABLE.fullmatch(form) and form not in speller.words and speller.lookup(form, Verbosity.TOP)
    ]
    header = "# Derived from WordNet 3.0 (see ../wordnet/LICENSE) by scripts/build_wordnet.py.\n"
    (DATA / "wordlists/rare_words.txt").write_text(header + textwrap.fill(" ".join(rare), 110) + "\n")

    forms = dict(sure)
    for form in doubtful.keys() & speller.words.keys():
        if all(reading.lemma == form for reading in sure.get(form, [])):
            forms[form] = sure.get(form, []) + doubtful[form]
    kept = sorted(filter(WORD.fullmatch, forms.keys() - function_words() - slang()))
    rows = [(form, *choose(form, forms[form])) for form in kept]
    table = pl.DataFrame(rows, schema=dict.fromkeys(["form", "synset", "base"], pl.String), orient="row")
    table.write_parquet(DATA / "wordnet/forms.parquet", compression_level=19)


if __name__ == "__main__":
    main()
