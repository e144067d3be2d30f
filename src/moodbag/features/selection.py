"""Feature selection, after Go, Huang and Bhayani. Each rule looks at one class against the rest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from moodbag.errors import MoodbagError
from moodbag.features.bags import Bags


class Selection(ABC):
    @abstractmethod
    def choose(self, counts: Bags, targets: np.ndarray) -> np.ndarray:
        """A mask over the features, given bool [rows, labels] targets."""


@dataclass
class Frequency(Selection):
    """Features that occur more than `threshold` times in some class."""

    threshold: float = 3

    def __post_init__(self) -> None:
        if not isinstance(self.threshold, int | float) or self.threshold < 0:
            raise MoodbagError(f"selection.threshold={self.threshold} must be a number, zero or more.")

    def choose(self, counts: Bags, targets: np.ndarray) -> np.ndarray:
        chosen = np.zeros(counts.width, bool)
        for members in targets.T:
            inside = counts.take(members.nonzero()[0])
            chosen |= np.bincount(inside.ids, inside.values, counts.width) > self.threshold
        return chosen


@dataclass
class TopK(Selection):
    """The `k` features with the highest score in any class."""

    k: int = 40_000

    def __post_init__(self) -> None:
        if not isinstance(self.k, int) or self.k < 1:
            raise MoodbagError(f"selection.k={self.k} must be a whole number above zero.")

    @abstractmethod
    def score(self, cells: np.ndarray) -> np.ndarray:
        """From documents counted as [has the feature or not, in the class or not, features]."""

    def scores(self, counts: Bags, targets: np.ndarray) -> np.ndarray:
        having = counts.frequencies()
        best = np.zeros(counts.width)
        for members in targets.T:
            both = counts.take(members.nonzero()[0]).frequencies()
            inside = members.sum()
            cells = [[both, having - both], [inside - both, len(counts) - having - inside + both]]
            best = np.maximum(best, self.score(np.array(cells, np.float64)))
        return best

    def choose(self, counts: Bags, targets: np.ndarray) -> np.ndarray:
        chosen = np.zeros(counts.width, bool)
        chosen[np.argsort(-self.scores(counts, targets), kind="stable")[: self.k]] = True
        return chosen


@dataclass
class MutualInformation(TopK):
    """I = sum over the four cells of P(f, c) log2(P(f, c) / (P(f) P(c))), with one added to each cell."""

    def score(self, cells: np.ndarray) -> np.ndarray:
        joint = (cells + 1) / (cells + 1).sum((0, 1))
        return (joint * np.log2(joint / (joint.sum(0, keepdims=True) * joint.sum(1, keepdims=True)))).sum(
            (0, 1)
        )


@dataclass
class ChiSquared(TopK):
    """chi2 = N (N11 N00 - N10 N01)^2 / ((N11 + N10) (N01 + N00) (N11 + N01) (N10 + N00))"""

    def score(self, cells: np.ndarray) -> np.ndarray:
        determinant = cells[0, 0] * cells[1, 1] - cells[0, 1] * cells[1, 0]
        return cells.sum((0, 1)) * determinant**2 / np.maximum(cells.sum(0).prod(0) * cells.sum(1).prod(0), 1)
