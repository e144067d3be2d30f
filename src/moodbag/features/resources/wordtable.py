"""A mapping from words to feature names, stored so that it is small on disk and quick to load."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from moodbag.parts import register


@register("word_table")
@dataclass(eq=False, repr=False)
class WordTable:
    """`words[i]` has the tab-separated feature names in `entries[rows[i]]`. Words with equal names share an entry."""

    words: list[str]
    rows: np.ndarray
    entries: list[str]

    @classmethod
    def of(cls, names: Mapping[str, Iterable[str]]) -> Self:
        entries: dict[str, int] = {}
        rows = [entries.setdefault("\t".join(entry), len(entries)) for entry in names.values()]
        return cls(list(names), np.array(rows, dtype=np.int32), list(entries))

    @cached_property
    def _names_of(self) -> dict[str, tuple[str, ...]]:
        names = [tuple(entry.split("\t")) for entry in self.entries]
        return dict(zip(self.words, map(names.__getitem__, self.rows.tolist()), strict=True))

    def lookup(self, words: list[str]) -> list[tuple[str, ...]]:
        """Each word's feature names, or none. An unlisted possessive (`dog's`) is looked up as its noun."""
        get = self._names_of.get
        return [get(word) or get(word.removesuffix("'s"), ()) for word in words]

    def lookup_prefixes(self, words: list[str]) -> list[tuple[str, ...]]:
        """The names of the longest listed word that each word starts with, or none."""
        return list(map(self._names_of_prefix, words))

    @cached_property
    def _beginnings(self) -> set[str]:
        return {word[:end] for word in self.words for end in range(1, len(word) + 1)}

    def _names_of_prefix(self, word: str) -> tuple[str, ...]:
        names: tuple[str, ...] = ()
        for end in range(1, len(word) + 1):
            if word[:end] not in self._beginnings:
                break
            names = self._names_of.get(word[:end], names)
        return names
