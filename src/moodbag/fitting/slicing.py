"""Many labels, solved a slice at a time: a solver needs several arrays of its table's size, and one table is large."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.fitting.folds import Folds
from moodbag.fitting.learner import Learner, Trial
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.runner import Runner
from moodbag.nn import BagDataset, BagModule, LinearModule
from moodbag.nn.datasets import ALL_ROWS
from moodbag.solvers.settings import SolveRole

SLICE_WEIGHTS = 4_000_000  # about so many in a slice; a table of up to twice as many is solved whole
FEWEST_LABELS = 32  # in a slice, so that several threads each have a group
MAX_COUPLED_WEIGHTS = 100_000_000  # of a table that cannot be sliced; its fit takes up to 160 bytes for each


def learner_for(recipe: Recipe, model: BagModule, data: Folds, runner: Runner, name: str = "") -> Learner:
    rows = data.folds[0].train if data.splits else data.everything
    width, labels = rows[ALL_ROWS].matrix.width, len(data.corpus.labels)
    size = max(1, SLICE_WEIGHTS // width // FEWEST_LABELS) * FEWEST_LABELS
    is_too_large = width * labels > MAX_COUPLED_WEIGHTS
    if (labels > 2 * size or is_too_large) and _is_one_versus_all(recipe, model, rows):
        return SlicedLearner(recipe, model, data, runner, name, size=size)
    if is_too_large:
        raise MoodbagError(
            f"{width - 1:,} features for {labels:,} labels are more than {MAX_COUPLED_WEIGHTS:,} weights to solve "
            "for at once. Use fewer, with features.min_df=5 or selection=chi2, or use model=svm."
        )
    return Learner(recipe, model, data, runner, name)


def _is_one_versus_all(recipe: Recipe, model: BagModule, rows: BagDataset) -> bool:
    """Two exclusive classes are not, since they share one output."""
    if not isinstance(model, LinearModule):
        return False
    module = recipe.module_for(model, rows)
    return module.criterion().separable and module.bag.num_outputs == len(module.labels)


@dataclass(eq=False, kw_only=True)
class SlicedLearner(Learner):
    """Only margins and the final table are kept. Each solve starts from zero, and reports no validation figures."""

    size: int  # how many labels are solved for at once

    def _solve_folds(self, c: float | None, previous: Trial | None) -> Trial:
        folds = zip(self._fold_modules, self.data.folds, strict=True)
        margins = [self._by_slices(module, c, fold.train, fold.held) for module, fold in folds]
        return Trial(c, [], np.concatenate(margins))

    def _solve_all(self, c: float | None, trial: Trial | None) -> np.ndarray:
        vars(self).pop("_fold_modules", None)  # their targets are large
        return self._by_slices(self._module(self.data.everything, None), c, self.data.everything)

    def _by_slices(
        self, whole: BagModule, c: float | None, train: BagDataset, held: BagDataset | None = None
    ) -> np.ndarray:
        """The margins of the `held` rows, or without them the weights. Only the first slice logs curves."""
        result = np.empty((len(held) if held else len(whole.bag.weight), len(whole.labels)), np.float32)
        datasets = [train, held] if held else [train]
        for first in range(0, len(whole.labels), self.size):
            labels = slice(first, first + self.size)
            part, (rows, *_) = _part(whole, labels, *datasets)
            self._solve(part, rows, None, c, SolveRole(tuning=bool(held)), None if first else self.name)
            result[:, labels] = part.margins(held) if held else part.weights()
        return result

    @cached_property
    def _square_norm(self) -> float:
        """The first slice stands for all."""
        fold = self.data.folds[0]
        part, (_, held) = _part(self._fold_modules[0], slice(self.size), fold.train, fold.held)
        return part.square_norm(held)


def _part(whole: BagModule, labels: slice, *datasets: BagDataset) -> tuple[LinearModule, list[BagDataset]]:
    """A model of these labels alone, each against the rest; and its training and validation rows."""
    assert isinstance(whole, LinearModule)
    problems = {}
    for dataset in datasets:
        problem = whole.problem_of(dataset).for_outputs(labels)
        corpus = replace(
            dataset.corpus, labels=whole.labels[labels], votes=problem.targets.cpu().numpy(), kind="labels"
        )
        problems[BagDataset(corpus, Task("presence"), dataset.featurizer, problem.matrix)] = problem
    part = replace(whole, class_weight=None)  # the problems' costs hold the class weights
    part.base_weights = None if whole.base_weights is None else whole.base_weights[:, labels]
    part.attach(*problems)
    for dataset, problem in problems.items():
        part.set_problem(dataset, problem)
    return part.to(whole.device), list(problems)
