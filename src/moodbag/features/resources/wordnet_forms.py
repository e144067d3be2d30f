"""Build, through NLTK, the table that gives each written form of a WordNet its synset and its base form.

This one module builds the shipped table (scripts/build_wordnet.py) and that of `features.wordnet=PATH`.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import nltk
import polars as pl
from nltk.corpus.reader import WordNetCorpusReader

from moodbag.errors import MoodbagError
from moodbag.features.resources.wordnet_files import COUNT_FILES, PARTS_OF_SPEECH, read_files
from moodbag.text.spelling import dictionary_path
from moodbag.text.wordlists import function_words, read_text

WORD = re.compile(r"[a-z](?:['-]?[a-z]|[0-9])+")
# WordNet counts a lemma over all its forms. This is the part of that count credited to one inflection.
INFLECTED_SHARE = {"n": 0.25, "v": 0.25, "a": 0.05, "r": 0.05}
# Slang that WordNet 3.0 already lists, mostly in another sense: "cos" is not a cosine. These forms get a synset
# only from a WordNet that counts SLANG_USES uses of them. All other slang is treated as any word is.
LISTED_SLANG = frozenset({
    "atm", "bling", "cos", "dis", "fugly", "kinda", "meme", "memes", "ooh", "roomie",
    "sup", "tho", "totes", "tweeted", "tweeting", "tweets", "wow", "yay", "yea", "yeah",
})  # fmt: skip
SLANG_USES = 5


class MorphAnalysis(NamedTuple):
    """A lemma in one part of speech: its most frequent synset, and its count over all senses."""

    lemma: str
    pos: str
    synset: str
    uses: int
    capitalised: bool


class Forms(NamedTuple):
    """The analyses of each written form.

    A regular form of an irregular lemma is doubtful: "learned" is right, but "runing" is a typing error
    and "staring" does not come from "star".
    """

    sure: dict[str, list[MorphAnalysis]]
    doubtful: dict[str, list[MorphAnalysis]]

    def table(self) -> pl.DataFrame:
        """Columns form, synset and base. A doubtful form is kept only if the spelling dictionary has it."""
        forms = dict(self.sure)
        for form in self.doubtful.keys() & read_text(dictionary_path()).split():
            if all(analysis.lemma == form for analysis in self.sure.get(form, [])):
                forms[form] = self.sure.get(form, []) + self.doubtful[form]
        for form in forms.keys() & LISTED_SLANG:
            if all(analysis.uses < SLANG_USES for analysis in forms[form]):
                del forms[form]
        kept = sorted(filter(WORD.fullmatch, forms.keys() - function_words()))
        rows = [(form, *choose(form, forms[form])) for form in kept]
        return pl.DataFrame(rows, schema=dict.fromkeys(["form", "synset", "base"], pl.String), orient="row")


class EnglishReader(WordNetCorpusReader):
    def map_wn(self, version: str = "wordnet") -> None:
        """NLTK would load a downloaded WordNet 3.0 here, to align other languages with it."""


def read_forms(path: Path) -> Forms:
    """All forms of the WordNet in this folder or zip file."""
    files = read_files(path)
    with _nltk_folder(files) as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        warnings.filterwarnings("error", "No WordNet synset found")
        try:
            return _forms(EnglishReader(folder, None), _sense_counts(files))
        except Exception as error:  # NLTK's parser fails with whatever a malformed line leads to
            raise MoodbagError(
                f"NLTK cannot read the WordNet in {path} ({str(error)[:200] or type(error).__name__}). Its files "
                "must be UTF-8 in the wndb format, in which a synset's number is the byte offset of its line."
            ) from error


@contextmanager
def _nltk_folder(files: dict[str, bytes]) -> Iterator[str]:
    """A private copy of the files. NLTK reads only below `nltk.data.path`, and follows no link out of it."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            Path(folder, name).touch(0o600)
            Path(folder, name).write_bytes(content)
        nltk.data.path.append(folder)
        try:
            yield folder
        finally:
            nltk.data.path.remove(folder)


def _sense_counts(files: dict[str, bytes]) -> Counter[str]:
    """Uses by sense key, as `Lemma.count` gives them; but that searches the file anew for each sense."""
    content = next((files[name] for name in COUNT_FILES if name in files), b"")
    lines = filter(None, map(str.split, content.decode().splitlines()))
    return Counter({fields[0]: int(fields[-1]) for fields in lines})


def _forms(wordnet: EnglishReader, counts: Counter[str]) -> Forms:
    sure: dict[str, list[MorphAnalysis]] = defaultdict(list)
    doubtful: dict[str, list[MorphAnalysis]] = defaultdict(list)
    for pos, name in PARTS_OF_SPEECH.items():
        irregular = defaultdict(list)
        for form, *lemmas in map(str.split, wordnet.raw(f"{name}.exc").splitlines()):
            for lemma in lemmas:
                irregular[lemma].append(form)
        for word in sorted(filter(WORD.fullmatch, wordnet.all_lemma_names(pos))):
            analysis = None if word in function_words() else _analysis(wordnet, counts, word, pos)
            if analysis is None:
                continue
            for form in [word, *irregular[word]]:
                sure[form].append(analysis)
            if "-" in word or (analysis.capitalised and not analysis.uses):
                continue
            for form in regular_forms(word, pos):
                # American spelling leaves a final l single: "traveled".
                plain = not irregular[word] or form.endswith(("s", "eled", "eling", "aled", "aling"))
                (sure if plain else doubtful)[form].append(analysis)
    return Forms(sure, doubtful)


def _analysis(wordnet: EnglishReader, counts: Counter[str], word: str, pos: str) -> MorphAnalysis | None:
    senses = wordnet.lemmas(word, pos)
    # Unless WordNet has seen them in use, two letters or an acronym mean something else in a post.
    senses = [s for s in senses if counts[s.key()] or not (len(word) <= 2 or s.name().isupper())]
    if not senses:
        return None
    best = max(senses, key=lambda sense: counts[sense.key()])
    uses = sum(counts[sense.key()] for sense in senses)
    named = any(not sense.name().islower() for sense in senses)
    if named and best.name().islower() and uses < 3:
        return None  # a name or a rare noun, with little to choose by: John is not a toilet
    return MorphAnalysis(word, pos, best.synset().name(), uses, not best.name().islower())


def regular_forms(word: str, pos: str) -> Iterator[str]:
    """The inflections that English spelling rules give: plurals, verb forms and comparatives."""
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


def choose(form: str, analyses: list[MorphAnalysis]) -> tuple[str, str | None]:
    """The form's synset, and its base form where it is likely to be an inflection."""

    def likelihood(analysis: MorphAnalysis) -> float:
        return (analysis.uses + 0.1) * (1 if analysis.lemma == form else INFLECTED_SHARE[analysis.pos])

    best = max(analyses, key=likelihood)
    # A lemma of its own may still be an inflection ("boring", "killing"), but "number" is not "more numb".
    bases = [
        analysis
        for analysis in analyses
        if analysis.lemma != form
        and (analysis is best or best.pos == "a" or (analysis.pos in "nv" and analysis.uses >= best.uses))
    ]
    return best.synset, max(bases, key=likelihood).lemma if bases else None
