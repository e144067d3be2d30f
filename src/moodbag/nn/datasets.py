"""Labelled texts as a torch dataset of bags, and the two kinds of batch that it gives."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.data import Dataset

from moodbag._native.arrays import offsets_of
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.features.bags import Bags
from moodbag.features.featurizer import Featurizer
from moodbag.matrices.matrix import Matrix
from moodbag.matrices.operator import Operator

ALL_ROWS = ...  # the index of the full batch


@dataclass(eq=False)
class FullBatch:
    """All rows of a dataset at once, as the exact solvers need them. They stay on the device between steps."""

    matrix: Operator
    corpus: Corpus
    task: Task
    featurizer: Featurizer  # which made the matrix
    _moved: dict[torch.device, "FullBatch"] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return self.matrix.height

    @cached_property
    def truth(self) -> Tensor:
        """Long: the class of each row [rows], or for presence 0 and 1 [rows, labels]."""
        marks = self.task.targets(self.corpus)
        return torch.tensor(
            marks.argmax(1) if self.task.exclusive else marks, device=self.matrix.device
        ).long()

    def to(self, device: torch.device, **_: Any) -> "FullBatch":
        if device == self.matrix.device:
            return self
        if device not in self._moved:
            assert isinstance(self.matrix, Matrix), "shards are made for their device"
            self._moved[device] = replace(self, matrix=Matrix(self.matrix.encoded, device), _moved={})
        return self._moved[device]


class MiniBatch(NamedTuple):
    """The first three are the arguments of `SparseBag`."""

    ids: Tensor
    offsets: Tensor
    values: Tensor
    targets: Tensor  # as `cross_entropy` takes them, or for presence `binary_cross_entropy_with_logits`


class BagDataset(Dataset[Any]):
    """`dataset[i]` is a row's feature ids, their values and its target. `dataset[...]` is the `FullBatch`."""

    def __init__(
        self, corpus: Corpus, task: Task, featurizer: Featurizer, matrix: Operator | None = None
    ) -> None:
        """The featurizer is fitted. Unless their `matrix` is given, it transforms the texts at first use."""
        self.corpus, self.task, self.featurizer, self._matrix = corpus, task, featurizer, matrix

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, row: Any) -> Any:
        if row is ALL_ROWS:
            return self._full_batch
        row = range(len(self))[row]
        bag, target = self._bags.between(slice(row, row + 1)), self._full_batch.truth[row]
        ids, values = torch.from_numpy(bag.ids), torch.from_numpy(bag.values)
        return ids, values, target if self.task.exclusive else target.float()

    @cached_property
    def _full_batch(self) -> FullBatch:
        matrix = self._matrix or Matrix(self.featurizer.encode(self.corpus.texts, self.corpus.queries))
        return FullBatch(matrix, self.corpus, self.task, self.featurizer)

    @cached_property
    def _bags(self) -> Bags:
        matrix = self._full_batch.matrix
        assert isinstance(matrix, Matrix), "shards have no single rows"
        return matrix.encoded.flattened()


def collate(rows: list[tuple[Tensor, Tensor, Tensor]]) -> MiniBatch:
    """The `collate_fn` of a `DataLoader` over a `BagDataset`."""
    ids, values, targets = zip(*rows, strict=True)
    offsets = torch.from_numpy(offsets_of(list(map(len, ids)))[:-1])
    return MiniBatch(torch.cat(ids).long(), offsets, torch.cat(values), torch.stack(targets))
