"""Labelled files to `Corpus`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from moodbag.corpus import labels
from moodbag.corpus.advice import likely_labels
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.markers import label_by_markers
from moodbag.corpus.rows import Rows, passes, value_keys
from moodbag.corpus.votes import LabelFields
from moodbag.errors import MoodbagError
from moodbag.io.chunk import Chunk
from moodbag.io.dates import parse_times
from moodbag.io.fields import candidates, find, listed
from moodbag.io.files import matching
from moodbag.io.header import fold
from moodbag.io.hints import NeedsOptions, Options, Reading, as_override, completed
from moodbag.io.profiles import Profile
from moodbag.io.readers import chunks

SPREADSHEET_ERRORS = ["#N/A", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!"]
TOTALS = re.compile(r"(grand )?(totals?|sum):?[\d\s.,-]*", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Schema(LabelFields):
    """Which columns mean what. conf/data/file.yaml explains each field."""

    weight: str | None = None
    time: str | None = None
    time_format: str | None = None
    group: str | None = None
    by: str | None = None
    filter: dict[str, Any] | None = None
    markers: dict[str, list[str] | None] | None = None
    unmarked: str | None = None
    reposts: str | None = None

    def corpus(
        self, paths: Any, known: tuple[str, ...] | None = None, whole: bool = True
    ) -> tuple[Corpus, list[str]]:
        """Training rows, or with `known` labels, rows to score a model on; and notes for the user.

        Rows that no file will show again need not be `whole`, with all their columns.
        """

        def attempt(options: Options) -> None:
            corpus, _ = replace(self, **options)._corpus(paths, known, whole=False)
            if known is None:
                check_can_train(corpus, paths)

        try:
            return self._corpus(paths, known, whole)
        except NeedsOptions as error:
            raise completed(error, attempt) from None
        except MoodbagError as error:
            # A file to score may be laid out otherwise than the training file was.
            unset: Options = {key: None for key in ("columns", "separator", "format") if getattr(self, key)}
            if known and unset:
                hint = completed(self.needs(str(error), Reading(unset)), attempt)
                if not hint.readings[0].remaining:
                    raise hint from None
            raise

    def _corpus(self, paths: Any, known: tuple[str, ...] | None, whole: bool) -> tuple[Corpus, list[str]]:
        holder, notes = ", ".join(listed(paths)), list[str]()
        rows = self._rows(matching(paths), holder, notes, known is None, whole)
        roles = [role for role in rows.cells.columns if role.startswith("label:")]
        if self.markers and not roles:
            rows = label_by_markers(rows, self.markers, self.unmarked, self.reposts, holder, notes)
            roles = ["label:marker"]
        rows = rows.without(
            rows.cells.select(_unlabelled(roles)).to_series(), "without a label", holder, notes
        )
        rows, names, votes, kind, counted = self.labelled(rows, roles, known, holder, notes)
        if empty := (rows.cells["text"].str.strip_chars() == "").sum():
            if empty == len(rows):
                raise MoodbagError(f"{holder} has only empty texts. Check data.text and data.strip.")
            notes.append(f"{holder}: the text is empty in {empty:,} of {len(rows):,} rows.")
        return Corpus(
            rows.cells["text"],
            names,
            votes,
            kind,
            counted=counted,
            columns=rows.columns,
            **self._extras(rows, known is None),
        ), notes

    def _rows(self, paths: list[Path], holder: str, notes: list[str], training: bool, whole: bool) -> Rows:
        wanted = listed(self.text) + ([] if self.markers else self.label_columns())
        cells, columns, are_lines = list[pl.DataFrame](), [], False
        for path in paths:
            read: Iterator[Chunk] = chunks(path, wanted, self)
            if not cells or are_lines:  # once a table has the columns, a hint for another would not fit both
                read = self._checked(read, str(path), training)
            for chunk, following in pairwise(chain(read, [None])):
                if chunk and chunk.frame.width:
                    frame, roles = self._roles(chunk, str(path), training, following is None, notes)
                    columns.extend([frame] * whole)
                    cells.append(roles)
                    notes.extend(chunk.notes)
                    are_lines = chunk.own_names
                    if following and len(cells).bit_count() == 1:  # at each doubling, to stay linear
                        self._refuse_ids(cells, holder)
        if not sum(map(len, cells)):
            raise MoodbagError(f"{holder} is empty: it has no rows of data. Check that it was saved whole.")
        rows = Rows(
            pl.concat(cells, how="diagonal", rechunk=True),
            pl.concat(columns, how="diagonal") if whole else None,
            are_lines,
        )
        for name, allowed in self._filters().items():
            kept = passes(rows.cells[f"filter:{name}"], allowed)
            rows = rows.without(~kept, f"that fail data.filter on {name}", holder, notes)
        return rows

    def _checked(self, read: Iterator[Chunk], holder: str, training: bool) -> Iterator[Chunk]:
        """The chunks, if the first has every column that the options name."""
        for first in read:
            if first.frame.width and not first.own_names:
                named = self.text_columns(first) + self._named_columns(first, holder, training)
                self.require(named, first, read, holder)
            yield first
            yield from read

    def _refuse_ids(self, so_far: list[pl.DataFrame], holder: str) -> None:
        """Before the rest of a large file is read."""
        if self.markers or self.has_column_per_label():
            return
        name, rows = self.label_columns()[0], pl.concat(so_far, how="diagonal")
        for filtered, allowed in self._filters().items():
            rows = rows.filter(passes(rows[f"filter:{filtered}"], allowed))
        distinct = rows[f"label:{name}"].unique().drop_nulls()
        labels.check_few_enough(distinct, self.label_separator, self.label_map, f'{holder}, column "{name}",')

    def _filters(self) -> dict[str, Any]:
        if not isinstance(self.filter, dict | None):
            raise MoodbagError(
                f"data.filter={self.filter} is not a map. Write it as 'data.filter={{lang:en}}'."
            )
        return self.filter or {}

    def _roles(
        self, chunk: Chunk, holder: str, training: bool, is_last: bool, notes: list[str]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The chunk's rows of data: as they are, and by role."""
        frame = chunk.frame
        filled = ~_in_every_column(frame, lambda cells: ~cells.str.contains(r"\S").fill_null(False))
        if len(frame) and not chunk.own_names:
            filled &= ~_in_every_column(frame, _is_own_name)
            last = filled.arg_true().last() if is_last else None
            if isinstance(last, int) and TOTALS.fullmatch(" ".join(filter(None, frame.row(last))).strip()):
                filled[last] = False
                notes.append(f"{holder}: left out row {chunk.first_row + last:,}, which holds totals.")
        if chunk.file_class and not self.markers:
            frame = frame.with_columns(label=pl.lit(chunk.file_class))
        roles = {"text": self.texts(chunk, holder)}
        if (queries := self.queries(chunk, holder)) is not None:
            roles["query"] = queries
        for key, name in self._named_columns(chunk, holder, training):
            is_own = key == "label" and chunk.own_names and not self.has_column_per_label()
            roles[f"{key}:{name}"] = self.cells(
                replace(chunk, frame=frame), "label" if is_own else name, holder
            )
        if chunk.weight and not self.weight:
            roles[f"weight:{chunk.weight}"] = frame[chunk.weight]
        place = {"file": pl.lit(holder, pl.Categorical), "row": pl.int_range(pl.len()) + chunk.first_row}
        return frame.filter(filled), pl.DataFrame(roles).with_columns(**place).filter(filled)

    def _named_columns(self, chunk: Chunk, holder: str, training: bool) -> list[tuple[str, str]]:
        """But for the texts and queries: the options that name columns, each with a column's name."""

        def has(name: str) -> bool:
            return find(chunk, name, holder)[0] is not None

        named = [("filter", str(name)) for name in self._filters()]
        # Only the training rows are split, so other files may lack times, and their groups are not read.
        for key in ("weight", "time", "group", "by"):
            if (name := getattr(self, key)) and (training or (key != "group" and has(str(name)))):
                named.append((key, str(name)))
        if not self.markers or (not training and has(self.label_columns()[0])):
            named += [("label", name) for name in self.label_columns()]
        return named

    def fault(self, chunk: Chunk, key: str, name: str, holder: str) -> str | None:
        if (fault := super().fault(chunk, key, name, holder)) or key != "label":
            return fault
        cells = self.cells(chunk, name, holder).head(1000).unique().drop_nulls()
        return f'objects in "{name}", not labels' if any(map(labels.is_structure, cells)) else None

    def choose(self, profiles: list[Profile], lacking: dict[str, str], first: Chunk) -> Options:
        options = super().choose(profiles, lacking, first)
        if "label" not in lacking or "records" in options:
            return options
        if not self.has_column_per_label() and fold(lacking["label"]) in (fold(p.name) for p in profiles):
            return options  # such as spans of words, which are no labels of the text
        texts = set(map(fold, listed(options.get("text", self.text))))
        others = [profile for profile in profiles if fold(profile.name) not in texts]
        found = likely_labels(others if self.has_column_per_label() else candidates(others, lacking["label"]))
        return options | found | ({"votes": None} if self.votes and "label" in found else {})

    def _extras(self, rows: Rows, training: bool) -> dict[str, Any]:
        extras: dict[str, Any] = {"queries": rows.cells.get_column("query", default=None)}
        for role in filter(lambda role: role.startswith("weight:"), rows.cells.columns):
            # Where only some files give weights of their own, the rows of the others weigh 1.
            given = (
                rows
                if self.weight
                else replace(rows, cells=rows.cells.with_columns(pl.col(role).fill_null("1")))
            )
            extras["weights"] = given.weights(role)
        if (role := f"time:{self.time}") in rows.cells.columns:
            fix = "Write dates as 2024-01-31, or give their strptime format with data.time_format."
            extras["times"] = parse_times(
                rows.cells[role], rows.place(role), fix, self.time_format, strict=training, spell=as_override
            )
        if (role := f"group:{self.group}") in rows.cells.columns:
            extras["groups"] = value_keys(rows.cells[role]).replace("", None)
        if (role := f"by:{self.by}") in rows.cells.columns:
            extras["by"] = rows.cells[role].alias(str(self.by))
        return extras


