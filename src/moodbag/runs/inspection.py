"""What a predictor answers and why, as the plain values that reports are made of."""

import re
from dataclasses import replace

import numpy as np

from moodbag import fitting
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.evaluation.diagnostics import commonest, confidence, surest_mistakes
from moodbag.evaluation.findings import Feature, Mistake, Span
from moodbag.evaluation.scored import Scored
from moodbag.scoring.explanation import TopFeature
from moodbag.scoring.predictor import Predictor

MISTAKES = 20
FEATURES = 25
EXAMPLE_LENGTH = 180

Illustrations = dict[tuple[str, str], tuple[str, list[str]]]  # (label, feature): (a text, its words)


def always(answer: np.ndarray, scored: Scored) -> Scored:
    """The same rows, all given this answer, bool [labels]."""
    predicted = np.broadcast_to(answer, scored.truth.shape)
    return replace(scored, predicted=predicted, probabilities=predicted)


def tested(
    predictor: Predictor,
    task: Task,
    majority: np.ndarray,
    test: Corpus,
    extra_tests: dict[str, Corpus],
    cache: fitting.FitCache | None = None,
) -> tuple[dict[str, Scored], list[str]]:
    """The test rows, the majority rule on them and any further test sets, with the task's notes on each."""
    scored, notes = {}, []
    for name, corpus in ({"test": test} | extra_tests).items():
        usable, said = task.usable(corpus)
        scored[name] = fitting.score(predictor, task, usable, cache)
        notes += [f"{name.capitalize()} rows: {note}" for note in said]
        if name == "test":
            scored["baseline"] = always(majority, scored["test"])
    return scored, notes


def mistakes(predictor: Predictor, scored: Scored, n: int = MISTAKES) -> list[Mistake]:
    corpus, sure, found = scored.corpus, confidence(scored), []
    for row, column in surest_mistakes(scored, n):
        query = None if corpus.queries is None else corpus.queries[row]
        explanation = predictor.explain(corpus.texts[row], query, corpus.labels[column])
        missed = not scored.predicted[row, column]
        spans = [
            Span(word.start, word.end, -word.share if missed else word.share, word.features)
            for word in explanation.words
        ]
        truth = [corpus.labels[index] for index in np.flatnonzero(scored.truth[row])]
        found.append(
            Mistake(explanation.text, truth, corpus.labels[column], missed, float(sure[row, column]), spans)
        )
    return found


def top_features(predictor: Predictor, train: Scored, known: Illustrations) -> list[Feature]:
    """Each with an example from its own label's rows, where there is one. `known` gains what is looked up."""
    corpus, top = train.corpus, predictor.top_features(FEATURES)

    def look_up(wanted: list[TopFeature], rows: np.ndarray) -> None:
        if wanted := [feature for feature in wanted if (feature.label, feature.name) not in known]:
            queries = None if corpus.queries is None else corpus.queries[rows]
            shown = predictor.illustrate([feature.name for feature in wanted], corpus.texts[rows], queries)
            known.update({(f.label, f.name): shown[f.name] for f in wanted if f.name in shown})

    for column in commonest(train.truth):
        look_up([f for f in top if f.label == corpus.labels[column]], np.flatnonzero(train.truth[:, column]))
    look_up(top, np.arange(len(corpus)))
    features = []
    for feature in top:
        text, words = known.get((feature.label, feature.name), ("", []))
        features.append(
            Feature(
                feature.label, feature.name, feature.weight, feature.documents, words, excerpt(text, words)
            )
        )
    return features


def excerpt(text: str, words: list[str]) -> str:
    """The part of a long text around the first of these words."""
    found = re.search(rf"(?<!\w)({'|'.join(map(re.escape, words))})(?!\w)", text, re.IGNORECASE)
    start = max(0, min((found.start() if found else 0) - EXAMPLE_LENGTH // 2, len(text) - EXAMPLE_LENGTH))
    part = text[start : start + EXAMPLE_LENGTH]
    if start + EXAMPLE_LENGTH < len(text):
        part = re.sub(r"\s\S{0,20}$", "", part) + "…"
    return "…" + re.sub(r"^\S{0,20}\s", "", part) if start else part
