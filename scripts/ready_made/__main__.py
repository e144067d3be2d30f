"""Rebuild a ready-made model from its recipe, a YAML file in this folder.

    python -m scripts.ready_made sentiment-contextual data=DIR nltk=DIR
    python -m scripts.ready_made sentiment data=DIR nltk=DIR

Any key of the recipe can be overridden. `leave_out=SOURCE` scores the recipe on a source that it has not learned from.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from hydra import compose, initialize_config_dir

from moodbag.evaluation.metrics import figures
from moodbag.paths import shipped
from moodbag.presets import as_dict
from moodbag.runs.lineage import Lineage
from moodbag.scoring.predictor import Predictor
from scripts.ready_made.building import LABELS, Config, corpus_of, fit, read_rows
from scripts.ready_made.vocabulary import Vocabulary

DISTINCTIVE_WORDS = 6


def recipe(name: str, overrides: list[str]) -> Config:
    with initialize_config_dir(str(Path(__file__).resolve().parent), version_base="1.3"):
        return as_dict(compose(name, overrides), resolve=True)


def report(predictor: Predictor, rows: pl.DataFrame) -> None:
    margins, truth = predictor.margins(rows["text"]), rows["label"].to_numpy()[:, None] == np.array(LABELS)
    for columns in ([0, 2], [0, 1, 2])[: 1 + truth[:, 1].any()]:
        among = np.ix_(truth[:, columns].any(1), columns)
        macro_f1 = figures(truth[among], predictor.link.decide(margins[among]), True)["macro_f1"]
        print(f"macro F1 over {', '.join(LABELS[column] for column in columns)}: {macro_f1:.1%}")


def main(name: str, *overrides: str) -> None:
    config = recipe(name, list(overrides))
    rows = read_rows(config)
    is_left_out = pl.col("source").eq_missing(config["leave_out"])
    rows, left_out = rows.filter(~is_left_out), rows.filter(is_left_out)
    print(rows.pivot("label", index="source", values="key", aggregate_function="len"))
    vocabulary, teacher = Vocabulary.of(rows["text"], config["ignored_words"]), None
    if config["teacher"] and config["leave_out"]:  # the shipped teacher has learned that source
        own = recipe(config["teacher"], [f"{key}='{config[key]}'" for key in ("data", "nltk")])
        teacher = fit(corpus_of(read_rows(own).filter(~is_left_out), own), vocabulary, own)
    elif config["teacher"]:
        teacher = Predictor.load(shipped(config["teacher"]))
    corpus = corpus_of(rows, config, teacher)
    predictor = fit(corpus, vocabulary, config)
    if config["leave_out"]:
        report(predictor, left_out)
    else:
        (folder := Path(config["out"] or shipped(name))).mkdir(exist_ok=True)
        predictor.save(folder)
        # A user's short text, such as "easy to use", is no copy, and must not keep its group from being held out.
        distinctive = corpus.take(np.flatnonzero(corpus.texts.str.count_matches(r"\S+") >= DISTINCTIVE_WORDS))
        Lineage.of(None).extended(distinctive).save(folder)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
