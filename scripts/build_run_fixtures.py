"""Write small run folders and label files, with their invented data, to tests/fixtures/runs/VERSION.

Run it once for each release, with that release installed: the older folders stay as they are.
"""

import os
import re
import shlex
import shutil
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from fastapi.testclient import TestClient

from moodbag.commands import label, people, train

FOLDER = Path(__file__).resolve().parent.parent / "tests/fixtures/runs" / version("moodbag")
LEFT_OUT = ["tensorboard", "report.html", "mistakes.csv", "top_features.csv", "noisy_labels.csv"]
WORDS = {"-1": ["awful", "gloomy"], "+a, b": ["quiet", "soft"], "glad": ["happy", "lovely"]}
OPENINGS = ["", "", "", "@ann ", "=1+1 ", "'=2 ", "- ", 'a "b"\n']
POSTS, VOTES = "data=file data.train=posts.csv", "data=file data.train=votes.csv 'data.votes=[up,\"=a,b\"]'"
RUNS = {
    "plain": f"{POSTS} model=svm",
    "sampled": f"{POSTS} data.train_size=30 data.val=other.csv",
    "test_file": f"{POSTS} data.train_size=30 data.test=other.csv",
    "time_and_group": f"{POSTS} data.time=day data.group=page noisy_labels=drop",
    "cv": f"{POSTS} data.val=other.csv cv=3",
    "cv_sampled": f"{POSTS} data.train_size=30 cv=3",
    "votes": VOTES,
    "votes_sampled": f"{VOTES} data.train_size=30",
    "presence_cv": f"{VOTES} task=presence model=svm model.c=1 cv=2",
    "named": "data=sentiment140 data.root=.",
    "survey": "data=file data.train=survey.csv",
    "tabbed": "data=file 'data.train=[cafe.txt,shop.txt]' cv=2",
    "joined": "data=file data.train=joined.csv",
}


def posts(rows: int, seed: int) -> pl.DataFrame:
    """With cells that a spreadsheet would run, repeated rows, and a column named as one of predictions.csv."""
    random = np.random.default_rng(seed)
    moods = random.choice(list(WORDS), rows)
    texts = [f"{random.choice(OPENINGS)}{random.choice(WORDS[m])} day {random.integers(30)}" for m in moods]
    labels = np.where(random.random(rows) < 0.3, random.choice(list(WORDS), rows), moods)
    others = {"day": np.arange(rows), "page": np.arange(rows) // 3, "truth": "", "@by": "@bob"}
    frame = pl.DataFrame({"text": texts, "label": labels} | others)
    return pl.concat([frame, frame.head(rows // 6)])


def write_data() -> None:
    rows = posts(60, 0)
    rows.write_csv("posts.csv")
    posts(12, 1).write_csv("other.csv")
    votes = {"up": pl.col("label") == "glad", "=a,b": pl.col("text").str.contains("1|awful")}
    rows.select("text", **{name: 2 * has for name, has in votes.items()}).write_csv("votes.csv")
    Path("sentiment140").mkdir()
    for seed, name in enumerate(["train.csv", "test_emoticon.csv", "testdata.manual.2009.06.14.csv"]):
        blanks = {column: pl.lit("") for column in ("id", "date", "query", "user")}
        tweets = posts(12 if seed else 36, seed).select(
            4 * (pl.col("label") == "glad"), **blanks, text="text"
        )
        tweets.write_csv(Path("sentiment140", name), include_header=False)


def write_misread_data() -> None:
    """Files that 0.1.0 took as they stood, and later versions do not."""
    rows = posts(30, 2).select(pl.col("text").str.replace("\n", " "), "label")
    headers = pl.DataFrame({"text": ["Why?", '{"Id": "Q1"}'], "label": ["How was it?", '{"Id": "Q2"}']})
    pl.concat([headers, rows]).write_csv("survey.csv")
    rows[:18].write_csv("cafe.txt", separator="\t", include_header=False)
    rows[18:].write_csv("shop.txt", separator="\t", include_header=False)
    rows.with_columns(pl.col("label").replace("+a, b", "glad#-1")).write_csv("joined.csv")


def answer(arguments: str, answers: list[list[str] | None]) -> None:
    """Answer the first posts that `moodbag label` shows. None skips one."""
    with patch("moodbag.web.server.run") as run:
        label.main([*arguments.split(), "--port", "0"])
    client = TestClient(run.call_args.args[0], base_url="http://127.0.0.1")
    for labels in answers:
        post = client.get("/state").json()["post"]
        client.post("/answer", json={"id": post["id"], "labels": labels}).raise_for_status()


def write_labels() -> None:
    answer("other.csv --labels glad,sad --out one.jsonl", [["glad"], None, ["sad"]])
    answer("other.csv --labels glad,sad --several --out several.jsonl", [["glad", "sad"], [], None])
    people.main(["export", "plain", "--rows", "6", "--examples", "2", "--out", "blank_sheet.csv"])
    answer("blank_sheet.csv --blind --out filled_sheet.csv", [["glad"], ["-1"], ["+a, b"]])
    for lock in Path().glob(".*.lock"):
        lock.unlink()


def main() -> None:
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    write_data()
    write_misread_data()
    for name, arguments in RUNS.items():
        model = [] if "model=" in arguments else ["model=nb"]
        train.main([*shlex.split(arguments), *model, "features=unigram", f"out={name}"])
        for path in (Path(name, file) for file in LEFT_OUT):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        config = Path(name, "config.yaml")
        config.write_text(config.read_text().replace(f"{FOLDER}/", "").replace(str(FOLDER), "."))
    write_labels()
    configs = "".join(path.read_text() for path in Path(str(files("moodbag.conf"))).rglob("*.yaml"))
    Path("targets.txt").write_text(
        "\n".join(sorted(set(re.findall(r"_target_: (moodbag[\w.]+)", configs)))) + "\n"
    )


if __name__ == "__main__":
    main()
