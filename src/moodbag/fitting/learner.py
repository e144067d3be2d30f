"""One model's way through the fit protocol: the path over c on held-out rows, then the final solve."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from moodbag._native.arrays import offsets_of
from moodbag.evaluation.metrics import figures
from moodbag.fitting.checkpoints import Checkpoints
from moodbag.fitting.datasets import Data, Datasets
from moodbag.fitting.monitor import Monitor
from moodbag.fitting.offsets import tuned_offsets
from moodbag.fitting.recipe import Recipe
from moodbag.models.data import BagDataModule, Examples
from moodbag.models.model import Model, Setting
from moodbag.models.module import BagModule, Solution
from moodbag.scoring.calibration import Link, blend_weights
from moodbag.scoring.table import per_label

MIN_HELD_ROWS = 30  # fewer can neither choose c nor calibrate
DEFAULT_C = 1.0
CLEAR_DROP = 0.01  # of the metric
CLEAR_GAIN = 0.002  # as a share of the held-out log loss


@dataclass(frozen=True, eq=False)
class Trial:
    """A value of c on every fold."""

    c: float | None
    solutions: list[Solution]
    margins: np.ndarray  # of each fold's held rows in turn
    figure: float


@dataclass(eq=False)
class Learner:
    """The recipe's task is resolved, and every row of the corpus is usable for it."""

    recipe: Recipe
    model: Model
    data: Datasets
    monitor: Monitor
    checkpoints: Checkpoints
    name: str = ""  # among the members of a blend
    trials: list[Trial] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        task, corpus = self.recipe.task, self.data.corpus
        self.targets, self.costs = self.model.targets(task, corpus), self.model.costs(task, corpus)
        self.link = Link(task.exclusive)
        self.setting = Setting(
            task, corpus.labels, self.recipe.solver, self.recipe.seed, self.recipe.base_weights(corpus.labels)
        )
        self.candidates = self.model.path()
        if len(self.candidates) > 1 and len(self.data.held_rows) < MIN_HELD_ROWS:
            self.candidates = (DEFAULT_C,)
            self.notes.append(f"Too few rows to choose c: it is {DEFAULT_C:g}.")

    def ascend(self) -> Trial:
        """Raise c, each solve starting from the last, until the held-out metric has clearly peaked."""
        best = trial = self._try(self.candidates[0], None)
        falls = 0
        for c in self.candidates[1:]:
            assert c is not None
            trial = self._try(c, trial)
            # Of equal scores, take the c nearest to the default.
            if trial.figure > best.figure or (trial.figure == best.figure and c <= DEFAULT_C):
                best, falls = trial, 0
            elif trial.figure < best.figure and c * self._square_norm >= 1:
                # Below that scale the penalty rules, and the score may only wander around the baseline's.
                falls += 1
                if falls == 2 or trial.figure < best.figure - CLEAR_DROP:
                    break
        return best

    def climb(self) -> Trial:
        """From the middle of the path, move while the held-out log loss falls. It is smoother than the metric."""
        truth = self.data.truth[self.data.held_rows]
        middle = len(self.candidates) // 2
        best = self._try(self.candidates[middle], None)
        lowest = blend_weights([best.margins], truth, self.link.exclusive)[1]
        for side in (self.candidates[middle + 1 :], self.candidates[:middle][::-1]):
            for c in side:
                trial = self._try(c, best)
                gain = 1 - (loss := blend_weights([trial.margins], truth, self.link.exclusive)[1]) / lowest
                if gain > 0:
                    best, lowest = trial, loss
                if gain < CLEAR_GAIN:
                    break
            if best.c != self.candidates[middle]:
                break
        return best

    def refit(self, trial: Trial | None) -> np.ndarray:
        """The weights [features + 1, labels] from all rows."""
        self.monitor.show(f"Fitting {self.name or 'the model'} on all rows")
        everything = self._examples(self.data.everything, slice(None))
        c = trial.c if trial else self.candidates[0]
        start = self._moved(trial.solutions[0], everything) if trial and c is not None else None
        solution = self._solve(replace(self.setting, c=c, start=start), everything, None, "train")
        if not solution.converged:
            self.notes.append(
                f"The solver stopped after {solution.steps:,} steps, short of its tolerance. "
                "Raise solver.max_steps, or lower model.c."
            )
        return per_label(self._table(everything, solution.table).cpu().numpy(), self.link.exclusive)

    @cached_property
    def _folds(self) -> list[tuple[Examples, Examples]]:
        pairs = []
        for fold in self.data.folds:
            train = self._examples(fold.train, fold.rows)
            held = replace(
                train,
                dataset=fold.held,
                targets=self.targets[fold.held_rows],
                costs=self.costs[fold.held_rows],
            )
            pairs.append((train, held))
        return pairs

    @cached_property
    def _square_norm(self) -> float:
        matrix = self._folds[0][1].batch.matrix
        ones = torch.ones(matrix.width, 1, dtype=torch.float32, device=matrix.device)
        return float(matrix.scores(ones, power=2).mean()) - 1

    def _examples(self, dataset: Data, rows: np.ndarray | slice) -> Examples:
        plain = Examples(dataset, self.targets[rows], self.costs[rows], self.data.device)
        return replace(plain, prior=self.model.prior(self.setting, dataset.featurizer, plain.batch))

    def _try(self, c: float | None, previous: Trial | None) -> Trial:
        self.monitor.show(
            f"Holding out rows for {self.name or 'the model'}" + ("" if c is None else f", c={c:g}")
        )
        solutions, margins = [], []
        for index, (train, held) in enumerate(self._folds):
            setting = replace(
                self.setting, c=c, start=previous.solutions[index] if previous else None, final=False
            )
            solutions.append(self._solve(setting, train, held, "" if index else "tuning"))
            margins.append(self._margins(held, solutions[-1].table))
        joined = np.concatenate(margins)
        trial = Trial(c, solutions, joined, self._figure(self.data.held_rows, self._as_decided(joined)))
        self.trials.append(replace(trial, solutions=[]))
        return trial

    def _as_decided(self, margins: np.ndarray) -> np.ndarray:
        """Held-out margins with the offsets that the model would get, which change what c is best."""
        if not self.model.offsets or len(margins) < MIN_HELD_ROWS:
            return margins
        truth, exclusive = self.data.truth[self.data.held_rows], self.link.exclusive
        probabilities = Link(exclusive).fit(margins, truth)(margins)
        return margins + tuned_offsets(margins, truth, probabilities, exclusive, self.recipe.metric)

    def _solve(self, setting: Setting, train: Examples, held: Examples | None, curve: str) -> Solution:
        prefix = f"{self.name}_" if self.name else ""

        def watch(module: BagModule) -> None:
            if module.readings:
                self.monitor.log(
                    prefix + curve, {name: float(value) for name, value in module.readings.items()}
                )
            if held:
                figure = self._figure(self.data.folds[0].held_rows, self._margins(held, module.table))
                self.monitor.log(
                    f"{prefix}val", {self.recipe.metric: figure} | ({"c": setting.c} if setting.c else {})
                )

        module = self.model.module(replace(setting, batch=train.batch))
        save = self.checkpoints.attach(module, *self.data.identity, train.targets, train.costs)
        watchers = [save, *([watch] if curve and self.monitor.logger else [])]
        solution = self.recipe.hardware.solve(module, BagDataModule(train, held), watchers)
        return (
            self._solve(replace(setting, start=solution), train, held, curve)
            if solution.stalled
            else solution
        )

    def _table(self, examples: Examples, theta: Tensor) -> Tensor:
        theta = self.model.finish(theta.to(examples.device), examples.prior)
        return examples.prior.table(theta) if examples.prior else theta

    def _margins(self, held: Examples, theta: Tensor) -> np.ndarray:
        scores = held.dataset.matrix(held.device).scores(self._table(held, theta))
        return per_label(scores.cpu().numpy(), self.link.exclusive)

    def _figure(self, rows: np.ndarray, margins: np.ndarray) -> float:
        return figures(self.data.truth[rows], self.link.decide(margins), self.link.exclusive)[
            self.recipe.metric
        ]

    def _moved(self, solution: Solution, to: Examples) -> Solution:
        """The first fold's solution as a start for all rows: weights follow their names, duals their rows."""
        old_starts, new_starts = (offsets_of(np.array(e.parameters)) for e in (self._folds[0][0], to))
        old = solution.table.numpy()
        new = np.zeros((new_starts[-1], old.shape[1]), np.float32)
        new[-1] = old[-1]
        for block, (there, here) in enumerate(self.data.alignment):
            if to.prior and to.prior.pieces[block].basis is not None:
                there = here = np.arange(to.parameters[block])
            new[new_starts[block] + here] = old[old_starts[block] + there]
        duals = None
        if solution.duals is not None:
            duals = torch.zeros(to.targets.shape, dtype=torch.float32)
            duals[self.data.folds[0].rows] = solution.duals
        return replace(solution, table=torch.from_numpy(new), duals=duals)
