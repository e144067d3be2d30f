"""Documents as features, some of them in two levels."""

from dataclasses import dataclass, field

import numpy as np

from moodbag._native.arrays import gather, owners
from moodbag.features.bags import Bags
from moodbag.features.dense import Dense
from moodbag.parts import register


@register("nested")
@dataclass(frozen=True, eq=False)
class Nested:
    """The product of two sparse matrices, left unmultiplied: it has a seventh of the entries."""

    words: Bags  # documents x words
    parts: Bags  # words x features

    def take(self, rows: np.ndarray) -> "Nested":
        words = self.words.take(rows)
        used = words.frequencies() > 0
        return Nested(words.keep(used), self.parts.take(used.nonzero()[0]))

    def multiplied(self) -> Bags:
        entries, offsets = gather(self.parts.offsets, self.words.ids)
        sources = owners(offsets)
        keys = owners(self.words.offsets)[sources] * np.int64(self.parts.width) + self.parts.ids[entries]
        keys, inverse = np.unique(keys, return_inverse=True)
        values = np.bincount(inverse, self.words.values[sources] * self.parts.values[entries], len(keys))
        rows, ids = np.divmod(keys, max(self.parts.width, 1))
        offsets = rows.searchsorted(np.arange(len(self.words) + 1))
        return Bags(ids.astype(np.int32), values.astype(np.float32), offsets, self.parts.width)


@register("encoded")
@dataclass(frozen=True, eq=False)
class Encoded:
    """The flat columns, then the encoder's if there is one, then those of each nested block."""

    flat: Bags
    nested: list[Nested] = field(default_factory=list)
    context: Dense | None = None

    def __len__(self) -> int:
        return len(self.flat)

    @property
    def factors(self) -> list[list[Bags] | Dense]:
        """For each group of columns, the bags whose product it is, from right to left; or its dense matrix."""
        context = [] if self.context is None else [self.context]
        return [[self.flat], *context, *([level.parts, level.words] for level in self.nested)]

    @property
    def widths(self) -> list[int]:
        return [(factors if isinstance(factors, Dense) else factors[0]).width for factors in self.factors]

    @property
    def width(self) -> int:
        return sum(self.widths)

    @property
    def entries(self) -> int:
        """How many the bags hold. Eight dense values count as one entry, as they take as much memory in a fit."""
        nested = sum(len(level.words.ids) + len(level.parts.ids) for level in self.nested)
        return len(self.flat.ids) + nested + (0 if self.context is None else self.context.values.size // 8)

    def take(self, rows: np.ndarray) -> "Encoded":
        context = None if self.context is None else self.context.take(rows)
        return Encoded(self.flat.take(rows), [level.take(rows) for level in self.nested], context)

    def merged(self) -> "Encoded":
        """The same columns, with neighbouring nested levels that share their `words` made one."""
        levels: list[Nested] = []
        for level in reversed(self.nested):  # the first is mostly the largest, and so is copied once
            if levels and levels[0].words.equals(level.words):
                levels[0] = Nested(level.words, level.parts.beside(levels[0].parts))
            else:
                levels.insert(0, level)
        return Encoded(self.flat, levels, self.context)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """[rows, outputs], from a table whose last row is the bias."""
        scores, first = weights[-1], 0
        for factors, width in zip(self.factors, self.widths, strict=True):
            sums = weights[first : (first := first + width)]
            for factor in [factors] if isinstance(factors, Dense) else factors:
                sums = factor.times(sums)
            scores = sums + scores
        return scores

    def flattened(self) -> Bags:
        bags = self.flat if self.context is None else self.flat.beside(Bags.dense(self.context.values))
        for level in self.nested:
            bags = bags.beside(level.multiplied())
        return bags
