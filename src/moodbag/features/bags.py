"""A sparse matrix as bags of feature ids."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moodbag.arrays import gather, offsets_of, owners, renumbering, run_starts, sort_with_order
from moodbag.parts import register


@register("bags")
@dataclass(frozen=True, eq=False)
class Bags:
    """Compressed rows: bag r holds `ids[offsets[r]:offsets[r + 1]]`, each at most once, with its value."""

    ids: np.ndarray  # int32 [entries]
    values: np.ndarray  # float32 [entries]
    offsets: np.ndarray  # int64 [rows + 1]
    width: int

    @classmethod
    def counted(cls, rows: list[np.ndarray], ids: list[np.ndarray], widths: list[int], height: int) -> "Bags":
        """How often each id occurs in each row. Each list item is one block of columns; the id -1 is skipped."""
        bits = sum(widths).bit_length()
        keys = np.empty(sum(map(len, ids)), np.int64)
        filled = first_column = 0
        for block_rows, block_ids, width in zip(rows, ids, widths, strict=True):
            part = keys[filled : filled + len(block_ids)]
            np.left_shift(block_rows, bits, out=part, dtype=np.int64)
            part |= block_ids + first_column | block_ids >> 31
            filled, first_column = filled + len(block_ids), first_column + width
        keys.sort()
        keys = keys[keys.searchsorted(0) :]
        starts = run_starts(keys)
        keys = keys.take(starts[:-1])
        counts = np.subtract(starts[1:], starts[:-1], out=np.empty(len(keys), np.float32), casting="unsafe")
        offsets = keys.searchsorted(np.arange(height + 1) << bits)
        keys &= (1 << bits) - 1
        return cls(keys.astype(np.int32), counts, offsets, first_column)

    @classmethod
    def stacked(cls, parts: list["Bags"]) -> "Bags":
        if len(parts) == 1:
            return parts[0]
        ids, values, lengths = (
            np.concatenate([getattr(p, name) for p in parts]) for name in ("ids", "values", "lengths")
        )
        return cls(ids, values, offsets_of(lengths), parts[0].width)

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

    def frequencies(self) -> np.ndarray:
        """In how many rows each id occurs."""
        return np.bincount(self.ids, minlength=self.width)

    def row_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum one number an entry over each row."""
        sums = np.zeros(len(self), values.dtype)
        filled = self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.offsets[:-1][filled])
        return sums

    def take(self, rows: np.ndarray) -> "Bags":
        positions, offsets = gather(self.offsets, rows)
        return Bags(self.ids.take(positions), self.values.take(positions), offsets, self.width)

    def between(self, rows: slice) -> "Bags":
        offsets = self.offsets[rows.start : rows.stop + 1]
        entries = slice(offsets[0], offsets[-1])
        return Bags(self.ids[entries], self.values[entries], offsets - offsets[0], self.width)

    def keep(self, columns: np.ndarray) -> "Bags":
        """Only the columns where the mask is true, renumbered."""
        return self.renumbered(renumbering(columns), int(columns.sum()))

    def renumbered(self, new_ids: np.ndarray, width: int) -> "Bags":
        ids = new_ids.take(self.ids)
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
        columns, bags = self.transposed_compactly()
        lengths = np.zeros(self.width, np.int64)
        lengths[columns] = bags.lengths
        return replace(bags, offsets=offsets_of(lengths))

    def transposed_compactly(self) -> tuple[np.ndarray, "Bags"]:
        """The columns in use, and a bag of rows for each."""
        ids, order = sort_with_order(self.ids, self.width)
        offsets = run_starts(ids)
        rows = owners(self.offsets).take(order)
        return ids.take(offsets[:-1]), Bags(rows, self.values.take(order), offsets, len(self))
