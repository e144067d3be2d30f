"""One model's way through the fit protocol: the search for c on held-out rows, then the refit on all rows."""

from bisect import bisect
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch

from moodbag._native.arrays import offsets_of
from moodbag.corpus.corpus import Corpus
from moodbag.evaluation.metrics import figures
from moodbag.fitting.folds import Folds
from moodbag.fitting.offsets import offsets_for
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.runner import Runner
from moodbag.models.model import MIN_HELD_ROWS
from moodbag.nn import BagDataset, BagModule, LinearModule, TextDataModule
from moodbag.nn.linear import DEFAULT_C
from moodbag.scoring.calibration import Link, blend_weights
from moodbag.solvers.settings import SolveRole
from moodbag.solvers.solver import Solution

C_GRID = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
STARTING_FIT = 20  # the most c |x|^2 to start from; far above it, all fit the training rows and score alike
# The log loss is nearly a parabola in log c, and falls by at least this share less in each step of the grid.
# After a step that gained less, the next would lose.
STEEP = 0.015


@dataclass(frozen=True, eq=False)
class Trial:
    """One value of c, solved on every fold."""

    c: float | None
    solutions: list[Solution]
    margins: np.ndarray  # of each fold's held-out rows in turn


@dataclass(eq=False)
class Learner:
    """The recipe is resolved, and every row of the corpus is usable for its task."""

    recipe: Recipe
    model: BagModule  # never fitted itself: each fold, and the refit, takes a copy
    data: Folds
    runner: Runner
    name: str = ""  # among the members of a blend
    path: list[tuple[float, float]] = field(default_factory=list)  # each c tried, with its held-out value
    path_measure: str = ""  # what those values are: "log_loss" or the metric
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.truth, self.exclusive = self.data.truth[self.data.held_rows], self.recipe.task.exclusive
        self.candidates: tuple[float | None, ...] = (None,)
        if isinstance(self.model, LinearModule):
            self.candidates = C_GRID if self.model.c == "auto" else (float(self.model.c),)  # type: ignore[arg-type]
        if len(self.candidates) > 1 and len(self.truth) < MIN_HELD_ROWS:
            self.candidates = (DEFAULT_C,)
            self.notes.append(f"Too few rows to choose c: it is {DEFAULT_C:g}.")

    def search_by_metric(self) -> Trial:
        """Raise c until the held-out metric falls. If that gains nothing, lower c instead."""
        self.path_measure, start = self.recipe.metric, self._start()
        best = self._try(self.candidates[start], None)
        highest = first = self._metric(best)
        for rising, side in ((True, self.candidates[start + 1 :]), (False, self.candidates[:start][::-1])):
            trial = best
            for c in side:
                assert c is not None
                if self.runner.timed_out:
                    break
                figure = self._metric(trial := self._try(c, trial))
                # Of equal scores, take the c nearest to the default.
                if figure > highest or (figure == highest and rising and c <= DEFAULT_C):
                    best, highest = trial, figure
                elif figure < highest and not (rising and c * self._square_norm < 1):
                    break  # with a smaller c the penalty dominates, and the score may only wander
            if highest > first:
                break
        return best

    def search_by_log_loss(self) -> Trial:
        """Move along the grid while the held-out log loss falls steeply. It is smoother than the metric."""
        self.path_measure, grid, low = "log_loss", self.candidates, self._start()
        best = self._try(grid[low], None)
        losses, place = {low: self._log_loss(best)}, low + 1
        while place in range(len(grid)) and not self.runner.timed_out:
            losses[place] = self._log_loss(trial := self._try(grid[place], best))
            best = trial if losses[place] == min(losses.values()) else best
            low, high = min(losses), max(losses)
            if losses[high] < (1 - STEEP) * losses[high - 1]:
                place = high + 1
            elif losses[low] < (1 - STEEP) * losses[low + 1]:
                place = low - 1
            else:
                break
        return best

    def refit(self, trial: Trial | None) -> np.ndarray:
        """The weights [features + 1, labels] from all rows."""
        self.runner.show(f"Fitting {self.name or 'the model'} on all rows")
        return self._solve_all(trial.c if trial else self.candidates[0], trial)

    def _start(self) -> int:
        """The place in the grid of the model's usual c, or of a lower one for long vectors, such as raw counts."""
        if len(self.candidates) == 1:
            return 0
        assert isinstance(self.model, LinearModule)
        most = min(self.model.usual_c, STARTING_FIT / max(self._square_norm, 1))
        return max(bisect(C_GRID, most) - 1, 0)

    def _try(self, c: float | None, previous: Trial | None) -> Trial:
        self.runner.show(
            f"Holding out rows for {self.name or 'the model'}" + ("" if c is None else f", c={c:g}")
        )
        return self._solve_folds(c, previous)

    def _solve_all(self, c: float | None, trial: Trial | None) -> np.ndarray:
        module, start, bound = self._module(self.data.everything, None), None, None
        if trial and isinstance(module, LinearModule):
            start = self._warm_start(trial.solutions[0], module)
            if self.runner.stops_early:
                bound = max(1, *(solution.steps for solution in trial.solutions))
        self._solve(module, self.data.everything, None, c, SolveRole(start), self.name, bound)
        return module.weights()

    def _solve_folds(self, c: float | None, previous: Trial | None) -> Trial:
        solutions, margins = [], []
        for index, (module, fold) in enumerate(zip(self._fold_modules, self.data.folds, strict=True)):
            role = SolveRole(previous.solutions[index] if previous else None, tuning=True)
            solutions.append(
                self._solve(module, fold.train, fold.held, c, role, None if index else self.name)
            )
            margins.append(module.margins(fold.held))
        return Trial(c, solutions, np.concatenate(margins))

    def _solve(
        self,
        module: BagModule,
        train: BagDataset,
        held: BagDataset | None,
        c: float | None,
        role: SolveRole,
        curve: str | None,
        max_steps: int | None = None,
    ) -> Solution:
        if isinstance(module, LinearModule) and c is not None:
            module.set_c(c)
        module.role = replace(role, seed=self.recipe.seed)
        self.runner.fit(module, TextDataModule.of(train, held), self.data.identity, curve, max_steps)
        if not role.tuning and not module.solution.converged:
            self._explain_stop(module.solution, max_steps)
        return module.solution

    def _explain_stop(self, solution: Solution, bound: int | None) -> None:
        if bound:
            self.notes.append(
                f"Early stopping allowed the refit {bound:,} steps, as many as the held-out fit took."
            )
        elif not self.runner.timed_out:
            advice = (
                "Raise solver.max_steps, or lower model.c."
                if solution.exhausted
                else "A callback or a limit of the trainer stopped it."
            )
            self.notes.append(
                f"The solver stopped at step {solution.steps:,}, short of its tolerance. {advice}"
            )

    @cached_property
    def _fold_modules(self) -> list[BagModule]:
        """Each keeps its targets and its prior from one c to the next."""
        return [self._module(fold.train, fold.held) for fold in self.data.folds]

    def _module(self, train: BagDataset, held: BagDataset | None) -> BagModule:
        return self.recipe.module_for(self.model, train, held).to(self.data.device)

    def _metric(self, trial: Trial) -> float:
        """With the offsets that the model would get, since they change which c is best."""
        margins, metric = trial.margins, self.recipe.metric
        if self.model.offsets and len(margins) >= MIN_HELD_ROWS:
            margins = margins + offsets_for(
                metric, Link(self.exclusive), self.recipe.task, self._held, margins
            )
        figure = figures(self.truth, Link(self.exclusive).decide(margins), self.exclusive)[metric]
        return self._noted(trial, figure)

    def _log_loss(self, trial: Trial) -> float:
        """Per row, with the margins at their best scale."""
        return self._noted(trial, blend_weights([trial.margins], self.truth, self.exclusive)[1])

    def _noted(self, trial: Trial, value: float) -> float:
        if trial.c is not None:
            self.path.append((trial.c, value))
        return value

    @cached_property
    def _held(self) -> Corpus:
        return self.data.corpus.take(self.data.held_rows)

    @cached_property
    def _square_norm(self) -> float:
        module = self._fold_modules[0]
        assert isinstance(module, LinearModule)
        return module.square_norm(self.data.folds[0].held)

    def _warm_start(self, solution: Solution, module: LinearModule) -> Solution:
        """The first fold's solution, for all rows: weights follow their features' names, and duals their rows."""
        first = self._fold_modules[0]
        assert isinstance(first, LinearModule)
        old_starts, new_starts = offsets_of(first.prior.parameters), offsets_of(module.prior.parameters)
        old = solution.table.numpy()
        new = np.zeros((new_starts[-1], old.shape[1]), np.float32)
        new[-1] = old[-1]
        for block, (old_ids, new_ids) in enumerate(self.data.alignment):
            if module.prior.blocks[block].basis is not None:
                old_ids = new_ids = np.arange(module.prior.parameters[block])
            new[new_starts[block] + new_ids] = old[old_starts[block] + old_ids]
        duals = None
        if solution.duals is not None:
            duals = torch.zeros(len(self.data.corpus), old.shape[1], dtype=torch.float32)
            duals[self.data.folds[0].rows] = solution.duals
        return replace(solution, table=torch.from_numpy(new), duals=duals)
