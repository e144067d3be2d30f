"""A run's test figures, as training and evaluating both report them."""

from dataclasses import dataclass, replace

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.evaluation.findings import Mistake
from moodbag.evaluation.scored import Scored
from moodbag.preparing.fit_cache import FitCache
from moodbag.runs import inspection
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.table import Table

NO_REPEATS = "_no_repeats"  # ends the name of a test part without the rows that repeat training rows
MOST_BYTES_SHARED = 20_000_000  # of text


@dataclass(frozen=True)
class Tested:
    scored: dict[str, Scored]  # "test", and any further parts
    mistakes: list[Mistake]
    notes: list[str]

    def with_baseline(self, majority: list[bool]) -> dict[str, Scored]:
        """The parts, with `baseline` after `test`: the same rows, all given the majority rule's answer."""
        test = self.scored["test"]
        answers = np.broadcast_to(majority, test.truth.shape)
        return {
            "test": test,
            "baseline": replace(test, predicted=answers, probabilities=answers),
        } | self.scored


def score_tests(
    predictor: Predictor,
    task: Task,
    tests: dict[str, Corpus],
    learned: np.ndarray,
    cache: FitCache | None = None,
) -> Tested:
    """Each test set, and beside it the same without the rows whose keys are among the `learned`."""
    scored, notes = {}, []
    for name, corpus in tests.items():
        corpus, said = task.usable(corpus)
        scored[name] = score(predictor, task, corpus, cache)
        notes += [f"{name.capitalize()} rows: {note}" for note in said]
        new = np.flatnonzero(~corpus.among(learned))
        if len(new) < len(corpus):
            repeats = f"{len(corpus) - len(new):,} of {len(corpus):,} {name} rows"
            notes.append(f"{repeats} also occur in training, which flatters their scores.")
            if len(new):
                scored[name + NO_REPEATS] = _take(scored[name], new)
                notes[-1] += f" The figures of {name}{NO_REPEATS} are without them."
    return Tested(scored, inspection.mistakes(predictor, scored["test"]), notes)


def score(predictor: Predictor, task: Task, corpus: Corpus, cache: FitCache | None = None) -> Scored:
    """With a cache, tables that share a fitted featurizer share these rows' bags.

    Only flat bags are shared: a table adds up other features in an order of its own, and would round differently.
    """
    corpus, table = task.usable(corpus)[0], predictor.scorer
    texts, queries = corpus.texts, corpus.queries
    if (
        not (cache and cache.capacity and isinstance(table, Table))
        or (table.featurizer.nested or table.featurizer.context)
        or texts.estimated_size() > MOST_BYTES_SHARED
    ):
        return Scored.of(predictor, task, corpus, predictor.margins(texts, queries))
    # The cache holds the featurizer too, so that no other can get its id.
    _, encoded = cache.get(
        (id(table.featurizer), texts, queries),
        lambda: (table.featurizer, table.featurizer.encode(texts, queries)),
        lambda kept: kept[1].entries + len(table.weights),
    )
    return Scored.of(predictor, task, corpus, encoded.scores(table.weights))


def _take(scored: Scored, rows: np.ndarray) -> Scored:
    arrays = {name: getattr(scored, name)[rows] for name in ("truth", "predicted", "probabilities")}
    return replace(scored, corpus=scored.corpus.take(rows), **arrays)