def check_can_train(corpus: Corpus, paths: Any) -> None:
    if len(corpus.labels) < (1 if corpus.kind == "labels" else 2):
        raise MoodbagError(
            f"{', '.join(listed(paths))} has a single class, {', '.join(corpus.labels) or 'none'}. "
            "Add rows of another class, or check data.label. Plain text needs a file for each class."
        )


def _in_every_column(frame: pl.DataFrame, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The rows whose cells all pass. Mostly the first column leaves none, and the others are not looked at."""
    passed = test(frame.to_series())
    for cells in frame.get_columns()[1:]:
        if passed.any():
            passed &= test(cells)
    return passed


def _is_own_name(cells: pl.Series) -> pl.Series:
    """Where the column's header cell comes again, which was empty if `names_from` made the name up."""
    name = "" if re.fullmatch(r"column \d+", cells.name) else pl.escape_regex(cells.name[:200])
    return cells.fill_null("").str.contains(rf"(?i)^\s*{name}\s*$")


def _unlabelled(roles: list[str]) -> pl.Expr:
    """Empty labels, a spreadsheet's errors, and lines such as a footer, whose "label" no text has."""
    if len(roles) > 1:
        return pl.all_horizontal(pl.col(role).fill_null("").str.strip_chars() == "" for role in roles)
    cell, textless = pl.col(roles[0]).fill_null("").str.strip_chars(), pl.col("text") == ""
    return cell.is_in(["", *SPREADSHEET_ERRORS]) | (textless.all().over(cell) & ~textless.all())
