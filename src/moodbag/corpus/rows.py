"""The rows of labelled files, each knowing where it came from."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from moodbag.errors import MoodbagError
from moodbag.io.fields import listed

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
THOUSANDS = r"^[1-9]\d{0,2}(?:[, ']\d{3})+(?:\.\d+)?$"
MARKS = dict.fromkeys(["true", "yes", "y", "x"], "1") | dict.fromkeys(["false", "no", "n"], "0")


@dataclass(frozen=True)
class Rows:
    cells: pl.DataFrame  # by role: file, row, text, query, "label:NAME", "time:NAME", ...
    columns: pl.DataFrame | None  # as the files have them
    are_lines: bool = False  # the format has no columns to name

    def __len__(self) -> int:
        return len(self.cells)

    def without(self, unwanted: pl.Series | np.ndarray, why: str, holder: str, notes: list[str]) -> "Rows":
        unwanted = pl.Series(unwanted)
        if not (count := unwanted.sum()):
            return self
        if count == len(self):
            raise MoodbagError(f"{holder} has only rows {why}. Check the file and the data options.")
        notes.append(f"{holder}: left out {count:,} of {len(self):,} rows {why}.")
        columns = None if self.columns is None else self.columns.filter(~unwanted)
        return replace(self, cells=self.cells.filter(~unwanted), columns=columns)

    def place(self, role: str) -> Callable[[int], str]:
        name = role.partition(":")[2]
        return lambda at: f'{self.cells["file"][at]}, row {self.cells["row"][at]:,}, column "{name}",'

    def votes(self, roles: list[str]) -> np.ndarray:
        """[rows, roles]: counts, or else shares from 0 to 1."""
        try:
            return np.column_stack(list(map(self._counts, roles)))
        except MoodbagError:
            shares = np.column_stack(list(map(self._fractions, roles)))
            if np.allclose(shares.sum(axis=1), 100, rtol=0.02):
                shares = shares / 100
            if not ((shares > 0) & (shares < 1)).sum() > (shares > 1).sum():
                raise
        for role, numbers in zip(roles, shares.T, strict=True):
            self._refuse(role, numbers > 1, numbers, "a share from 0 to 1, as in the other cells")
        return shares

    def _fractions(self, role: str) -> np.ndarray:
        cells = self._tidy(role).replace("", "0")
        return _floats(cells.str.strip_chars_end("% ")) / np.where(cells.str.ends_with("%"), 100, 1)

    def _counts(self, role: str) -> np.ndarray:
        """Whole numbers from 0; empty is 0. So "1,200" has a thousands mark, but "1.200" may not."""
        cells = self._tidy(role).replace("", "0")
        if cells.is_in([*MARKS, "0", "1"]).all():  # among counts, "x" is no single vote
            cells = cells.replace(MARKS)
        plain = cells.str.replace_all("[, ']", "").zip_with(cells.str.contains(THOUSANDS), cells)
        numbers = _floats(plain)
        unclear = cells.str.contains(r"^[1-9]\d{0,2}\.\d{3}$").to_numpy()
        self._refuse(
            role, unclear | (numbers != numbers.round()), numbers, "a whole number from 0, such as 1200"
        )
        return numbers

    def flags(self, role: str) -> np.ndarray:
        numbers = _floats(self._tidy(role).replace(MARKS | {"": "0"}))
        self._refuse(
            role, ~np.isin(numbers, (0, 1)), numbers, "0 or 1; name columns of counts with data.votes"
        )
        return numbers

    def weights(self, role: str) -> np.ndarray:
        cells = self._tidy(role)
        numbers = _floats(cells)
        self._refuse(
            role, cells.str.contains(THOUSANDS).to_numpy(), numbers, "a number from 0, such as 1200.5"
        )
        if not numbers.any():
            raise MoodbagError(f"{self.place(role)(0)} is 0, as in every row. Give some rows a weight.")
        return numbers.astype(np.float32)

    def _tidy(self, role: str) -> pl.Series:
        return self.cells[role].fill_null("").str.normalize("NFKC").str.strip_chars().str.to_lowercase()

    def _refuse(self, role: str, wrong: np.ndarray, numbers: np.ndarray, expected: str) -> None:
        for at in np.flatnonzero(wrong | ~((numbers >= 0) & (numbers < 1e30)))[:1].tolist():
            raise MoodbagError(
                f'{self.place(role)(at)} holds "{(self.cells[role][at] or "")[:60]}". Write {expected}.'
            )


def value_keys(cells: pl.Series) -> pl.Series:
    tidy = cells.fill_null("").str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    return tidy.str.replace(r"^(-?\d+)\.0+$", "${1}")


def passes(cells: pl.Series, allowed: Any) -> pl.Series:
    """A value, a list of values, or a comparison such as ">=3" or "!=spam"."""
    keys = value_keys(cells)
    if str(allowed).startswith("!="):
        return ~passes(cells, allowed[2:])
    if found := re.fullmatch(r"(>=|<=|>|<)\s*(-?\d+\.?\d*)", str(allowed)):
        numbers = keys.cast(pl.Float64, strict=False)
        for cell in cells.filter(numbers.is_null() & (keys != ""))[:1]:
            raise MoodbagError(
                f'data.filter compares "{cell[:60]}" with {found[2]}. Write it as a plain number.'
            )
        return COMPARISONS[found[1]](numbers, float(found[2])).fill_null(False)
    return keys.is_in(value_keys(pl.Series(listed(allowed) or [""])).to_list())


def _floats(cells: pl.Series) -> np.ndarray:
    return cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
