"""The labelled rows that systems are asked about, and how a system's own rows and labels are matched to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from moodbag.corpus.corpus import text_keys
from moodbag.corpus.duplicates import duplicate_keys
from moodbag.corpus.labels import POLARITY, key
from moodbag.evaluation.answers import copy_numbers, identities, row_hashes
from moodbag.io.fields import strip_texts


@dataclass(frozen=True)
class LabelSet:
    """The labels of a table, and the ways in which a system may spell them."""

    names: tuple[str, ...]
    exclusive: bool
    renamed: Mapping[str, str]  # by --map: from a label's key to its new name

    @classmethod
    def of(cls, labels: Sequence[str], exclusive: bool, renamed: Mapping[str, str]) -> "LabelSet":
        names = [renamed.get(key(label), label) for label in labels]
        return cls(tuple({key(name): name for name in names}.values()), exclusive, renamed)

    def translation(self, labels: Sequence[str]) -> np.ndarray:
        """bool [labels, names]. Letter case is ignored, and "pos" is "positive" where no closer match exists."""
        ours = list(map(key, self.names))
        theirs = [key(self.renamed.get(key(label), label)) for label in labels]
        column_of = {name: column for column, name in enumerate(ours)}
        for name in set(theirs).intersection(POLARITY).difference(ours):
            alike = [other for other in ours if POLARITY.get(other) == POLARITY[name]]
            if len(alike) == 1 and alike[0] not in theirs:
                column_of[name] = column_of[alike[0]]
        return np.array([column_of.get(name, -1) for name in theirs], int)[:, None] == np.arange(len(ours))


@dataclass(frozen=True, eq=False)
class Asked:
    texts: pl.Series
    queries: pl.Series | None
    truth: np.ndarray  # bool [rows, labels]
    labels: LabelSet
    from_run: bool  # they are a run's test rows, and not those of --truth
    strip: str | None = None  # the pattern that has been removed from the texts

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def identities(self) -> np.ndarray:
        return identities(self.texts, self.queries, self.truth)

    @cached_property
    def _keys(self) -> np.ndarray:
        return duplicate_keys(self.texts)

    def keys(self, strip: str | None) -> np.ndarray:
        """`Corpus.keys`, for a model that removes this pattern from its texts."""
        return self._keys if strip in (None, self.strip) else duplicate_keys(strip_texts(self.texts, strip))

    def find(
        self, texts: pl.Series, queries: pl.Series | None, truth: np.ndarray | None, strip: str | None = None
    ) -> np.ndarray:
        """For each row, its position among these others, or -1. The others have had `strip` removed.

        Rows agree in their text or, failing that, in all but its case and spacing; and in their query and truth
        where both sides have one.
        """
        has_queries = all(
            cells is not None and cells.is_not_null().any() for cells in (self.queries, queries)
        )
        sides = [
            (strip_texts(self.texts, strip), self.queries, self.truth),
            (strip_texts(texts, self.strip), queries, truth),
        ]
        found = np.full(len(self), -1)
        for form in (lambda cells: cells, lambda cells: text_keys(cells.str.strip_chars_start("'"))):
            wanted, offered = (
                row_hashes(form(cells), asked if has_queries else None, None if truth is None else marks)
                for cells, asked, marks in sides
            )
            found = np.where(found < 0, _positions(wanted, offered), found)
            if found.min() >= 0:
                break
        return found


def _positions(wanted: np.ndarray, offered: np.ndarray) -> np.ndarray:
    """The first copy of a value finds the first, and so on. Where copies run out, they are used again."""
    order = np.argsort(offered, kind="stable")
    first, end = (offered[order].searchsorted(wanted, side) for side in ("left", "right"))
    return np.where(
        end > first, np.append(order, -1)[first + copy_numbers(wanted) % (end - first).clip(1)], -1
    )


@dataclass(frozen=True, eq=False)
class Reply:
    """A system's answers for all the rows asked, in the table's labels."""

    predicted: np.ndarray  # bool [rows, labels]
    probabilities: np.ndarray  # the same shape
    left_out: dict[str, np.ndarray]  # a reason, with {} for the system's name: bool [rows]
    notes: list[str]
    folds: np.ndarray | None = None
