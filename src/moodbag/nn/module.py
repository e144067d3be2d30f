"""The Lightning module that every model extends: one `SparseBag`, filled by the optimiser that the model chooses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from hashlib import sha256
from inspect import currentframe
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule
from torch import Tensor
from torchmetrics import MetricCollection

from moodbag import storage
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.features.featurizer import Featurizer
from moodbag.matrices.operator import Operator
from moodbag.models.calibrating import fitted_link
from moodbag.models.losses import Logistic, Loss, Softmax
from moodbag.models.model import MIN_HELD_ROWS, Model, row_costs
from moodbag.models.objective import Problem
from moodbag.nn.bag import SparseBag
from moodbag.nn.datamodule import TextDataModule
from moodbag.nn.datasets import ALL_ROWS, BagDataset, FullBatch
from moodbag.nn.hyperparameters import UNSAVED, hyperparameters
from moodbag.nn.metrics import classification_metrics
from moodbag.scoring.calibration import Link
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.table import Table
from moodbag.solvers.settings import SolveRole
from moodbag.solvers.solver import ClosedForm, Solution, Solver

if TYPE_CHECKING:
    from moodbag.classifier import Classifier

DEVICES = ("cpu", "cuda")


def monitors_training_loss(callbacks: list[Callback]) -> bool:
    return any(getattr(callback, "monitor", None) == "train/loss" for callback in callbacks)


@dataclass(kw_only=True, eq=False)
class BagModule(Model, LightningModule, ABC):
    """The fields are the hyperparameters. An epoch is one step of the solver, which ends the fit when it is done."""

    def __post_init__(self) -> None:
        LightningModule.__init__(self)
        vars(self).update(hyperparameters(self))
        # Without `frame`, Lightning makes a reference cycle that keeps every caller's variables alive.
        self.save_hyperparameters(ignore=UNSAVED, frame=currentframe())
        self.automatic_optimization = False
        self.role, self.solution = SolveRole(), Solution(torch.empty(0))
        # These four, and the layer `bag`, come from the data or from a checkpoint.
        self.featurizer: Featurizer
        self.task: Task
        self.labels: tuple[str, ...]
        self.layout: dict[str, Any] = {}  # how the caller gave the labels
        self._train_set: BagDataset | None = None
        self._val_set: BagDataset | None = None
        self._problems: dict[FullBatch, Problem] = {}
        self._link: Link | None = None
        self._fitted_with: object = None  # the settings and device that `_problems` were made for

    # What a model defines.

    @abstractmethod
    def configure_optimizers(self) -> Solver: ...

    def criterion(self) -> Loss:
        """The loss of the margins: by default, the log loss."""
        return Softmax() if self.task.exclusive else Logistic()

    def targets(self, corpus: Corpus) -> np.ndarray:
        """[rows, outputs]. A single output stands for two exclusive classes: the second against the first."""
        return self.task.targets(corpus)

    def costs(self, corpus: Corpus) -> np.ndarray:
        """[rows, 1 or outputs]: how much each loss counts."""
        return row_costs(self.class_weight, self.task, corpus)

    def after_step(self, solver: Solver) -> None:
        """For a model whose solver does not work on the layer's own weights."""

    # Lightning's hooks.

    def setup(self, stage: str) -> None:
        """A fit takes the features and labels from its data, and makes the layer to match."""
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        device = self.trainer.strategy.root_device
        if self.trainer.world_size > 1 or self.trainer.precision != "32-true" or device.type not in DEVICES:
            raise MoodbagError(
                "These modules train in float32 on one CPU or CUDA device. Leave precision as it is, and set "
                'devices=1 and accelerator="cpu" or "cuda". For several processes, use trainer=ddp.'
            )
        if stage != "fit":
            return
        if not isinstance(data, TextDataModule) or data.batch_size:
            raise self._needs_all_rows()
        self.hparams.update({k: v for k, v in hyperparameters(self).items() if k in self.hparams})
        train, fitting_with = data.dataset("train"), (self._settings(), device)
        if train is not self._train_set:
            self.features(train.featurizer)  # it refuses those that the model cannot use
        if train is not self._train_set or self._fitted_with not in (None, fitting_with):
            self.layout = data.layout
            self.attach(train, data.dataset("val") if "val" in data.splits else None)
        self._fitted_with = fitting_with

    def on_before_batch_transfer(self, batch: Any, dataloader_idx: int) -> FullBatch:
        """Rows of another data module are read with the features that this model was fitted on."""
        self._check_fitted()
        if not isinstance(batch, FullBatch):
            raise self._needs_all_rows()
        if self.trainer.state.fn == "fit" or (
            batch.featurizer is self.featurizer and batch.task == self.task
        ):
            return batch
        return BagDataset(batch.corpus.with_labels(self.labels), self.task, self.featurizer)[ALL_ROWS]

    def forward(self, matrix: Operator) -> Tensor:
        """[rows, outputs]"""
        return self.bag(matrix)

    def training_step(self, batch: FullBatch) -> Tensor | None:
        solver = self._solver
        self.optimizers().step()  # type: ignore[union-attr]
        self.after_step(solver)
        figures = solver.measured
        if self.role.monitored or monitors_training_loss(self.trainer.callbacks):  # type: ignore[attr-defined]
            # A solver measures only when it needs to, and a callback would take a stale loss for a plateau.
            with torch.no_grad():
                figures = figures | {"loss": self._training_loss(solver, batch)}
        if self.role.logged:
            self._log("train", figures, batch)
        self.trainer.should_stop |= solver.finished
        return figures.get("loss")

    def validation_step(self, batch: FullBatch, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        self._evaluate("val", batch)

    def test_step(self, batch: FullBatch, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        self._evaluate("test", batch)

    def predict_step(self, batch: FullBatch, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        """Margins [rows, labels]."""
        return self.per_label(self(batch.matrix))

    def on_fit_end(self) -> None:
        self.solution = self._solver.solution()
        self.role, self._link = replace(self.role, start=self.solution, stalled=False), None

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Prediction needs the features too, so a checkpoint holds the bytes of a whole model file."""
        model_file = bytearray(storage.dumps(self._predictor()))
        checkpoint["model_file"] = torch.frombuffer(model_file, dtype=torch.uint8)
        checkpoint["stalled"], checkpoint["problem"] = self.role.stalled, self._problem_digest()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        saved = storage.loads(checkpoint["model_file"].cpu().numpy().tobytes())
        featurizer, task, labels = saved.scorer.featurizer, saved.inputs["api"]["task"], tuple(saved.labels)
        if self._trainer and self.trainer.state.fn == "fit":
            same_features = featurizer.names().equals(self.featurizer.names())
            if not same_features or (task, labels) != (self.task, self.labels):
                raise MoodbagError(
                    "This checkpoint is of other texts, labels or features. Resume on the same data."
                )
            if checkpoint["problem"] == self._problem_digest():
                self.role = replace(self.role, stalled=checkpoint["stalled"])
            else:  # the solver must not take over another problem's duals, or believe that it has converged
                checkpoint["optimizer_states"] = []
        else:
            self.featurizer, self.task, self.labels = featurizer, task, labels
            self.layout, self._link = saved.inputs["api"], saved.link
            self._train_set = self._val_set = None
            self._build(*checkpoint["state_dict"]["bag.weight"].shape)

    # The fitted model.

    def per_label(self, outputs: Tensor) -> Tensor:
        """Margins or weights with a column for each label. Where only differences count, they sum to zero."""
        if not self.task.exclusive:
            return outputs
        if outputs.shape[1] == 1:
            return torch.cat([-outputs / 2, outputs / 2], 1)
        return outputs - outputs.mean(1, keepdim=True)

    def weights(self) -> np.ndarray:
        """[features + 1, labels]"""
        return self.per_label(self.bag.weight.detach()).cpu().numpy().copy("C")

    @torch.no_grad()
    def margins(self, dataset: BagDataset) -> np.ndarray:
        """`predict_step` on all rows, outside a Trainer."""
        batch = dataset[ALL_ROWS]
        return self.to(batch.matrix.device).predict_step(batch).cpu().numpy()

    def to_classifier(self) -> "Classifier":
        """A copy that predicts, explains and saves without torch. The validation rows calibrate it."""
        from moodbag.classifier import Classifier

        self._check_fitted()
        return Classifier.from_predictor(self._predictor())

    # What the hooks share.

    def attach(self, train: BagDataset, val: BagDataset | None = None) -> None:
        """Start anew, with zero weights, on these rows."""
        self._train_set, self._val_set, self._problems, self._fitted_with = train, val, {}, None
        self.featurizer, self.task, self.labels = train.featurizer, train.task, train.corpus.labels
        self.role = replace(self.role, start=None, stalled=False)
        self._build(train[ALL_ROWS].matrix.width, self.targets(train.corpus.take(np.arange(1))).shape[1])

    def problem(self, batch: FullBatch) -> Problem:
        """These rows with this model's targets and costs."""
        targets, costs = (
            torch.tensor(array, dtype=torch.float32, device=batch.matrix.device)
            for array in (self.targets(batch.corpus), self.costs(batch.corpus))
        )
        return Problem(batch.matrix, targets, costs)

    def problem_of(self, dataset: BagDataset | None) -> Problem:
        """That of the training or validation rows, which is kept from one solve to the next."""
        assert dataset is not None
        if (batch := dataset[ALL_ROWS].to(self.device)) not in self._problems:
            self._problems[batch] = self.problem(batch)
        return self._problems[batch]

    def set_problem(self, dataset: BagDataset, problem: Problem) -> None:
        """In place of the one that this model would make of these rows."""
        self._problems[dataset[ALL_ROWS]] = problem

    def _check_fitted(self) -> None:
        if not hasattr(self, "bag"):
            raise MoodbagError(
                f"This {type(self).__name__} is not fitted. Call trainer.fit(model, data) first."
            )

    def _needs_all_rows(self) -> MoodbagError:
        return MoodbagError(
            f"{type(self).__name__} takes all rows in each step. Use a TextDataModule without a batch_size."
        )

    def _settings(self) -> dict[str, Any]:
        """The hyperparameters that targets, costs and priors may depend on: all but `c`."""
        return hyperparameters(self) | {"c": None}

    def _problem_digest(self) -> str | None:
        if self._train_set is None:
            return None
        hasher, corpus = sha256(repr((self._settings(), self.featurizer)).encode()), self._train_set.corpus
        for array in (self.targets(corpus), self.costs(corpus)):
            hasher.update(array.tobytes())
        return hasher.hexdigest()

    @property
    def _solver(self) -> Solver:
        return self.trainer.optimizers[0]  # type: ignore[return-value]

    def _build(self, height: int, outputs: int) -> None:
        # NumPy's zeros take no memory until they are written.
        weight = torch.from_numpy(np.zeros((height, outputs), np.float32))
        self.bag = SparseBag(height - 1, outputs, weight=weight)
        self.metrics: MetricCollection | None = None  # made at first use, as most fits never validate

    def _evaluate(self, split: str, batch: FullBatch) -> None:
        outputs = self(batch.matrix)
        margins = self.per_label(outputs)
        if self.metrics is None:
            self.metrics = classification_metrics(len(self.labels), self.task.exclusive).to(self.device)
        self.metrics.reset()
        self.metrics.update(margins.argmax(1) if self.task.exclusive else (margins > 0).long(), batch.truth)
        self._log(split, self.metrics.compute() | {"loss": self._mean_loss(outputs, batch)}, batch)

    def _mean_loss(self, outputs: Tensor, batch: FullBatch) -> Tensor:
        problem = self._problems.get(batch) or self.problem(batch)
        return (problem.costs * self.criterion()(outputs, problem.targets)).sum() / len(batch)

    def _training_loss(self, solver: Solver, batch: FullBatch) -> Tensor:
        loss = solver.current_loss()
        return self._mean_loss(self(batch.matrix), batch) if loss is None else loss

    def _log(self, split: str, figures: dict[str, Tensor], batch: FullBatch) -> None:
        for name, value in figures.items():
            shown = name in ("loss", "accuracy")
            self.log(
                f"{split}/{name}", value, prog_bar=shown, on_step=False, on_epoch=True, batch_size=len(batch)
            )

    def _predictor(self) -> Predictor:
        table, api = Table(self.featurizer, self.weights()), self.layout | {"task": self.task, "c": self.c}
        return Predictor(table, self._calibration(), list(self.labels), {"api": api})

    def _calibration(self) -> Link:
        val, link = self._val_set, Link(self.task.exclusive, self.gives_shares)
        if val is None:
            return self._link or link
        if len(val) < MIN_HELD_ROWS:
            return link
        with torch.no_grad():
            margins = self.predict_step(val[ALL_ROWS].to(self.device)).cpu().numpy()
        return fitted_link(self, self.task, val.corpus, margins)


@dataclass(kw_only=True, eq=False)
class ClosedFormModule(BagModule):
    """A model whose weights a formula gives, in one step."""

    @abstractmethod
    def formula(self, problem: Problem) -> Tensor:
        """[features + 1, outputs]"""

    def configure_optimizers(self) -> Solver:
        return ClosedForm(self.bag.weight, self.problem_of(self._train_set), self.formula)
