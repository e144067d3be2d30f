"""From counts to feature values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from moodbag.errors import check_choice
from moodbag.features.bags import Bags
from moodbag.parts import fitted, register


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
        check_choice("features.tf", self.tf, ("relative", "count", "presence", "sublinear"))
        check_choice("features.idf", self.idf, ("plain", "smooth", "none"))
        check_choice("features.unit_length", self.unit_length, (True, False))

    def fit(self, frequencies: np.ndarray, documents: int) -> Self:
        smoothing = int(self.idf == "smooth")
        ratio = (documents + smoothing) / np.maximum(frequencies + smoothing, 1)
        self.idf_ = None if self.idf == "none" else (smoothing + np.log(ratio)).astype(np.float32)
        return self

    def weigh(self, counts: Bags, words: np.ndarray) -> Bags:
        """`words` is the length of each document. The counts are overwritten."""
        values = counts.values
        if self.tf == "relative":
            values /= words.astype(np.float32).repeat(counts.lengths)
        elif self.tf == "presence":
            values[:] = 1
        elif self.tf == "sublinear":
            np.log(values, out=values)
            values += 1
        if self.idf_ is not None:
            values *= self.idf_.take(counts.ids)
        if self.unit_length:
            norms = np.sqrt(counts.row_sums(values * values))
            values /= np.maximum(norms, 1e-30).repeat(counts.lengths)
        return counts
