"""Labelled files to `Corpus`."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag.corpus import labels
from moodbag.corpus.corpus import Corpus, Kind
from moodbag.corpus.markers import label_by_markers
from moodbag.corpus.rows import Rows, passes, value_keys
from moodbag.errors import MoodbagError
from moodbag.io import limits
from moodbag.io.dates import parse_times
from moodbag.io.fields import Fields, listed
from moodbag.io.files import matching
from moodbag.io.header import column
from moodbag.io.readers import Chunk, chunks

SPREADSHEET_ERRORS = ["#N/A", "#VALUE!", "#REF!", "#NAME?", "#DIV/0!", "#NUM!"]
TOTALS = re.compile(r"(grand )?(totals?|sum):?[\d\s.,-]*", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Schema(Fields):
    """Which columns mean what. conf/data/file.yaml explains each field."""

    label: str | list[str] = "label"
    votes: list[str] | None = None
    label_separator: str | None = None
    label_names: dict[Any, str] | list[str] | None = None
    label_map: dict[Any, str | None] | None = None
    weight: str | None = None
    time: str | None = None
    time_format: str | None = None
    group: str | None = None
    filter: dict[str, Any] | None = None
    markers: dict[str, list[str] | None] | None = None
    unmarked: str | None = None
    reposts: str | None = None

    def advice(self, key: str, likely: str) -> str:
        if key in ("votes", "filter"):
            return f"Correct data.{key}."
        others = " For vote counts, 'data.votes=[a,b]'; without a header, 'data.columns=[text,label]'."
        return super().advice(key, likely) + (others if key == "label" else "")

    def corpus(
        self, paths: Any, known: tuple[str, ...] | None = None, whole: bool = True
    ) -> tuple[Corpus, list[str]]:
        """Training rows, or with `known` labels, rows to score a model on; and notes for the user.

        Rows that no file will show again need not be `whole`, with all their columns.
        """
        holder, notes = ", ".join(listed(paths)), list[str]()
        rows = self._rows(matching(paths), holder, notes, known is None, whole)
        roles = [role for role in rows.cells.columns if role.startswith("label:")]
        if self.markers and not roles:
            rows = label_by_markers(rows, self.markers, self.unmarked, self.reposts, holder, notes)
            roles = ["label:marker"]
        rows = rows.without(
            rows.cells.select(_unlabelled(roles)).to_series(), "without a label", holder, notes
        )
        rows, names, votes, kind = self._votes(rows, roles, known, holder, notes)
        if empty := (rows.cells["text"].str.strip_chars() == "").sum():
            if empty == len(rows):
                raise MoodbagError(f"{holder} has only empty texts. Check data.text and data.strip.")
            notes.append(f"{holder}: the text is empty in {empty:,} of {len(rows):,} rows.")
        return Corpus(
            rows.cells["text"], names, votes, kind, columns=rows.columns, **self._extras(rows)
        ), notes

    def _label_columns(self) -> list[str]:
        return listed(self.votes) or listed(self.label) or ["label"]

    def _rows(self, paths: list[Path], holder: str, notes: list[str], training: bool, whole: bool) -> Rows:
        wanted = listed(self.text) + ([] if self.markers else self._label_columns())
        cells, columns = [], []
        for path in paths:
            for chunk, following in pairwise(chain(chunks(path, wanted, self), [None])):
                if chunk and chunk.frame.width:
                    frame, roles = self._roles(chunk, str(path), training, following is None, notes)
                    columns.extend([frame] * whole)
                    cells.append(roles)
                    if following and len(cells).bit_count() == 1:  # at each doubling, to stay linear
                        self._refuse_ids(cells, holder)
        if not sum(map(len, cells)):
            raise MoodbagError(f"{holder} is empty: it has no rows of data. Check that it was saved whole.")
        rows = Rows(
            pl.concat(cells, how="diagonal", rechunk=True),
            pl.concat(columns, how="diagonal") if whole else None,
        )
        for name, allowed in self._filters().items():
            kept = passes(rows.cells[f"filter:{name}"], allowed)
            rows = rows.without(~kept, f"that fail data.filter on {name}", holder, notes)
        return rows

    def _refuse_ids(self, so_far: list[pl.DataFrame], holder: str) -> None:
        """Before the rest of a large file is read."""
        if self.markers or self._is_table():
            return
        name, rows = self._label_columns()[0], pl.concat(so_far, how="diagonal")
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
        named = [("filter", str(name)) for name in self._filters()]
        # Only the training rows are split, so other files need no times or groups.
        for key, name in (("weight", self.weight), ("time", self.time), ("group", self.group)):
            if name and (training or (key == "weight" and column(frame.columns, str(name), holder))):
                named.append((key, str(name)))
        roles |= {f"{key}:{name}": self.cells(frame, name, key, holder) for key, name in named}
        first = self._label_columns()[0]
        if not self.markers or (not training and column(frame.columns, first, holder)):
            for name in self._label_columns():
                own = "label" if chunk.own_names and not self._is_table() else name
                roles[f"label:{name}"] = self.cells(frame, own, "votes" if self.votes else "label", holder)
        place = {"file": pl.lit(holder, pl.Categorical), "row": pl.int_range(pl.len()) + chunk.first_row}
        return frame.filter(filled), pl.DataFrame(roles).with_columns(**place).filter(filled)

    def _is_table(self) -> bool:
        """Whether each label has its own column."""
        return bool(self.votes) or len(listed(self.label)) > 1

    def _votes(
        self, rows: Rows, roles: list[str], known: tuple[str, ...] | None, holder: str, notes: list[str]
    ) -> tuple[Rows, tuple[str, ...], np.ndarray, Kind]:
        """Each source, be it a column or a distinct cell, adds its votes to the labels that it names."""
        sources: list[list[str]]
        kind: Kind
        where = f'{holder}, column "{roles[0].partition(":")[2]}",'
        if is_table := self._is_table() and roles != ["label:marker"]:
            kind = "votes" if self.votes else "labels"
            sources = [[labels.tidy(role.partition(":")[2])] for role in roles]
            counts = np.column_stack(
                [rows.counts(role) if self.votes else rows.flags(role) for role in roles]
            )
            sizes = (counts > 0).sum(axis=0).tolist()
        else:
            distinct = rows.cells[roles[0]].alias("cell").value_counts().sort("cell")
            labels.check_few_enough(distinct["cell"], self.label_separator, self.label_map, where)
            parsed = [labels.in_cell(cell, self.label_separator) for cell in distinct["cell"]]
            sources, sizes = [names for names, _ in parsed], distinct["count"].to_list()
            kind = "labels" if any(is_list for _, is_list in parsed) else "label"
            codes = rows.cells[roles[0]].cast(pl.Enum(distinct["cell"])).to_physical().to_numpy()
        given = [bool(names) for names in sources]
        for option in ("label_names", "label_map"):
            renamed = labels.renaming(getattr(self, option), option)
            unused = renamed.keys() - {labels.key(name) for names in sources for name in names}
            if unused and known is None and option == "label_map":
                notes.append(
                    f"{holder} has no label {', '.join(sorted(unused))}, which data.label_map names."
                )
            sources = [
                [new for old in names if (new := renamed.get(labels.key(old), old))] for names in sources
            ]
        tally = Counter[str]()
        for names, size in zip(sources, sizes, strict=True):
            tally.update(dict.fromkeys(names, size))
        spelled = labels.spellings(tally)
        if known is None:
            known = tuple(sorted(spelled.values()))
            if kind == "label":
                labels.check_are_classes(list(known), len(rows), where)
                if self.label_separator is None:
                    labels.check_are_single(known, where)
        limits.check_labels(len(rows), len(known), where)
        index = {labels.key(name): at for at, name in enumerate(known)}
        shares = np.zeros((len(sources), len(known)), np.float32)
        for at, names in enumerate(sources):
            shares[at, [index[key] for key in map(labels.key, names) if key in index]] = 1
        strangers = ", ".join(name[:40] for key, name in sorted(spelled.items())[:500] if key not in index)[
            :300
        ]
        why = f"of a class that training lacks ({strangers}) and data.extra_labels does not name"
        if is_table:
            votes = (counts @ shares).astype(np.float32)
            votes = votes if kind == "votes" else np.minimum(votes, 1)
            dropped, strange = (
                np.zeros(len(rows), bool),
                (counts.any(axis=1) & ~votes.any(axis=1)) & bool(strangers),
            )
        else:
            votes = shares[codes]
            named = np.array([bool(names) for names in sources])
            dropped, strange = (given & ~named)[codes], (named & ~shares.any(axis=1))[codes]
        if strangers and kind != "label":
            notes.append(f"{holder}: labels that training lacks are not scored: {strangers}.")
        rows = rows.without(dropped, "whose label data.label_map drops", holder, notes)
        rows = rows.without(strange[~dropped], why, holder, notes)
        return rows, known, votes[~dropped & ~strange], kind

    def _extras(self, rows: Rows) -> dict[str, Any]:
        extras: dict[str, Any] = {"queries": rows.cells.get_column("query", default=None)}
        if (role := f"weight:{self.weight}") in rows.cells.columns:
            extras["weights"] = rows.weights(role)
        if (role := f"time:{self.time}") in rows.cells.columns:
            fix = "Write 2024-01-31, or give the spelling of the day, as in data.time_format=%d/%m/%Y."
            extras["times"] = parse_times(rows.cells[role], rows.place(role), fix, self.time_format)
        if (role := f"group:{self.group}") in rows.cells.columns:
            extras["groups"] = value_keys(rows.cells[role]).replace("", None)
        return extras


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
