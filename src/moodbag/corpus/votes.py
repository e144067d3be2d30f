"""The label columns of a file's rows to votes [rows, labels]."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from moodbag.corpus import labels
from moodbag.corpus.corpus import Kind, are_shares
from moodbag.corpus.rows import Rows
from moodbag.errors import MoodbagError, check_choice
from moodbag.io import limits
from moodbag.io.fields import Fields, listed
from moodbag.io.hints import Reading

LIST_KINDS: dict[str, Kind] = {"single": "label", "sets": "labels", "votes": "votes"}
PREDICTED = re.compile(r"^(predicted_)*probability_")  # how `moodbag predict` names its columns
NOT_SCORED = "{}: labels that training lacks are not scored: {}."
OF_UNKNOWN_CLASS = "of a class that training lacks ({}) and data.extra_labels does not name"


class Labelled(NamedTuple):
    rows: Rows
    labels: tuple[str, ...]
    votes: np.ndarray
    kind: Kind
    counted: bool


@dataclass(frozen=True, kw_only=True)
class LabelFields(Fields):
    """The options that say where the labels are and how they are written."""

    label: str | list[str] = "label"
    votes: list[str] | None = None
    label_separator: str | None = None
    label_lists: str | None = None
    label_names: dict[Any, str] | list[str] | None = None
    label_map: dict[Any, str | None] | None = None

    def label_columns(self) -> list[str]:
        return listed(self.votes) or listed(self.label) or ["label"]

    def has_column_per_label(self) -> bool:
        return bool(self.votes) or len(listed(self.label)) > 1

    def labelled(
        self, rows: Rows, roles: list[str], known: tuple[str, ...] | None, holder: str, notes: list[str]
    ) -> Labelled:
        """Votes for the `known` labels of a model, or without them for the labels that these rows have."""
        if self.has_column_per_label() and roles != ["label:marker"]:
            return self._from_columns(rows, roles, known, holder, notes)
        return self._from_cells(rows, roles[0], known, holder, notes)

    def _from_columns(
        self, rows: Rows, roles: list[str], known: tuple[str, ...] | None, holder: str, notes: list[str]
    ) -> Labelled:
        """A column of counts, shares or 0/1 marks for each label."""
        counts = rows.votes(roles) if self.votes else np.column_stack(list(map(rows.flags, roles)))
        counted = not are_shares(counts)
        names = [[labels.tidy(role.partition(":")[2])] for role in roles]
        names = self._renamed(names, holder, notes if known is None else [])
        if not counted:
            names = [[PREDICTED.sub("", name) for name in of_column] for of_column in names]
        found = _spellings(names, (counts > 0).sum(axis=0).tolist())
        known = tuple(found) if known is None else known
        limits.check_labels(len(rows), len(known), holder)
        votes = (counts @ _mentions(names, known)).astype(np.float32)
        if unknown := _unknown(found, known):
            notes.append(NOT_SCORED.format(holder, unknown))
            unscorable = counts.any(axis=1) & ~votes.any(axis=1)
            rows = rows.without(unscorable, OF_UNKNOWN_CLASS.format(unknown), holder, notes)
            votes = votes[~unscorable]
        if self.votes:
            return Labelled(rows, known, votes, "votes", counted)
        return Labelled(rows, known, np.minimum(votes, 1), "labels", counted)

    def _from_cells(
        self, rows: Rows, role: str, known: tuple[str, ...] | None, holder: str, notes: list[str]
    ) -> Labelled:
        """One column whose cells name labels. All work is done once for each distinct cell."""
        column = role.partition(":")[2]
        where, training = f'{holder}, column "{column}",', known is None
        distinct = rows.cells[role].alias("cell").value_counts().sort("cell")
        labels.check_few_enough(distinct["cell"], self.label_separator, self.label_map, where)
        parsed = [labels.in_cell(cell, self.label_separator, where) for cell in distinct["cell"]]
        given, sizes = [names for names, _ in parsed], distinct["count"].to_list()
        has_lists = any(is_list for _, is_list in parsed)
        kind = self._kind_of_lists(given, sizes, column, where, training) if has_lists else "label"
        names = self._renamed(given, holder, notes if training else [])
        found = _spellings(names, sizes)
        if training and kind == "label":
            self._check_classes(found, rows, where, may_be_combined=not has_lists)
        known = tuple(found) if known is None else known
        limits.check_labels(len(rows), len(known), where)
        if (unknown := _unknown(found, known)) and kind != "label":
            notes.append(NOT_SCORED.format(holder, unknown))

        votes = _mentions(names, known)
        is_given, is_named = np.array(list(map(bool, given))), np.array(list(map(bool, names)))
        cell_of_row = rows.cells[role].cast(pl.Enum(distinct["cell"])).to_physical().to_numpy()
        for unwanted, why in (
            (~is_given & (kind != "labels"), "whose list of labels is empty"),
            (is_given & ~is_named, "whose label data.label_map drops"),
            (is_named & ~votes.any(axis=1), OF_UNKNOWN_CLASS.format(unknown)),
        ):
            if unwanted.any():
                rows = rows.without(unwanted[cell_of_row], why, holder, notes)
                cell_of_row = cell_of_row[~unwanted[cell_of_row]]
        votes = votes if kind == "votes" else np.minimum(votes, 1)
        return Labelled(rows, known, votes[cell_of_row], kind, counted=True)

    def _renamed(self, sources: list[list[str]], holder: str, notes: list[str]) -> list[list[str]]:
        for option in ("label_names", "label_map"):
            renamed = labels.renaming(getattr(self, option), option)
            unused = renamed.keys() - {labels.key(name) for names in sources for name in names}
            if unused and option == "label_map":
                notes.append(
                    f"{holder} has no label {', '.join(sorted(unused))}, which data.label_map names."
                )
            sources = [
                [new for old in names if (new := renamed.get(labels.key(old), old))] for names in sources
            ]
        return sources

    def _kind_of_lists(
        self, lists: list[list[str]], sizes: list[int], name: str, where: str, training: bool
    ) -> Kind:
        """Annotation tools write a list for a single label too, and an empty one for a row not yet done."""
        several = [(names, size) for names, size in zip(lists, sizes, strict=True) if len(names) > 1]
        if self.label_lists is not None:
            check_choice("data.label_lists", self.label_lists, LIST_KINDS)
            if self.label_lists == "single" and several:
                raise MoodbagError(
                    f"{where} has a row with several labels. Use data.label_lists=sets or votes."
                )
            return LIST_KINDS[self.label_lists]
        if self.label_separator:
            return "labels"
        if several:
            self._refuse_vectors(lists, name, where)
            repeating = sum(size for names, size in several if len(set(names)) < len(names))
            return "votes" if repeating >= sum(size for _, size in several) / 3 else "labels"
        empty = sum(size for names, size in zip(lists, sizes, strict=True) if not names)
        if not training or len({labels.key(names[0]) for names in lists if names}) < 2:
            return "labels"
        if empty:
            raise self.needs(
                f"{where} is an empty list in {empty:,} of {sum(sizes):,} rows, and no row has two labels.",
                Reading({"label_lists": "single"}, "those rows are not labelled yet"),
                Reading({"label_lists": "sets"}, "no label applies to them"),
            )
        return "label"

    def _refuse_vectors(self, lists: list[list[str]], name: str, where: str) -> None:
        """In [0, 1, 0] or [0.2, 0.8], the labels are the positions."""
        items = {item for names in lists for item in names}
        if len(set(map(len, lists))) == 1 and all(
            re.fullmatch(r"[01]|0\.\d+|[\d.]+e-\d+", item) for item in items
        ):
            positions = [f"{name}.{at}" for at in range(len(lists[0]))]
            are_marks = items <= {"0", "1"}
            raise self.needs(
                f"{where} holds lists of numbers, such as [{', '.join(lists[0][:8])}].",
                Reading({"label" if are_marks else "votes": positions}, "each position stands for a label"),
                *[Reading({"label_lists": "votes"}, "each number is one annotator's label")] * are_marks,
            )

    def _check_classes(self, classes: list[str], rows: Rows, where: str, may_be_combined: bool) -> None:
        are_classes = labels.are_classes(classes, len(rows))
        if (
            may_be_combined
            and self.label_separator is None
            and (found := labels.combination(classes, are_classes))
        ):
            example, mark = found
            readings = [Reading({"label_separator": mark}, "it is several")]
            readings += [Reading({"label_separator": ""}, "it is one class")] * are_classes
            # In `__label__good,Nice soup`, the comma ends the label and the first word seems part of it.
            if rows.are_lines and mark == "," and all(mark in label for label in classes):
                as_table = Reading({"separator": mark}, "the text starts after the comma")
                readings.insert(len(readings) if len(classes) < 50 else 0, as_table)
            raise self.needs(f'{where} holds "{example[:60]}", which looks like several labels.', *readings)
        if not are_classes:
            kind = (
                "an amount, such as a price"
                if labels.are_amounts(classes)
                else "an id, an amount or free text"
            )
            raise MoodbagError(
                f'{where} has {len(classes):,} values in {len(rows):,} rows, such as "{classes[0][:40]}": that is '
                f"{kind}, not a class. Name another column with data.label, or merge values with data.label_map."
            )


def _spellings(lists: list[list[str]], sizes: list[int]) -> list[str]:
    """The labels in these lists, sorted, each as most rows spell it. `sizes` are the rows that have each list."""
    tally = Counter[str]()
    for names, size in zip(lists, sizes, strict=True):
        tally.update(dict.fromkeys(names, size))
    return labels.in_order(labels.spellings(tally).values())


def _mentions(lists: list[list[str]], known: tuple[str, ...]) -> np.ndarray:
    """float32 [lists, known]: how often each list names each label."""
    index = {labels.key(name): at for at, name in enumerate(known)}
    mentions = np.zeros((len(lists), len(known)), np.float32)
    for at, names in enumerate(lists):
        np.add.at(mentions[at], [index[key] for key in map(labels.key, names) if key in index], 1)
    return mentions


def _unknown(found: list[str], known: tuple[str, ...]) -> str:
    """For a message: the labels that a model lacks."""
    keys = set(map(labels.key, known))
    return ", ".join(name[:40] for name in found if labels.key(name) not in keys)[:300]
