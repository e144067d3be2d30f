"""The torch dataset of bags, and the Lightning data module that serves it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor
from torch.utils.data import Dataset

from moodbag.features.bags import Bags
from moodbag.features.featurizer import Featurizer
from moodbag.features.selection import Selection
from moodbag.models.matrix import CPU, Block, Matrix
from moodbag.text.tokens import Tokens


@dataclass(eq=False)
class BagDataset(Dataset[tuple[Tensor, Tensor]]):
    """Documents under a fitted featurizer. An item is one bag: feature ids and their values."""

    featurizer: Featurizer
    bags: Bags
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

    def alike(self, tokens: Tokens) -> "BagDataset":
        """Other rows, under the transforms fitted on these."""
        return BagDataset(self.featurizer, self.featurizer.transform(tokens))

    def __len__(self) -> int:
        return len(self.bags)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor]:
        bag = self.bags.take(np.array([row]))
        return torch.from_numpy(bag.ids), torch.from_numpy(bag.values)

    def matrix(self, device: torch.device = CPU) -> Matrix:
        """All bags at once. They stay on the device for every solve that follows."""
        if device not in self._matrices:
            self._matrices[device] = Matrix(self.bags, device)
        return self._matrices[device]


@dataclass(frozen=True, eq=False)
class Batch:
    matrix: Matrix
    targets: Tensor  # [rows, outputs], in [0, 1]
    costs: Tensor  # [rows, 1 or outputs]: how much each loss counts

    def part(self, block: Block) -> "Batch":
        return Batch(block, self.targets[block.rows], self.costs[block.rows])


@dataclass(frozen=True, eq=False)
class Examples:
    dataset: BagDataset
    targets: np.ndarray
    costs: np.ndarray

    def batch(self, device: torch.device) -> Batch:
        targets, costs = (
            torch.tensor(a, dtype=torch.float32, device=device) for a in (self.targets, self.costs)
        )
        return Batch(self.dataset.matrix(device), targets, costs)


class BagDataModule(LightningDataModule):
    """Serves all training rows as one batch, again and again: a step is one outer iteration of a solver."""

    def __init__(self, train: Examples, held_out: Examples | None = None) -> None:
        super().__init__()
        self.train_examples, self.held_examples = train, held_out

    def setup(self, stage: str) -> None:
        device = self.trainer.strategy.root_device if self.trainer else CPU
        self.train = self.train_examples.batch(device)
        self.held_out = self.held_examples.batch(device) if self.held_examples else None

    def train_dataloader(self) -> Iterator[Batch]:
        return repeat(self.train)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch
