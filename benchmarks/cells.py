"""What is compared with what."""

from dataclasses import dataclass, replace
from typing import Any

from benchmarks.sides import Commands, InProcess, Side, WholeProcess


@dataclass(frozen=True)
class Cell:
    name: str
    ours: Side
    peers: list[Side]
    # Or predict (test rows), predict all (training rows), one (text) or solve (no featurising).
    phase: str = "fit"


# Each peer's fastest setting within 0.2 points of its usual accuracy, on a random tenth of the training tweets
# that was held out (from the tenfold set too).
#   fastText, tweets: its defaults 80.56, this 80.46; one epoch 79.54 at best, two dimensions 79.98.
#   fastText, tenfold: the default five epochs 78.79, this 80.81.
#   Vowpal Wabbit, tweets: 22 bits 80.59, this 80.45, 18 bits 80.02; a second pass adds 0.13.
#   Vowpal Wabbit, tenfold: this 80.70; 20 bits are no faster.
FASTTEXT = {
    "tweets": {"epoch": 2, "lr": 0.25, "dim": 10, "bucket": 1_000_000},
    "tenfold": {"epoch": 1, "lr": 0.1, "dim": 10, "bucket": 1_000_000},
}
VOWPAL = {"tweets": "--loss_function logistic -b 20", "tenfold": "--loss_function logistic -b 22"}
# moodbag's by the same rule, on the tweets: its defaults 80.29, this 80.24.
ONE_PASS = {"solver.max_steps": 1}
C = {"maxent": 3.0, "sigmoid": 3.0, "two_stage": 3.0}  # for both sides; otherwise 0.3


def ours(corpus: str, model: str = "svm", features: str = "ngram", **options: Any) -> InProcess:
    """A single solve, unless the options say otherwise."""
    fixed = {"c": C.get(model, 0.3), "calibrate": False, "trainer": "cpu"}
    return InProcess("moodbag", corpus, {"model": model, "features": features} | fixed | options)


def one_pass(corpus: str) -> InProcess:
    return replace(ours(corpus, overrides=ONE_PASS), name="moodbag, one pass")


def tuned(corpus: str, model: str, features: str) -> InProcess:
    return replace(ours(corpus, model, features, c="auto", calibrate=True), name="moodbag, tuned")


def usual(corpus: str, model: str = "svm", features: str = "ngram") -> InProcess:
    return InProcess("scikit-learn", corpus, {"model": model, "features": features, "c": C.get(model, 0.3)})


def fasttext(corpus: str) -> InProcess:
    # fastText 0.9.3 leaves part of its matrix uninitialised, and meets NaN unless malloc fills it with zeros.
    return InProcess("fastText", corpus, FASTTEXT[corpus], {"MALLOC_PERTURB_": "255"})


def online(corpus: str) -> list[Side]:
    return [fasttext(corpus), InProcess("Vowpal Wabbit", corpus, {"options": VOWPAL[corpus]})]


def alike(name: str, corpus: str, model: str, features: str, **options: Any) -> Cell:
    """The same features and kind of model on both sides. Each side's SVM has its own default loss."""
    return Cell(name, ours(corpus, model, features, **options), [usual(corpus, model, features)])


def beside_the_cpu(name: str, cpu: InProcess) -> Cell:
    """Where the GPU wins these, trainer=auto could take it."""
    return Cell(
        name, replace(cpu, options=cpu.options | {"trainer": "gpu"}), [replace(cpu, name="moodbag, CPU")]
    )


def through_commands(cell: Cell) -> list[Cell]:
    """The cell's training as whole processes, and its prediction."""
    ours, *peers = (Commands(**vars(side)) for side in (cell.ours, *cell.peers))
    return [
        Cell(f"train-{cell.name}", ours, peers),
        Cell(f"predict-{cell.name}", ours, peers, "predict all"),
    ]


def resized(cell: Cell, corpus: str) -> Cell:
    """On another number of tweets, if it ran on the usual one."""
    if cell.ours.corpus != "tweets/4":
        return cell
    ours, *peers = (replace(side, corpus=corpus) for side in (cell.ours, *cell.peers))
    return replace(cell, ours=ours, peers=peers)


def train_py(corpus: str, arguments: str) -> WholeProcess:
    return WholeProcess("train.py", corpus, ("train.py", *arguments.split(), "trainer=cpu", "out='{out}'"))


LIBRARIES = (
    "import torch, lightning, torchmetrics, torch.utils.tensorboard, hydra, polars, pyarrow, symspellpy"
)
SQUARED = {"model.squared": True}  # the peer's loss
FEATURES = ["bow", "synset", "lexicon", "synset_lexicon_lda", "unigram", "bigram", "negate", "stem", "pos"]

WIDE_SUITES = ("features", "models", "shapes")
SIZES = {"5k": "tweets/33", "42k": "tweets/4", "169k": "tweets", "1.7M": "tenfold"}

SUITES: dict[str, list[Cell]] = {
    "default": [
        Cell(f"default-{corpus}", tuned(corpus, "best", "rich"), [usual(corpus)])
        for corpus in ("tweets", "reactions", "goemotions")
    ],
    "core": [
        *(alike(model, "tweets", model, "ngram") for model in ("svm", "nb", "maxent")),
        Cell("predict", ours("tweets"), [usual("tweets")], "predict"),
        Cell("one-text", ours("tweets"), [usual("tweets")], "one"),
        Cell("svm-tuned", tuned("tweets", "svm", "ngram"), [ours("tweets")]),
    ],
    "online": [
        Cell("fit-online", ours("tweets"), online("tweets")),
        Cell("one-pass-online", one_pass("tweets"), online("tweets")),
        Cell("predict-fasttext", ours("tweets"), [fasttext("tweets")], "predict"),
        Cell("predict-fasttext-large", ours("tweets"), [fasttext("tweets")], "predict all"),
        Cell("predict-online", ours("tweets"), online("tweets"), "predict"),
    ],
    "tenfold": [
        Cell("fit-tenfold", ours("tenfold"), online("tenfold")),
        Cell("one-pass-tenfold", one_pass("tenfold"), online("tenfold")),
        Cell("scaling", ours("tenfold"), [ours("tweets")]),
    ],
    "process": [
        Cell(
            "train-shipped",
            train_py("polarity", "model=svm features=synset_lexicon"),
            [WholeProcess("its libraries' imports", "", ("-c", LIBRARIES))],
        ),
        through_commands(alike("tenfold", "tenfold", "svm", "ngram"))[0],
    ],
    "features": [
        alike("synset_lexicon", "tweets/4", "svm", "synset_lexicon"),
        *(alike(features, "tweets/4", "svm", features) for features in FEATURES),
    ],
    "models": [
        Cell("majority", ours("tweets/4", "majority"), [usual("tweets/4", "majority", "none")]),
        alike("keyword", "tweets/4", "keyword", "unigram"),
        alike("nbsvm", "tweets/4", "nbsvm", "unigram_bigram"),
        alike("mixture", "tweets/4", "mixture", "unigram_bigram", overrides={"model.weighted": False}),
        alike("two_stage", "tweeteval", "two_stage", "ngram"),
        alike("topic_votes-lda", "tweets/4", "topic_votes", "lda"),
    ],
    "shapes": [
        alike("max_label", "reactions", "svm", "ngram", overrides=SQUARED),
        alike("presence", "reactions presence", "svm", "ngram", overrides=SQUARED),
        alike("28-labels", "goemotions", "sigmoid", "ngram"),
        alike("long-documents", "movie_reviews", "svm", "ngram"),
        alike("5000-rows", "tweets/33", "svm", "ngram"),
        alike("embedded", "polarity", "nb", "ngram"),
    ],
    "best": [
        Cell("rich-tuned", tuned("tweets", "best", "rich"), [usual("tweets", "svm", "characters")]),
        Cell(
            "best-predict",
            ours("tweets", "best", "best", c=1.0),
            [usual("tweets", "svm", "characters")],
            "predict",
        ),
    ],
    "gpu": [
        Cell("solve-gpu", ours("tenfold", trainer="gpu"), [usual("tenfold")], "solve"),
        beside_the_cpu("gpu-tweets", ours("tweets")),
        beside_the_cpu("gpu-tenfold", ours("tenfold")),
        beside_the_cpu("gpu-default", tuned("tweets", "best", "rich")),
        beside_the_cpu("gpu-labels", tuned("goemotions", "best", "rich")),
    ],
}
