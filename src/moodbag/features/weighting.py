"""From counts to feature values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moodbag._native.compiled import Floats, FloatsOut, Ints, Longs, at, kernel
from moodbag.errors import check_choice
from moodbag.features.bags import Bags
from moodbag.parts import fitted, register

TF = ("relative", "count", "presence", "sublinear")
_RELATIVE, _COUNT, _PRESENCE, _SUBLINEAR = range(len(TF))
_NO_IDF = np.empty(0, np.float32)


@register("weighting")
@dataclass
class Weighting:
    """value = tf * idf, then each row scaled to unit length if asked.

    tf:  relative = count / words in the document; count; presence = 1; sublinear = 1 + log(count)
    idf: plain = log(D / df); smooth = 1 + log((1 + D) / (1 + df)); none = 1
    """

    tf: str = "count"
    idf: str = "none"
    unit_length: bool = False
    idf_: np.ndarray | None = fitted()

    def __post_init__(self) -> None:
        check_choice("features.tf", self.tf, TF)
        check_choice("features.idf", self.idf, ("plain", "smooth", "none"))
        check_choice("features.unit_length", self.unit_length, (True, False))

    def fit(self, frequencies: np.ndarray, documents: int) -> Self:
        smoothing = int(self.idf == "smooth")
        ratio = (documents + smoothing) / np.maximum(frequencies + smoothing, 1)
        self.idf_ = None if self.idf == "none" else (smoothing + np.log(ratio)).astype(np.float32)
        return self

    def weigh(self, counts: Bags, words: np.ndarray) -> Bags:
        """`words` is the length of each document. The counts are overwritten."""
        idf = _NO_IDF if self.idf_ is None else self.idf_
        if len(idf) not in (0, counts.width):
            raise ValueError(f"{len(idf)} document frequencies do not fit {counts.width} features.")
        _weigh(counts.ids, counts.values, counts.offsets, words, TF.index(self.tf), idf, self.unit_length)
        return counts


@kernel
def _weigh(
    ids: Ints, values: FloatsOut, offsets: Longs, words: Longs, tf: int, idf: Floats, unit_length: bool
) -> None:
    for row in range(len(words)):
        squares = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            value = values[at(entry)]
            if tf == _RELATIVE:
                value /= np.float32(words[row])
            elif value != 1 and tf != _COUNT:
                value = np.float32(1) + (np.log(value) if tf == _SUBLINEAR else np.float32(0))
            if len(idf):
                value *= idf[at(ids[at(entry)])]
            values[at(entry)] = value
            squares += value * value
        if unit_length and squares:
            scale = np.float32(1 / np.sqrt(squares))
            for entry in range(offsets[row], offsets[row + 1]):
                values[at(entry)] *= scale
