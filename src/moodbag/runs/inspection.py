"""What a predictor answers and why, as the plain values that reports are made of."""

import re
from dataclasses import replace

import numpy as np

from moodbag.evaluation.diagnostics import commonest, confidence, surest_mistakes
from moodbag.evaluation.findings import Feature, Mistake, Span
from moodbag.evaluation.scored import Scored
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.top_features import TopFeature

MISTAKES = 20
FEATURES = 25
EXAMPLE_LENGTH = 180

Illustrations = dict[tuple[str, str], tuple[str, list[str]]]  # (label, feature): (a text, its words)


def mistakes(predictor: Predictor | None, scored: Scored, n: int = MISTAKES) -> list[Mistake]:
    """The surest mistakes, with the words behind each if the predictor that made them is given."""
    corpus, sure, found = scored.corpus, confidence(scored), []
    for row, column in surest_mistakes(scored, n):
        text, label, missed = corpus.texts[row], corpus.labels[column], not scored.predicted[row, column]
        truth = [corpus.labels[index] for index in np.flatnonzero(scored.truth[row])]
        mistake = Mistake(text, truth, label, missed, float(sure[row, column]), [])
        if predictor:
            why = predictor.explain(text, None if corpus.queries is None else corpus.queries[row], label)
            towards = -1 if missed else 1
            spans = [Span(word.start, word.end, towards * word.share, word.features) for word in why.words]
            mistake = replace(mistake, text=why.text, spans=spans, bias=towards * why.bias)
        found.append(mistake)
    return found


def top_features(predictor: Predictor, train: Scored, known: Illustrations) -> list[Feature]:
    """Each label's top features, with an example from that label's rows where there is one.

    `known` remembers the examples, so that the next run of a sweep need not look them up again.
    """
    corpus, top = train.corpus, predictor.top_features(FEATURES)

    def look_up(groups: list[tuple[list[TopFeature], np.ndarray]]) -> None:
        """Each group of features in its rows."""
        searches = [
            ([f.name for f in group if (f.label, f.name) not in known], rows) for group, rows in groups
        ]
        found = predictor.illustrate(searches, corpus.texts, corpus.queries)
        for (group, _), shown in zip(groups, found, strict=True):
            for feature in group:
                if feature.name in shown:
                    known.setdefault((feature.label, feature.name), shown[feature.name])

    rows = {
        corpus.labels[column]: np.flatnonzero(train.truth[:, column]) for column in commonest(train.truth)
    }
    look_up([([feature for feature in top if feature.label == label], rows[label]) for label in rows])
    look_up([(top, np.arange(len(corpus)))])
    features = []
    for feature in top:
        text, words = known.get((feature.label, feature.name), ("", []))
        features.append(
            Feature(
                feature.label, feature.name, feature.effect, feature.documents, words, excerpt(text, words)
            )
        )
    return features


def excerpt(text: str, words: list[str]) -> str:
    """The part of a long text around the first of these words."""
    if len(text) <= EXAMPLE_LENGTH:
        return text
    found = re.search(rf"(?<!\w)({'|'.join(map(re.escape, words))})(?!\w)", text, re.IGNORECASE)
    start = max(0, min((found.start() if found else 0) - EXAMPLE_LENGTH // 2, len(text) - EXAMPLE_LENGTH))
    part = text[start : start + EXAMPLE_LENGTH]
    if start + EXAMPLE_LENGTH < len(text):
        part = re.sub(r"\s\S{0,20}$", "", part) + "…"
    return "…" + re.sub(r"^\S{0,20}\s", "", part) if start else part
