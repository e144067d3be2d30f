"""A sparse matrix as bags of feature ids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodbag._native.arrays import gathered, mapped, offsets_of, renumbering
from moodbag._native.threads import in_threads
from moodbag.features import loops
from moodbag.parts import register


@register("bags")
@dataclass(frozen=True, eq=False)
class Bags:
    """Compressed rows: bag r holds `ids[offsets[r]:offsets[r + 1]]`, each at most once, with its value."""

    ids: np.ndarray  # int32 [entries]
    values: np.ndarray  # float32 [entries]
    offsets: np.ndarray  # int64 [rows + 1]
    width: int

    def __post_init__(self) -> None:
        for name, kind in (("ids", np.int32), ("values", np.float32), ("offsets", np.int64)):
            object.__setattr__(self, name, np.ascontiguousarray(getattr(self, name), kind))

    def is_sound(self) -> bool:
        """Whether the kernels, which check nothing, may read it."""
        ends = self.offsets[0] == 0 and self.offsets[-1] == len(self.ids) == len(self.values)
        return bool(ends and (self.lengths >= 0).all() and (self.ids.view(np.uint32) < self.width).all())

    @classmethod
    def counted(cls, ids: np.ndarray, offsets: np.ndarray, width: int) -> "Bags":
        """How often each id occurs in each row, in order of first appearance. The id -1 is skipped.

        Row r is `ids[offsets[r]:offsets[r + 1]]`; with offsets [runs, rows + 1], it is one such run of each.
        """
        if ids.max(initial=-1) >= width:
            raise IndexError(f"An id is not below {width}.")
        ids, offsets = (
            np.ascontiguousarray(ids, np.int32),
            np.ascontiguousarray(np.atleast_2d(offsets), np.int64),
        )
        longest = int((offsets[:, 1:] - offsets[:, :-1]).sum(0).max(initial=0))
        slots = np.full(1 << max(12, min(4 * longest, width).bit_length()), -1, np.int32)
        found, counts = np.empty(len(ids) + 1, np.int32), np.empty(len(ids) + 1, np.float32)
        ends = np.zeros(offsets.shape[1], np.int64)
        loops.count(ids, offsets, width, slots, found, counts, ends)
        return cls(found[: ends[-1]], counts[: ends[-1]], ends, width)

    @classmethod
    def of_runs(cls, make: Callable[[slice], "Bags"], runs: list[slice], room: int) -> "Bags":
        """`stacked`, of the bags that `make` gives each run of rows, in threads."""
        return make(runs[0]) if len(runs) == 1 else cls.stacked(in_threads(make, runs), room)

    @classmethod
    def stacked(cls, parts: Iterable["Bags"], room: int) -> "Bags":
        """The rows of each part in turn, which have at most `room` entries. No part is kept for long."""
        ids, values, ends = np.empty(room, np.int32), np.empty(room, np.float32), [np.zeros(1, np.int64)]
        filled = width = 0
        for part in parts:
            ends.append(part.offsets[1:] + filled)
            place = slice(filled, filled := filled + len(part.ids))
            ids[place], values[place], width = part.ids, part.values, part.width
        for array in (ids, values):
            array.resize(filled, refcheck=False)
        return cls(ids, values, np.concatenate(ends), width)

    @classmethod
    def dense(cls, matrix: np.ndarray) -> "Bags":
        rows, ids = matrix.nonzero()
        offsets = rows.searchsorted(np.arange(len(matrix) + 1))
        return cls(ids.astype(np.int32), matrix[rows, ids].astype(np.float32), offsets, matrix.shape[1])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes + self.values.nbytes + self.offsets.nbytes

    def equals(self, other: "Bags") -> bool:
        arrays = ("offsets", "ids", "values")
        same = (np.array_equal(getattr(self, name), getattr(other, name)) for name in arrays)
        return self is other or (self.width == other.width and all(same))

    def frequencies(self) -> np.ndarray:
        """In how many rows each id occurs."""
        return frequencies(self.ids, self.offsets, self.width)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum one number an entry over each row."""
        sums = np.zeros(len(self), values.dtype)
        filled = self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.offsets[:-1][filled])
        return sums

    def times(self, table: np.ndarray) -> np.ndarray:
        """[width, outputs] -> [rows, outputs]"""
        if len(table) != self.width:
            raise ValueError(f"A table of {len(table)} rows does not fit {self.width} columns.")
        sums = np.zeros((len(self), table.shape[1]), np.float32)
        loops.multiply(self.ids, self.values, self.offsets, np.ascontiguousarray(table, np.float32), sums)
        return sums

    def take(self, rows: np.ndarray) -> "Bags":
        ids, offsets = gathered(self.ids, self.offsets, rows)
        return Bags(
            ids,
            gathered(self.values.view(np.int32), self.offsets, rows)[0].view(np.float32),
            offsets,
            self.width,
        )

    def between(self, rows: slice) -> "Bags":
        offsets = self.offsets[rows.start : rows.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Bags(self.ids[entries], self.values[entries], offsets - offsets[0], self.width)

    def keep(self, columns: np.ndarray) -> "Bags":
        """Only the columns where the mask is true, renumbered."""
        ids, width = mapped(renumbering(columns), self.ids), int(columns.sum())
        kept = (ids >= 0).nonzero()[0]
        return Bags(ids.take(kept), self.values.take(kept), kept.searchsorted(self.offsets), width)

    def beside(self, other: "Bags") -> "Bags":
        """These columns, then the other's."""
        places = self.offsets[1:].repeat(other.lengths)
        return Bags(
            np.insert(self.ids, places, other.ids + self.width),
            np.insert(self.values, places, other.values),
            self.offsets + other.offsets,
            self.width + other.width,
        )

    def transposed(self) -> "Bags":
        return self._transposed(offsets_of(self.frequencies()))

    def transposed_compactly(self) -> tuple[np.ndarray, "Bags"]:
        """The columns in use, and a bag of rows for each."""
        lengths = self.frequencies()
        columns = (lengths > 0).nonzero()[0]
        return columns, self._transposed(offsets_of(lengths.take(columns)), columns)

    def _transposed(self, offsets: np.ndarray, columns: np.ndarray | slice = slice(None)) -> "Bags":
        places = np.empty(self.width, np.int64)
        places[columns] = offsets[:-1]
        rows, values = np.empty(len(self.ids), np.int32), np.empty(len(self.ids), np.float32)
        loops.transpose(self.ids, self.values, self.offsets, places, rows, values)
        return Bags(rows, values, offsets, len(self))


def frequencies(ids: np.ndarray, offsets: np.ndarray, width: int) -> np.ndarray:
    """In how many of the rows `ids[offsets[r]:offsets[r + 1]]` each id occurs. The id -1 is skipped."""
    tally = np.zeros(2 * (width + 1), np.int32)
    loops.tally(np.ascontiguousarray(ids, np.int32), offsets, tally)
    return tally[:-2:2].copy()
