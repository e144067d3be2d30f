"""Texts with what is known about each."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal

import numpy as np
import polars as pl

from moodbag._native.numbering import Numbering
from moodbag.corpus.duplicates import duplicate_keys
from moodbag.errors import MoodbagError

Kind = Literal["label", "labels", "votes"]

SPACES = " \t\r\n\u00a0\u2009\u202f\u3000"


def are_shares(votes: np.ndarray) -> bool:
    """Whether these are numbers from 0 to 1, and no mere 0/1 marks."""
    return bool(((votes >= 0) & (votes <= 1)).all() and (votes != votes.round()).any())


def text_keys(texts: pl.Series) -> pl.Series:
    """UInt64 [rows], equal for texts that are equal but for case and spacing. Never store them.

    It is for dropping copies, which must lose no text that differs. Splits use the wider `Corpus.keys`.
    """
    key = pl.col("text").str.to_lowercase().str.replace_many(list(SPACES), [""]).hash()
    return texts.to_frame("text").lazy().select(key).collect(engine="streaming").to_series()


@dataclass(frozen=True, eq=False)
class Corpus:
    """Rows of text with one label, several labels or vote counts. A given label counts as one vote."""

    texts: pl.Series  # String, no nulls
    labels: tuple[
        str, ...
    ]  # sorted, numbers by value, so that a file's order of rows and columns decides nothing
    votes: np.ndarray  # float32 [rows, labels]
    kind: Kind
    queries: pl.Series | None = None  # String; null where a row has none
    weights: np.ndarray | None = None  # float32 [rows]
    times: np.ndarray | None = None  # [rows], larger is later
    groups: pl.Series | None = None  # String; rows of one group stay on one side of a split
    by: pl.Series | None = None  # String, named as its column: the test figures are also given for each value
    seen: np.ndarray | None = None  # bool [rows]: the `init` model knows it or its group: never held out
    columns: pl.DataFrame | None = None  # the rows as the file has them, for predictions.csv
    counted: bool = True  # False where the votes are shares from 0 to 1, which do not say how many voted

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def keys(self) -> np.ndarray:
        """int64 [rows], equal for near-duplicates."""
        return duplicate_keys(self.texts)

    def among(self, keys: np.ndarray) -> np.ndarray:
        """bool [rows]: whether the row's key is one of these."""
        return Numbering.of(keys).find(self.keys) >= 0

    def after_learning(self, keys: np.ndarray) -> "Corpus":
        """With the rows marked as `seen` whose key is among those that a model has learned from, and their groups.

        A text that several groups share, such as "thanks", does not tell which of them the model knows.
        """
        seen = self.among(keys)
        if self.groups is not None:
            known = pl.DataFrame({"key": self.keys, "group": self.groups}).filter(seen)
            groups = known.filter(pl.col("group").n_unique().over("key") == 1)["group"]
            seen = seen | self.groups.is_in(groups.implode()).fill_null(False).to_numpy()
        return replace(self, seen=seen)

    def fingerprint(self, answers: np.ndarray) -> str:
        """Equal for the same texts in the same order, with the same votes or right answers."""
        digest = sha256(json.dumps(self.labels).encode())
        for start in range(0, len(self), 50_000):
            digest.update(self.texts[start : start + 50_000].str.join("\0").cast(pl.Binary).item() + b"\0")
        digest.update(answers.tobytes())
        return digest.hexdigest()[:32]

    def shares(self) -> np.ndarray:
        """Each label's share of its row's votes."""
        totals = self.votes.sum(1, keepdims=True)
        return self.votes / np.where(totals > 0, totals, 1)

    def _per_row(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if hasattr(value, "shape")}

    def with_labels(self, labels: tuple[str, ...]) -> "Corpus":
        """With a column of votes for each of the training labels, among which its own must be."""
        if unknown := set(self.labels) - set(labels):
            raise MoodbagError(
                f'The label "{min(unknown)}" is not among those of training: {", ".join(labels)}.'
            )
        votes = np.zeros((len(self), len(labels)), np.float32)
        votes[:, [labels.index(label) for label in self.labels]] = self.votes
        return replace(self, labels=labels, votes=votes)

    def take(self, rows: np.ndarray) -> "Corpus":
        """The rows at these positions."""
        return replace(self, **{name: value[rows] for name, value in self._per_row().items()})

    def join(self, other: "Corpus") -> "Corpus":
        """These rows, then the other's, with the fields that both have. Rows without a group get none."""
        if self.labels != other.labels:
            raise MoodbagError(f"Cannot join rows labelled {self.labels} with rows labelled {other.labels}.")
        theirs = other._per_row()
        if self.groups is not None and other.groups is None:
            theirs["groups"] = self.groups.clear(len(other))
        joined: dict[str, Any] = {}
        for name, mine in self._per_row().items():
            if name not in theirs:
                joined[name] = None
            elif isinstance(mine, np.ndarray):
                joined[name] = np.concatenate([mine, theirs[name]])
            elif isinstance(mine, pl.DataFrame):
                joined[name] = pl.concat([mine, theirs[name]], how="diagonal_relaxed")
            else:
                joined[name] = pl.concat([mine, theirs[name]])
        return replace(self, **joined)
