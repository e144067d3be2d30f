"""Write small models of the current format version, with their scores, to tests/fixtures/vN.

Run it once for each new format version: the older folders stay as they are. The models learn from
data/examples/votes.csv, and the word resources are cut down or made up, so that the files stay small.
"""

import json
import shutil
from contextlib import ExitStack, chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
import tiny_encoder
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from moodbag import Classifier
from moodbag.features.resources import keywords, wordnet
from moodbag.features.resources.wordtable import WordTable
from moodbag.storage import FORMAT_VERSION
from moodbag.text import negation, spelling, tagging

ROOT = Path(__file__).resolve().parent.parent
POSTS = pl.read_csv(ROOT / "data/examples/votes.csv").head(36)
TEXTS, VOTES = POSTS["text"].to_list(), POSTS.drop("text")
TEXTS[-2:] = [f"{text} 今天不开心" for text in TEXTS[-2:]]
MOODS = [("positive", "neutral", "neutral", "negative", "negative")[i] for i in VOTES.to_numpy().argmax(1)]
WORDS = sorted({word for text in TEXTS for word in text.lower().split() if word.isalpha() and word.isascii()})
PROBES = [
    *TEXTS[:5],
    "",
    "not sad, 今天不开心",
    "My grandmoter did NOT dance, soooo sad :( <b>#planets</b> @ann https://example.com",
]
QUERY = "the"
TAGS = ["DT", "JJ", "NN", "VBD"]


def small_resources() -> list[tuple[object, str, object]]:
    synsets = WordTable.of({w: names for w in WORDS if (names := wordnet.WordNet().fit().lookup([w])[0])})
    opinions = [side & {*WORDS, "sad"} for side in keywords.opinion_words()]
    weights, fixed, _ = tagging.read_nltk_model()
    tagger = (
        {
            feature: {tag: weight for tag, weight in found.items() if tag in TAGS}
            for feature, found in weights.items()
            if feature.rpartition(" ")[2] in {"bias", "ed", "ing", *TAGS, *WORDS[::20]}
        },
        {word: tag for word, tag in fixed.items() if word in WORDS and tag in TAGS},
        TAGS,
    )
    return [
        (wordnet, "_synsets", synsets),
        *((module, "opinion_words", opinions) for module in (keywords, negation)),
        *((module, "rated_words", opinions) for module in (keywords, negation)),
        (spelling, "_dictionary", WORDS),
        (spelling, "rare_words", frozenset()),
        (tagging, "read_nltk_model", tagger),
    ]


def write_own_files() -> None:
    Path("own.dic").write_text("%\n1\tkin\n2\tsky\n%\ngrand*\t1\nplanet\t2\nrains\t2\n")
    Path("own.csv").write_text("Entry,Merry,Hot\nDANCED,Merry,\nMOLTEN,,Hot\n")
    Path("vectors").mkdir()
    pieces = {word: index for index, word in enumerate(["?", *WORDS[::4]])}
    tokenizer = Tokenizer(models.WordLevel(pieces, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save("vectors/tokenizer.json")
    table = np.random.default_rng(0).normal(size=(len(pieces), 4)).astype(np.float32)
    save_file({"embeddings": table}, "vectors/model.safetensors")
    tiny_encoder.build(Path("encoder"), WORDS[::4])


def recipes() -> dict[str, tuple[Classifier, Any]]:
    lexicon = {"features.liwc": "own.dic"}
    best = lexicon | {"features.vectors": "vectors", "features.min_df": 2}
    best_sizes = {"features.blocks.characters.longest": 3}
    context = lexicon | {"features.encoder": "encoder", "features.precision": "float32", "features.min_df": 2}
    topics = {
        "features.inquirer": "own.csv",
        "features.topics": 2,
        "+features.blocks.topics.lda.min_count": 1,
    }
    steps = {"text.stem": True, "text.stop_words": True, "text.negation_scope": True, "features.min_df": 2}
    return {
        "best": (Classifier("best", "best", overrides=best | best_sizes), VOTES),
        "contextual": (Classifier("maxent", "contextual", c=1, overrides=context | best_sizes), MOODS),
        "presence": (
            Classifier("svm", "synset_lexicon_lda", task="presence", overrides=lexicon | topics),
            VOTES,
        ),
        "two_stage": (Classifier("two_stage", "pos", c=1, overrides=steps), MOODS),
        "keyword": (Classifier("keyword"), MOODS),
        "negate": (Classifier("nb", "negate"), MOODS),
        "continued": (Classifier("maxent", c=1, init="negate.safetensors"), MOODS),
    }


def main() -> None:
    (folder := ROOT / f"tests/fixtures/v{FORMAT_VERSION}").mkdir(parents=True)
    scores = {}
    with TemporaryDirectory() as scratch, chdir(scratch), ExitStack() as stack:
        for module, name, value in small_resources():
            stack.enter_context(patch.object(module, name, return_value=value))
        write_own_files()
        shutil.copytree("encoder", folder / "encoder")
        for name, (model, labels) in recipes().items():
            model.fit(TEXTS, labels, queries=[QUERY] * len(TEXTS))
            for place in (folder, Path()):
                model.save(place / f"{name}.safetensors")
            scores[name] = {
                "classes": model.classes_.tolist(),
                "margins": model.decision_function(PROBES, [QUERY] * len(PROBES)).tolist(),
                "probabilities": model.predict_proba(PROBES, [QUERY] * len(PROBES)).tolist(),
            }
    recorded = {"texts": PROBES, "queries": [QUERY] * len(PROBES), "models": scores}
    (folder / "scores.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main()
