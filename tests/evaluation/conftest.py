import numpy as np
import polars as pl
import pytest

from moodbag.corpus.corpus import Corpus
from moodbag.evaluation.findings import Feature, Findings, Mistake, Span
from moodbag.evaluation.scored import Scored


def made_up_findings(labels=2, exclusive=True, noise=1.0, seed=0, name="label ", rows=200, vote_shares=False):
    """`name` stands in every place where a user's own text can, and starts each label."""
    random = np.random.default_rng(seed)
    one_hot = np.eye(labels, dtype=bool)
    truth = one_hot[random.integers(labels, size=rows)]
    margins = np.exp(2 * truth + noise * random.normal(size=truth.shape))
    probabilities = margins / margins.sum(axis=1, keepdims=True)
    predicted = one_hot[margins.argmax(axis=1)] if exclusive else probabilities > 0.3
    names = tuple(f"{name}{index}" for index in range(labels))
    corpus = Corpus(pl.Series([name] * rows), names, truth.astype(np.float32), "label")
    scored = Scored(corpus, truth, predicted, probabilities, exclusive, vote_shares)
    return Findings(
        title=name,
        command=name,
        metric="macro_f1",
        scored=dict.fromkeys(["train", "val", "test", "baseline", name], scored),
        facts={"data": name},
        notes=[name],
        mistakes=[Mistake(name, [names[0]], names[1], False, 0.9, [Span(2, 5, 0.5, [name])], bias=-0.2)],
        features=[Feature(names[0], name, 1.0, 3, [name, "b"], name)],
        topics=[[name]],
        path=[(0.1, 0.5), (1, 0.45), (10, 0.6)],
        c=1,
    )


@pytest.fixture(scope="session")
def findings():
    return made_up_findings
