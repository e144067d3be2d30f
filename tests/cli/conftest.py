import io
import sys

import numpy as np
import polars as pl
import pytest

from moodbag.commands import cli

WORDS = {
    "calm": ["quiet", "gentle", "peaceful", "soft"],
    "glad": ["happy", "great", "wonderful", "lovely"],
    "sad": ["awful", "gloomy", "miserable", "grieving"],
}
FILLERS = ["film", "day", "story", "house", "music", "dinner", "road", "friend", "book", "garden"]


@pytest.fixture(scope="session")
def posts():
    """Sorted by class, of unequal sizes. A text has two words of its label and one of another, with fewer votes."""
    random, rows = np.random.default_rng(0), []
    for label, count in {"calm": 150, "glad": 300, "sad": 150}.items():
        for _ in range(count):
            other, unseen = random.choice(list(WORDS), 2)
            words = [*random.choice(WORDS[label], 2), random.choice(WORDS[other]), *random.choice(FILLERS, 5)]
            votes = {mood: 5 * (mood == label) + 2 * int(mood == other) for mood in WORDS}
            votes[unseen] += int(random.random() < 0.2)
            noisy = random.choice(list(WORDS)) if random.random() < 0.2 else label
            rows.append({"body": " ".join(words), "label": str(noisy), **votes})
    return pl.DataFrame(rows).unique("body", maintain_order=True).sort("label", maintain_order=True)


@pytest.fixture(scope="session")
def runs(tmp_path_factory, posts):
    folder = tmp_path_factory.mktemp("runs")
    posts.write_csv(folder / "posts.csv")
    data = ["data=file", f"data.train={folder / 'posts.csv'}", "data.text=body", 'data.strip="SN-\\w+"']
    tasks = {"max_label": [], "presence": ["task=presence", "data.votes=[calm,glad,sad]"]}
    for task, more in tasks.items():
        assert not cli.main(
            ["train", *data, "model=nb", "features=unigram", "metric=macro_f1", *more, f"out={folder / task}"]
        )
    return {task: folder / task for task in tasks}


@pytest.fixture
def moodbag(tmp_path, monkeypatch, capsys):
    """Run a command in this process, in an empty folder. Gives its output, or its message if it must fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        try:
            code = cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return err if status else out

    return run
