"""A word's most frequent WordNet sense, looked up in a table: the shipped one, or one built from the user's files."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from moodbag import storage
from moodbag.errors import MoodbagError
from moodbag.features.resources.wordnet_files import content_hashes
from moodbag.features.resources.wordtable import WordTable
from moodbag.parts import fitted, register
from moodbag.paths import cache_folder, shipped
from moodbag.text.wordlists import function_words


@register("wordnet")
@dataclass
class WordNet:
    """WordNet 3.0, or the English WordNet in the folder or zip file at `path`."""

    path: str | None = None
    table_: WordTable = fitted()

    def __post_init__(self) -> None:
        if not isinstance(self.path, str | Path | None):
            raise MoodbagError(f"features.wordnet={self.path} must be a path, such as ./{self.path}.")

    def fit(self) -> Self:
        self.table_ = _own_synsets(self.path) if self.path else _synsets()
        return self

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        """One synset name for each word, such as `grieve.v.01`; none for a function or unknown word."""
        return self.table_.lookup(words)

    def spellings(self) -> list[str]:
        """The words of the user's WordNet. The speller already knows those of WordNet 3.0."""
        return _own_synsets(self.path).words if self.path else []

    @property
    def description(self) -> str:
        source = f"WordNet ({Path(self.path).name})" if self.path else "WordNet 3.0"
        return f"{source}: {len(self.table_.entries):,} synsets, the most frequent sense of each word"


def inflections(words: list[str]) -> list[tuple[str, str]]:
    """The (inflected form, base form) pairs of WordNet 3.0 whose base form is among `words`."""
    return _forms().filter(pl.col("base").is_in(words)).select("form", "base").rows()


@cache
def _forms() -> pl.DataFrame:
    return pl.read_parquet(shipped("wordnet") / "forms.parquet")


@cache
def _synsets() -> WordTable:
    return _word_table(_forms())


def _word_table(forms: pl.DataFrame) -> WordTable:
    rows = forms["synset"].rank("dense").to_numpy().astype(np.int32) - 1
    return WordTable(forms["form"].to_list(), rows, forms["synset"].unique().sort().to_list())


def _own_synsets(path: str) -> WordTable:
    source = Path(path).expanduser()
    key = sha256(repr((content_hashes(source), _builder())).encode()).hexdigest()
    return _cached(source, cache_folder() / "wordnet" / f"{key}.safetensors")


@cache
def _builder() -> tuple[object, ...]:
    """All that a table depends on, other than the WordNet's files."""
    code = [sha256(file.read_bytes()).digest() for file in sorted(Path(__file__).parent.glob("word*.py"))]
    return code, sorted(function_words()), version("nltk"), version("symspellpy")


@lru_cache(maxsize=2)
def _cached(source: Path, entry: Path) -> WordTable:
    """The table in the cache's file `entry`, built first if that is missing or damaged.

    Parallel jobs wait while one builds. If the cache cannot be written, each process builds for itself.
    """
    from filelock import FileLock  # slow to import, and predicting never needs it

    with ExitStack() as stack:
        with suppress(OSError):
            entry.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(entry.with_suffix(".lock")))
        with suppress(MoodbagError):
            return storage.read(entry)
        table = _build(source)
        with suppress(MoodbagError, OSError):
            storage.write(table, entry)
        return table


def _build(source: Path) -> WordTable:
    from moodbag.features.resources.wordnet_forms import read_forms  # imports NLTK

    forms = read_forms(source).table()
    if forms.is_empty():
        raise MoodbagError(f"The WordNet in {source} has no English words. Check its index files.")
    return _word_table(forms)
