"""Train on a corpus whose features exceed a memory cap, under that cap and wholly in memory. Needs Linux.

    python -m benchmarks.out_of_core --data DIR

The corpus is the tenfold set twice over, and the features are words, bigrams, synsets, lexicons and
character n-grams. The cap is RLIMIT_DATA: it covers all private memory, touched or not, and leaves out mapped
files, whose pages the system may drop.
"""

import argparse
import json
import resource
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.corpora import tenfold_folder
from benchmarks.measuring import measure, table, timed

SIDES = {
    "shards on disk, under a 3 GB cap": (3e9, {"trainer.memory_gb": 0}),
    "shards in memory": (0, {}),
    "in memory, with the vocabulary of all rows": (0, {"trainer.sample_mb": 1e6}),
}
FEATURES = {
    "features.keep_words": True,
    "+features.blocks.bigrams": {"_target_": "moodbag.features.words.bigrams.Bigrams"},
    "+features.blocks.characters": {"_target_": "moodbag.features.words.characters.Characters"},
    "features.unit_length": True,
    "features.min_df": 3,
}


def work(folder: Path, cap: float, settings: dict[str, float]) -> list[str]:
    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (int(cap), int(cap)))
    import polars as pl

    from moodbag import Classifier
    from moodbag.matrices.store import ShardStore

    def read(name: str) -> tuple[pl.Series, pl.Series]:
        file = folder / "sentiment140" / name
        frame = pl.read_csv(file, has_header=False, columns=[0, 5], encoding="latin-1", infer_schema=False)
        return frame[:, 1].fill_null(""), frame[:, 0] == "4"

    texts, labels = (pl.concat([column, column]) for column in read("train.csv"))
    sizes, keep = [], ShardStore.keep

    def measured(store: ShardStore, bags: Any) -> Any:
        sizes.append(bags.nbytes)
        return keep(store, bags)

    model = Classifier(
        "svm", "synset_lexicon", c=0.1, calibrate=False, trainer="cpu", overrides=FEATURES | settings
    )
    with patch.object(ShardStore, "keep", measured):
        seconds, _ = timed(model.fit, texts, labels)
    accuracy = model.score(*read("test_emoticon.csv"))
    return [
        f"{len(texts):,}",
        f"{sum(sizes) / 1e9:.1f}" if sizes else "",
        f"{seconds:.0f}",
        f"{100 * accuracy:.2f}",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.out_of_core", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sentiment140/")
    parser.add_argument("--side", choices=SIDES, help="run only this one, in this process")
    options = parser.parse_args()
    folder = tenfold_folder(options.data)
    if options.side:
        print(json.dumps(work(folder, *SIDES[options.side])))
        sys.exit()
    with tempfile.TemporaryDirectory() as scratch:
        out, rows = Path(scratch, "out"), []
        if not (folder / "growth.md").exists():
            measure([sys.executable, "-m", "benchmarks.tenfold", options.data, folder], out)
        for side in SIDES:
            measure(
                [sys.executable, "-m", "benchmarks.out_of_core", "--data", options.data, "--side", side], out
            )
            rows.append([side, *json.loads(out.read_text())])
    print(table(["run", "rows", "shards, GB", "seconds", "test accuracy, %"], rows))
