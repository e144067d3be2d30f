import json

import numpy as np
import polars as pl
import pytest

from moodbag.commands import evaluate, train

WORDS = {
    "calm": ["quiet", "gentle", "peaceful", "soft"],
    "glad": ["happy", "great", "wonderful", "lovely"],
    "sad": ["awful", "gloomy", "miserable", "grieving"],
}
FILLERS = ["film", "day", "story", "house", "music", "dinner", "road", "friend", "book", "garden"]


def make_posts(rows=300, seed=0):
    """Each text has two words of its class, but for the sixth or so that carry a random label."""
    random = np.random.default_rng(seed)
    moods = random.choice(list(WORDS), rows)
    texts = [" ".join([*random.choice(WORDS[mood], 2), *random.choice(FILLERS, 4)]) for mood in moods]
    labels = np.where(random.random(rows) < 0.17, random.choice(list(WORDS), rows), moods)
    return pl.DataFrame({"id": [f"{row:04}" for row in range(rows)], "text": texts, "label": labels})


class Shell:
    """The two commands in this process, in a folder that holds posts.csv."""

    quick = ("data=file", "data.train=posts.csv", "features=unigram", "model=nb")
    posts = staticmethod(make_posts)

    def __init__(self, folder, capsys):
        self.folder, self.capsys = folder, capsys

    def run(self, command, *arguments, status=0):
        self.capsys.readouterr()
        try:
            {"train": train, "evaluate": evaluate}[command].main(arguments, command)
            code = 0
        except SystemExit as stop:
            code = stop.code
        captured = self.capsys.readouterr()
        assert code == status, captured.err
        assert "Traceback" not in captured.err
        return captured

    def train(self, *arguments, status=0):
        given = {argument.partition("=")[0] for argument in arguments}
        quick = [argument for argument in self.quick if argument.partition("=")[0] not in given]
        return self.run("train", *quick, *arguments, status=status)

    def metrics(self, run):
        return json.loads((self.folder / run / "metrics.json").read_text())

    def files(self, under="."):
        return {path: path.is_file() and path.read_bytes() for path in (self.folder / under).rglob("*")}


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    make_posts().write_csv("posts.csv")
    return Shell(tmp_path, capsys)
