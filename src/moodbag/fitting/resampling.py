"""A fitted table, fitted again on some of its rows. Its features, each c and a blend's weights stay as they are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from moodbag._native.threads import own_threads
from moodbag.corpus.corpus import Corpus
from moodbag.features.encoded import Encoded
from moodbag.features.featurizer import Featurizer
from moodbag.fitting.processes import ProcessGroup
from moodbag.fitting.recipe import Recipe
from moodbag.fitting.runner import Runner
from moodbag.fitting.scorers import Member
from moodbag.fitting.trainer import TrainerConfig
from moodbag.matrices.matrix import Matrix
from moodbag.nn import NBSVM, BagDataset, BagModule, LinearModule, TextDataModule
from moodbag.preparing.fit_cache import FitCache
from moodbag.solvers.settings import Exact, SolveRole
from moodbag.solvers.solver import Solution

SHUFFLES = 10
TOLERANCE = 1e-4  # A refit starts near its optimum. At a fit's usual tolerance it may move too little.


@dataclass(eq=False)
class Refitter:
    """The recipe is resolved, and `encoded` holds the corpus's bags under the fitted featurizer."""

    recipe: Recipe
    members: list[Member]
    corpus: Corpus
    featurizer: Featurizer
    encoded: Encoded

    def __post_init__(self) -> None:
        self._matrix = Matrix(self.encoded, self.recipe.trainer.device)
        # No callback or time limit applies: a solve that stopped early would stay near its start, and so seem sure.
        self._runner = Runner(TrainerConfig(), {}, ProcessGroup(), FitCache(0), tuple)

    def table(self, row_weights: np.ndarray) -> np.ndarray:
        """[features + 1, labels], with each row's own weight multiplied by this one.

        Rows of weight zero are taken out, or they would still count in a prior's log-count ratios.
        """
        own, kept = 1 if self.corpus.weights is None else self.corpus.weights, np.flatnonzero(row_weights)
        corpus = replace(self.corpus, weights=(own * row_weights).astype(np.float32))
        matrix, table = Matrix(self.encoded.take(kept), self.recipe.trainer.device), self._zeros()
        rows = BagDataset(corpus.take(kept), self.recipe.task, self.featurizer, matrix)
        for member, start in zip(self.members, self._solutions, strict=True):
            duals = None if start.duals is None else start.duals[kept]
            table += member.weight * self._fit(member, rows, replace(start, duals=duals)).weights()
        return table

    def table_by_chance(self) -> np.ndarray:
        """The mean table when the labels are shuffled among the rows.

        A penalised member's weights are then centred on zero. Those of Naive Bayes are not, since its smoothing
        counts for more in a smaller class; nor are those of NBSVM, which lean towards them.
        """
        random, table = np.random.default_rng(self.recipe.seed), self._zeros()
        for member in self.members:
            is_centred = isinstance(member.model, LinearModule) and not isinstance(member.model, NBSVM)
            for _ in range(0 if is_centred else SHUFFLES):
                corpus = replace(self.corpus, votes=random.permutation(self.corpus.votes))
                shuffled = BagDataset(corpus, self.recipe.task, self.featurizer, self._matrix)
                table += member.weight / SHUFFLES * self._fit(member, shuffled).weights()
        return table

    @cached_property
    def _solutions(self) -> list[Solution]:
        """On all rows. Each refit starts from them."""
        rows = BagDataset(self.corpus, self.recipe.task, self.featurizer, self._matrix)
        return [self._fit(member, rows).solution for member in self.members]

    def _zeros(self) -> np.ndarray:
        return np.zeros((self._matrix.width, len(self.corpus.labels)), np.float32)

    def _fit(self, member: Member, dataset: BagDataset, start: Solution | None = None) -> BagModule:
        module = self.recipe.module_for(member.model, dataset).to(self._matrix.device)
        if isinstance(module, LinearModule) and member.c is not None:
            module.solver = Exact(tolerance=TOLERANCE)
            module.set_c(member.c)
        module.role = SolveRole(start, seed=self.recipe.seed)
        with own_threads():
            self._runner.fit(module, TextDataModule.of(dataset), None, None)
        return module
