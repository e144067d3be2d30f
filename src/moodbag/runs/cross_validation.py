"""k-fold cross-validation of a whole recipe: each fold fits its own features, c and calibration."""

import sys
from dataclasses import dataclass
from typing import Any

from moodbag import fitting
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.source import Splits
from moodbag.corpus.splits import folds
from moodbag.corpus.tasks import Task
from moodbag.evaluation.findings import Mistake
from moodbag.evaluation.metrics import figures
from moodbag.evaluation.scored import Scored, pooled
from moodbag.runs import inspection, noise


@dataclass(frozen=True)
class OutOfFold:
    """Each row as answered by the model of the fold that held it out."""

    test: Scored
    mistakes: list[Mistake]
    notes: list[str]


def pool(splits: Splits, sampled: bool) -> tuple[Corpus, list[str]]:
    """All rows, but for those that would undo a training sample or lack the folds' times or groups."""
    corpus, notes = splits.train, []
    for name, other in (("validation", splits.val), ("test", splits.test)):
        if other is None:
            continue
        lacking = any(
            getattr(corpus, key) is not None and getattr(other, key) is None for key in ("times", "groups")
        )
        if sampled or lacking:
            why = "data.train_size applies" if sampled else "data.time and data.group apply"
            notes.append(f"The folds leave out the {len(other):,} {name} rows: {why} to data.train alone.")
        else:
            corpus = corpus.join(other)
    return corpus, notes


def cross_validate(
    config: dict[str, Any], task: Task, corpus: Corpus, cache: fitting.FitCache | None, progress: bool
) -> OutOfFold:
    """`task` is resolved, and every row of `corpus` is usable for it."""
    recipe, metric = fitting.Recipe.from_config(config), config["metric"]
    pairs = folds(corpus, config["cv"], config["seed"])
    tests, mistakes, each = [], [], []
    for fit_rows, held_rows in pairs:
        train, val = corpus.take(fit_rows), None
        if config.get("noisy_labels") == "drop":
            audit, val = noise.cleaned(recipe, task, train, None, cache, progress)
            train = audit.kept
        fit = fitting.fit(recipe, train, val, cache=cache, progress=progress)
        tests.append(fitting.score(fit.predictor, task, corpus.take(held_rows)))
        mistakes += inspection.mistakes(fit.predictor, tests[-1])
        each.append(figures(tests[-1].truth, tests[-1].predicted, task.exclusive)[metric])
        if progress:
            print(f"[fold {len(each)}/{len(pairs)}] {metric} {each[-1]:.1%}", file=sys.stderr, flush=True)
    rows, answers = pooled(corpus, [held_rows for _, held_rows in pairs], tests)
    note = (
        f"Test figures are out of fold, over {len(rows):,} of {len(corpus):,} rows in {len(pairs)} folds, "
        f"whose {metric} runs from {min(each):.1%} to {max(each):.1%}. "
        "The saved model is fitted on all rows."
    )
    mistakes.sort(key=lambda mistake: -mistake.confidence)
    return OutOfFold(answers, mistakes[: inspection.MISTAKES], [note])
