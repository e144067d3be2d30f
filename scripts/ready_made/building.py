"""From a resolved recipe to a model."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from lightning import Trainer

from moodbag import Classifier, fitting, parts
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.duplicates import duplicate_keys
from moodbag.corpus.tasks import Task
from moodbag.features.contextual.block import Training
from moodbag.nn import BagDataset, MaxEnt, TextDataModule
from moodbag.paths import shipped
from moodbag.scoring.calibration import Link
from moodbag.scoring.predictor import Predictor
from moodbag.scoring.table import Table
from scripts.ready_made.counterfactuals import even_out
from scripts.ready_made.vocabulary import Vocabulary, fit_within

LABELS = ("negative", "neutral", "positive")
CACHE_GB = 4
Config = dict[str, Any]


def read_rows(config: Config) -> pl.DataFrame:
    """The columns text, label, key, source and weight. No two rows are near-duplicates, and none is excluded."""
    taken, frames = _excluded_keys(config), []
    for name, source in config["sources"].items():
        frame = parts.build(source["read"])
        frame = frame.with_columns(
            key=duplicate_keys(frame["text"]), source=pl.lit(name), weight=float(source["weight"])
        )
        frame = frame.unique("key", keep="first").sort("key")
        frames.append(frame.filter(~np.isin(frame["key"], taken)))
        taken = np.concatenate([taken, frame["key"]])
    return pl.concat(frames)


def _excluded_keys(config: Config) -> np.ndarray:
    columns = []
    for name, column in config["excluded"].items():
        frame = pl.read_csv(
            Path(config["data"], name),
            has_header=isinstance(column, str),
            separator="\t" if name.endswith(".tsv") else ",",
            encoding="utf8-lossy",
            infer_schema=False,
        )
        columns.append(frame[:, column].drop_nulls())
    for name in config["excluded_embedded"]:
        columns += [pl.Series(file.read_text("utf-8").split("\n")) for file in shipped(name).glob("*.txt")]
    return duplicate_keys(pl.concat(columns))


def corpus_of(rows: pl.DataFrame, config: Config, teacher: Predictor | None = None) -> Corpus:
    """Each row's votes are its target probabilities. In each source, the classes weigh the same in total."""
    votes = (rows["label"].to_numpy()[:, None] == np.array(LABELS)).astype(np.float32)
    if teacher:
        if context := teacher.scorer.featurizer.context:
            context.training = Training(CACHE_GB, may_use_gpu=True)  # so that its encodings are kept
        taught = teacher.probabilities(teacher.margins(rows["text"])).astype(np.float32)
        votes += np.where(votes.any(1, keepdims=True), config["teacher_share"], 1) * (taught - votes)
    balance = (
        pl.len().over("source") / pl.col("label").n_unique().over("source") / pl.len().over("source", "label")
    )
    weights = rows.select(pl.col("weight") * balance).to_series().to_numpy().astype(np.float32)
    return Corpus(rows["text"], LABELS, votes, "votes", weights=weights, counted=False)


def fit(corpus: Corpus, vocabulary: Vocabulary, config: Config) -> Predictor:
    classifier = Classifier(
        "maxent", config["features"], overrides=config["overrides"] | {"cache_gb": CACHE_GB}
    )
    featurizer = fitting.Recipe.from_config(classifier._config()).featurizer
    fit_within(featurizer, corpus, vocabulary, config["least_rows"])
    module, train = MaxEnt(c=config["c"], vote_shares=True), BagDataset(corpus, Task("max_label"), featurizer)
    trainer = Trainer(
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        max_epochs=-1,
    )
    trainer.fit(module, TextDataModule.of(train, None))
    shift = np.array([0, config["neutral_shift"], 0], np.float32)
    table = Table(featurizer, module.weights()).shifted(shift)
    if featurizer.context:
        even_out(table, corpus.texts, **config["counterfactuals"])
    return Predictor(table, Link(exclusive=True), list(LABELS))
