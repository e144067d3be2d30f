"""Keeps an encoder's score from depending on who is spoken of, which no choice of vocabulary can do."""

import re

import numpy as np
import polars as pl

from moodbag.scoring.table import Table

MASK = r"\[NAME\]|\[RELIGION\]"  # where GoEmotions has taken a person or a faith out of a text
FRAMES, PEOPLE_A_FRAME, SAMPLE_ROWS = 500, 6, 20_000
RIDGE = 1e-3  # as a share of the mean variance


def even_out(table: Table, texts: pl.Series, people: list[str], strength: float) -> None:
    """Change the encoder's weights from V to the W that minimises E|x (W - V)|^2 + strength * E|d W|^2.

    x is a training text's vector. d is how it differs from its mean when different people are put into the text.
    """
    featurizer, context = table.featurizer, table.featurizer.context
    assert context

    def vectors(some: pl.Series) -> np.ndarray:
        return context.values(featurizer.tokenize(some)).values.astype(np.float64)

    frames = texts.filter(texts.str.contains(MASK) & (texts.str.len_chars() < 60))[:FRAMES]
    chosen = np.random.RandomState(0).choice(people, len(frames) * PEOPLE_A_FRAME)
    filled = pl.Series([re.sub(MASK, person, frames[n // PEOPLE_A_FRAME]) for n, person in enumerate(chosen)])
    d = vectors(filled).reshape(len(frames), PEOPLE_A_FRAME, -1)
    d = (d - d.mean(1, keepdims=True)).reshape(len(chosen), -1)
    x = vectors(texts.gather_every(1 + len(texts) // SAMPLE_ROWS))
    moments = x.T @ x / len(x) + RIDGE * x.var(0).mean() * np.eye(context.width)
    weights = table.weights[len(featurizer.documents_) :][: context.width]
    weights[:] = np.linalg.solve(moments + strength * d.T @ d / len(d), moments @ weights)
