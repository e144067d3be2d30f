"""One table's way through the fit protocol: features, the path over c on held-out rows, and the final solve."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
import torch

from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError
from moodbag.evaluation.metrics import figures
from moodbag.features.featurizer import Featurizer
from moodbag.fitting.memo import Memo, digest
from moodbag.fitting.monitor import Monitor
from moodbag.fitting.recipe import Recipe
from moodbag.models.calibration import Link
from moodbag.models.data import BagDataModule, BagDataset, Examples
from moodbag.models.model import Model, Setting
from moodbag.models.module import BagModule, Solution
from moodbag.models.table import Table, per_label
from moodbag.text.tokens import Tokens

Split = tuple[np.ndarray, np.ndarray]  # rows to fit on, rows held out

MIN_HELD_ROWS = 30  # fewer can neither choose c nor calibrate
DEFAULT_C = 1.0
CLEAR_DROP = 0.01
MAX_WEIGHTS = 500_000_000


@dataclass(frozen=True, eq=False)
class Learned:
    table: Table
    margins: np.ndarray  # of all rows, by the final table
    held_margins: np.ndarray | None  # of each split's held rows in turn
    c: float | None
    path: list[tuple[float, float]]
    notes: list[str]


@dataclass(eq=False)
class _Fold:
    rows: np.ndarray
    held_rows: np.ndarray
    train: Examples
    held: Examples


@dataclass(eq=False)
class Learner:
    """The recipe's task is resolved, and every row of the corpus is usable for it."""

    recipe: Recipe
    model: Model
    corpus: Corpus
    memo: Memo
    monitor: Monitor
    path: list[tuple[float, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        task = self.recipe.task
        self.featurizer = self.model.features(self.recipe.featurizer)
        self.selection = self.recipe.selection if self.model.selects else None
        self.truth = task.targets(self.corpus)
        self.targets = self.model.targets(task, self.corpus)
        self.costs = self.model.costs(task, self.corpus)
        self.link = Link(task.exclusive)
        self.setting = Setting(task, self.corpus.labels, self.recipe.solver, self.recipe.seed)

    def learn(self, splits: list[Split]) -> Learned:
        candidates, notes = self.model.path(), []
        if len(candidates) > 1 and sum(len(held) for _, held in splits) < MIN_HELD_ROWS:
            candidates = (DEFAULT_C,)
            notes.append(f"Too few rows to choose c: it is {DEFAULT_C:g}.")
        self.monitor.show("Features", 0.05)
        c, held_margins, start = candidates[0], None, None
        if splits:
            c, held_margins, start = self._tune([self._fold(*split) for split in splits], candidates)
        self.monitor.show("Fitting on all rows", 0.8)
        everything = Examples(self._dataset(None), self.targets, self.costs)
        warm = start.moved(everything) if start and c is not None else None
        solution = self._solve(replace(self.setting, c=c, start=warm), everything, None, "train")
        if not solution.converged:
            notes.append(
                f"The solver stopped after {solution.steps:,} steps, short of its tolerance. "
                "Raise solver.max_steps, or lower model.c."
            )
        featurizer = everything.dataset.featurizer
        table = Table(featurizer, per_label(solution.table.numpy(), self.link.exclusive))
        margins = table.scores(everything.dataset.bags)
        return Learned(table, margins, held_margins, c, self.path, featurizer.notes() + notes)

    def _tune(
        self, folds: list[_Fold], candidates: tuple[float | None, ...]
    ) -> tuple[float | None, np.ndarray, "_Start"]:
        """Raise c, each solve starting from the last, until the held-out score has clearly peaked."""
        truth = self.truth[np.concatenate([fold.held_rows for fold in folds])]
        bags = folds[0].train.dataset.bags
        square_norm = float(bags.values @ bags.values) / len(bags)
        solutions: list[Solution | None] = [None] * len(folds)
        highest, falls = -1.0, 0
        for step, c in enumerate(candidates):
            self.monitor.show(
                "Held-out fit" + ("" if c is None else f", c={c:g}"), 0.2 + 0.6 * step / len(candidates)
            )
            solved = [
                self._solve(replace(self.setting, c=c, start=start, final=False), fold.train, fold, curve)
                for fold, start, curve in zip(folds, solutions, ["tuning"] + [""] * len(folds), strict=False)
            ]
            solutions = list(solved)
            margins = np.concatenate(
                [self._margins(f.held, s.table) for f, s in zip(folds, solved, strict=True)]
            )
            value = self._figure(truth, margins)
            if c is not None:
                self.path.append((c, value))
            # Of equal scores, take the c nearest to the default.
            if value > highest or (value == highest and c is not None and c <= DEFAULT_C):
                highest, falls = value, 0
                best = c, margins, _Start(solved[0], folds[0].rows, folds[0].train.dataset.featurizer)
            elif c is not None and c * square_norm >= 1 and value < highest:
                # Below that scale the penalty rules, and the score may only wander around the baseline's.
                falls += 1
                if falls == 2 or value < highest - CLEAR_DROP:
                    break
        return best

    def _solve(self, setting: Setting, train: Examples, fold: _Fold | None, curve: str) -> Solution:
        def watch(module: BagModule) -> None:
            self.monitor.log(curve, {name: float(value) for name, value in module.readings.items()})
            if fold:
                margins = self._margins(fold.held, module.table)
                readings = {self.recipe.metric: self._figure(self.truth[fold.held_rows], margins)}
                self.monitor.log("val", readings | ({} if setting.c is None else {"c": setting.c}))

        module = self.model.module(setting, train.dataset.featurizer)
        data = BagDataModule(train, fold.held if fold else None)
        return self.recipe.hardware.solve(module, data, watch if curve and self.monitor.logger else None)

    def _margins(self, held: Examples, table: torch.Tensor) -> np.ndarray:
        return per_label(held.dataset.matrix(table.device).scores(table).cpu().numpy(), self.link.exclusive)

    def _figure(self, truth: np.ndarray, margins: np.ndarray) -> float:
        return figures(truth, self.link.decide(margins), self.link.exclusive)[self.recipe.metric]

    @cached_property
    def _source(self) -> bytes:
        """Stands for the tokens in the memo's keys."""
        return digest(
            (self.corpus.texts, self.corpus.queries, self.featurizer.text) if self.memo.capacity else ()
        )

    @cached_property
    def _tokens(self) -> Tokens:
        return self.memo.get(
            (self._source,),
            lambda: self.featurizer.text.tokenize(self.corpus.texts, self.corpus.queries),
            lambda tokens: len(tokens.ids),
        )

    def _key(self, rows: np.ndarray | None) -> tuple[object, ...]:
        supervision = self.truth if self.selection else None
        return self._source, self.featurizer, self.selection, supervision, self.recipe.seed, rows

    def _dataset(self, rows: np.ndarray | None) -> BagDataset:
        """These rows, or all, under features fitted on them alone."""

        def make() -> BagDataset:
            tokens, truth = (
                (self._tokens, self.truth) if rows is None else (self._tokens.take(rows), self.truth[rows])
            )
            return BagDataset.fitted(
                deepcopy(self.featurizer), tokens, truth, self.selection, self.recipe.seed
            )

        dataset = self.memo.get(self._key(rows), make, _entries)
        width = dataset.bags.width
        if not width and self.featurizer.blocks and rows is None:
            raise MoodbagError(
                "The training texts give no features. Check the text column, and lower features.min_df "
                "or the selection's threshold."
            )
        if width * self.targets.shape[1] > MAX_WEIGHTS:
            raise MoodbagError(
                f"{width:,} features for {self.targets.shape[1]:,} labels are more than {MAX_WEIGHTS:,} weights. "
                "Use fewer, with features.min_df=5 or selection=chi2."
            )
        return dataset

    def _fold(self, rows: np.ndarray, held_rows: np.ndarray) -> _Fold:
        train = self._dataset(rows)
        held = self.memo.get(
            (*self._key(rows), held_rows), lambda: train.alike(self._tokens.take(held_rows)), _entries
        )
        return _Fold(
            rows,
            held_rows,
            Examples(train, self.targets[rows], self.costs[rows]),
            Examples(held, self.targets[held_rows], self.costs[held_rows]),
        )


def _entries(dataset: BagDataset) -> int:
    return len(dataset.bags.ids) + dataset.bags.width


@dataclass(frozen=True, eq=False)
class _Start:
    """A solution for some of the rows, under the features fitted on those."""

    solution: Solution
    rows: np.ndarray
    featurizer: Featurizer

    def moved(self, to: Examples) -> Solution:
        """As a start for all rows: weights follow their features' names, duals their rows."""
        old, new = (f.names().hash().to_numpy() for f in (self.featurizer, to.dataset.featurizer))
        pairs = (
            pl.DataFrame({"name": old})
            .with_row_index("old")
            .join(pl.DataFrame({"name": new}).with_row_index("new"), on="name")
        )
        weights = self.solution.table.numpy()
        table = np.zeros((len(new) + 1, weights.shape[1]), np.float32)
        table[pairs["new"].to_numpy()], table[-1] = weights[pairs["old"].to_numpy()], weights[-1]
        duals = None
        if self.solution.duals is not None:
            duals = torch.zeros(to.targets.shape)
            duals[self.rows] = self.solution.duals
        return replace(self.solution, table=torch.from_numpy(table), duals=duals)
