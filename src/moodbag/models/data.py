"""The torch dataset of bags, and the Lightning data module that serves it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, Protocol

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor
from torch.utils.data import Dataset

from moodbag.features.encoded import Encoded
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.models.matrix import CPU, Block, Matrix, Operator
from moodbag.models.prior import Mapped, Prior
from moodbag.text.tokens import Tokens


@dataclass(eq=False)
class BagDataset(Dataset[tuple[Tensor, Tensor]]):
    """Documents under a fitted featurizer. An item is one bag: feature ids and their values."""

    featurizer: Featurizer
    encoded: Encoded
    _matrices: dict[torch.device, Matrix] = field(default_factory=dict)

    @classmethod
    def fitted(
        cls,
        featurizer: Featurizer,
        tokens: Tokens,
        targets: np.ndarray,
        selection: Selection | None,
        seed: int,
    ) -> "BagDataset":
        """Training rows: the featurizer is fitted on them."""
        return cls(featurizer, featurizer.fit(tokens, targets, selection, seed))

    @property
    def entries(self) -> int:
        return self.encoded.entries

    @property
    def width(self) -> int:
        return self.encoded.width

    def __len__(self) -> int:
        return len(self.encoded)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor]:
        bag = self.encoded.take(np.array([row])).flattened()
        return torch.from_numpy(bag.ids), torch.from_numpy(bag.values)

    def matrix(self, device: torch.device = CPU) -> Matrix:
        """All bags at once. They stay on the device for every solve that follows."""
        if device not in self._matrices:
            self._matrices[device] = Matrix(self.encoded, device)
        return self._matrices[device]


class Source(Protocol):
    """A `BagDataset`, or one in shards."""

    featurizer: Featurizer

    def matrix(self, device: torch.device) -> Operator: ...


@dataclass(frozen=True, eq=False)
class Batch:
    matrix: Operator
    targets: Tensor  # [rows, outputs], in [0, 1]
    costs: Tensor  # [rows, 1 or outputs]: how much each loss counts
    offsets: Tensor | float = 0.0  # [rows, outputs]: the margins of the model that training continues from

    def part(self, block: Block) -> "Batch":
        offsets = self.offsets[block.rows] if isinstance(self.offsets, Tensor) else self.offsets
        return Batch(block, self.targets[block.rows], self.costs[block.rows], offsets)


@dataclass(frozen=True, eq=False)
class Examples:
    dataset: Source
    targets: np.ndarray
    costs: np.ndarray
    device: torch.device = CPU
    prior: Prior | None = None

    @property
    def parameters(self) -> list[int]:
        """How many rows of the solver's table each block has, and the bias."""
        if self.prior:
            return [piece.parameters for piece in self.prior.pieces]
        return [*(block.width for block in self.dataset.featurizer.columns), 1]

    @cached_property
    def batch(self) -> Batch:
        matrix, prior = self.dataset.matrix(self.device), self.prior
        targets, costs = (
            torch.tensor(a, dtype=torch.float32, device=self.device) for a in (self.targets, self.costs)
        )
        if prior is None:
            return Batch(matrix, targets, costs)
        offsets = 0.0 if prior.mean is None else matrix.scores(prior.mean)
        return Batch(Mapped(matrix, prior) if prior.reshapes else matrix, targets, costs, offsets)


class BagDataModule(LightningDataModule):
    """Serves all training rows as one batch, again and again: a step is one outer iteration of a solver."""

    def __init__(self, train: Examples, held_out: Examples | None = None) -> None:
        super().__init__()
        self.train, self.held_out = train.batch, held_out and held_out.batch

    def train_dataloader(self) -> Iterator[Batch]:
        return (self.train for _ in count())

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch
