"""From texts and labels to data loaders of bags."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, Self

import torch
from lightning.pytorch import LightningDataModule
from lightning.pytorch.callbacks import ModelSummary
from torch.utils.data import DataLoader

from moodbag import presets
from moodbag._native.forks import check_can_fit
from moodbag.corpus.columns import corpus_from, label_layout
from moodbag.corpus.splits import split_off
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.config import featurizer_from
from moodbag.features.contextual.block import Training
from moodbag.matrices.matrix import Matrix
from moodbag.nn.datasets import ALL_ROWS, BagDataset, collate
from moodbag.parts import build

Labelled = tuple[Any, ...]  # texts, labels and perhaps queries


class TextDataModule(LightningDataModule):
    """Holds out validation rows, and fits the features on the other rows alone.

    Texts, labels, the names of config options and `overrides` are as for `Classifier`. `val` and `test` are
    `(texts, labels)`; without `val`, `val_share` of the rows are held out. Without a `batch_size`, an epoch is one
    batch of all rows, as moodbag's own modules need it.
    """

    def __init__(
        self,
        texts: Any,
        labels: Any,
        features: str = "rich",
        *,
        val: Labelled | None = None,
        test: Labelled | None = None,
        val_share: float = 0.2,
        batch_size: int | None = None,
        task: str = "auto",
        text: str = "auto",
        selection: str = "none",
        overrides: Mapping[str, Any] | None = None,
        queries: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        times: Any = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        check_can_fit()
        choices = {"features": features, "text": text, "task": task, "selection": selection}
        config = presets.compose(choices, {}, overrides or {})
        self._featurizer, self._selection = featurizer_from(config), build(config["selection"]) or None
        if context := self._featurizer.context:
            context.training = Training(cache_gb=0, may_use_gpu=True)
        corpus, self.classes = corpus_from(texts, labels, queries, sample_weight, groups, times)
        self.batch_size, self.seed, self.layout = batch_size, seed, label_layout(labels, self.classes)
        self._corpora = {"train": corpus}
        if val is None and val_share:
            self._corpora["train"], self._corpora["val"] = map(
                corpus.take, split_off(corpus, val_share, seed)
            )
        for name, labelled in {"val": val, "test": test}.items():
            if labelled is None:
                continue
            if len(labelled) not in (2, 3) or isinstance(labelled[0], str):
                raise MoodbagError(
                    f"{name} must be (texts, labels). For texts without labels, use model.to_classifier().predict."
                )
            self._corpora[name] = corpus_from(*labelled)[0].with_labels(corpus.labels)
        self._task: Task = build(config["task"])
        self._datasets: dict[str, BagDataset] = {}
        self.task = self._task.resolve(corpus)

    @classmethod
    def of(cls, train: BagDataset, val: BagDataset | None = None) -> Self:
        """Serves datasets whose features are fitted already, as the folds of `train.py` and `Classifier` are."""
        data = cls.__new__(cls)
        LightningDataModule.__init__(data)
        data._datasets = {"train": train} if val is None else {"train": train, "val": val}
        data._corpora = {name: dataset.corpus for name, dataset in data._datasets.items()}
        data._task, data.task, data.batch_size, data.layout = train.task, train.task, None, {}
        return data

    @property
    def num_features(self) -> int:
        return self.dataset("train")[ALL_ROWS].matrix.width - 1

    @property
    def num_classes(self) -> int:
        return len(self._corpora["train"].labels)

    @property
    def splits(self) -> list[str]:
        return list(self._corpora)

    def setup(self, stage: str) -> None:
        """A module that can do only one task decides it."""
        needs = getattr(self.trainer and self.trainer.lightning_module, "needs", None)
        if (task := self._task.resolve(self._corpora["train"], needs)) != self.task:
            self.task, self._datasets = task, {}

    def dataset(self, split: str) -> BagDataset:
        """The rows of `train`, `val` or `test`. The first call fits the features."""
        if split not in self._corpora:
            raise MoodbagError(f"There are no {split} rows. Give TextDataModule {split}=(texts, labels).")
        if split not in self._datasets:
            corpus = self.task.usable(self._corpora[split])[0]
            if split == "train":
                self.task.check_classes(corpus)
                featurizer = deepcopy(self._featurizer)
                tokens = featurizer.tokenize(corpus.texts, corpus.queries)
                encoded = featurizer.fit(tokens, self.task.targets(corpus), self._selection, self.seed)
                self._datasets[split] = BagDataset(corpus, self.task, featurizer, Matrix(encoded))
            else:
                self._datasets[split] = BagDataset(corpus, self.task, self.dataset("train").featurizer)
        return self._datasets[split]

    def train_dataloader(self) -> DataLoader[Any]:
        return self._loader("train")

    def val_dataloader(self) -> DataLoader[Any] | list[Any]:
        """While fitting there is none, unless a logger or a callback may want its figures."""
        if (trainer := self.trainer) and trainer.state.fn == "fit":
            callbacks = [each for each in trainer.callbacks if not isinstance(each, ModelSummary)]  # type: ignore[attr-defined]
            if "val" not in self.splits or not (trainer.loggers or callbacks):
                return []
        return self._loader("val")

    def test_dataloader(self) -> DataLoader[Any]:
        return self._loader("test")

    def predict_dataloader(self) -> DataLoader[Any]:
        """The test rows if there are any, else the validation rows."""
        return self._loader("test" if "test" in self.splits else "val")

    def _loader(self, split: str) -> DataLoader[Any]:
        dataset = self.dataset(split)
        if self.batch_size:
            return DataLoader(dataset, self.batch_size, shuffle=split == "train", collate_fn=collate)
        # With a generator of its own, it draws nothing from torch's global one.
        return DataLoader(dataset, batch_size=None, sampler=[ALL_ROWS], generator=torch.Generator())
