import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from lightning.pytorch.callbacks import Timer

from moodbag.commands.train import main
from moodbag.features.featurizer import Featurizer
from moodbag.models.two_stage import TwoStage
from moodbag.nn.module import BagModule
from moodbag.preparing import cache, features


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MOODBAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "fits"


@pytest.fixture
def data(posts_file, tmp_path):
    """A validation file spares each run its folds."""
    pl.read_csv(posts_file).head(100).with_columns(pl.col("text") + " again").write_csv(tmp_path / "val.csv")
    return ["data=file", f"data.train={posts_file}", f"data.val={tmp_path / 'val.csv'}"]


@pytest.fixture
def train(data, tmp_path, folder):
    """Returns the model file's bytes."""

    def run(out, *settings):
        main([*data, f"out={tmp_path / out}", *settings])
        return (tmp_path / out / "model.safetensors").read_bytes()

    return run


class Steps:
    """Counts the solvers' steps, and presses Ctrl-C before one of them."""

    def __init__(self, monkeypatch):
        self.taken, self.last, step = 0, None, BagModule.training_step

        def counted(module, batch):
            if self.taken == self.last:
                raise KeyboardInterrupt
            self.taken += not module.trainer.optimizers[0].finished
            return step(module, batch)

        monkeypatch.setattr(BagModule, "training_step", counted)


@pytest.mark.parametrize(
    "model", [["model=svm"], ["model=best"], ["model=maxent", "solver=adagrad", "model.c=1"]], ids=str
)
def test_an_interrupted_run_goes_on_to_the_same_model(train, folder, monkeypatch, model):
    settings, steps = [*model, "features=ngram", "trainer.checkpoint_seconds=0"], Steps(monkeypatch)
    expected, needed = train("whole", *settings), steps.taken
    assert not list(folder.iterdir())
    steps.taken, steps.last = 0, needed - 2
    with pytest.raises((SystemExit, KeyboardInterrupt)):
        train("resumed", *settings)
    steps.last = None
    assert train("resumed", *settings) == expected
    assert steps.taken == needed


def test_a_resumed_run_has_all_of_its_max_time(train, monkeypatch):
    settings = ["model=svm", "model.c=1", "features=ngram", "trainer.checkpoint_seconds=0"]
    settings += ["+trainer.max_time=01:00:00:00"]
    expected, steps = train("whole", *settings), Steps(monkeypatch)
    monkeypatch.setattr(Timer, "state_dict", lambda _: {"time_elapsed": {"train": 1e9}})
    steps.last = 1
    with pytest.raises((SystemExit, KeyboardInterrupt)):
        train("resumed", *settings)
    steps.last = None
    assert train("resumed", *settings) == expected


def test_a_checkpoint_of_a_first_stage_on_other_data_is_not_read(train, monkeypatch):
    first_rows, steps = TwoStage.first_rows, Steps(monkeypatch)
    settings = ["model=two_stage", "model.neutral=calm", "model.c=1", "trainer.checkpoint_seconds=0"]
    expected = train("whole", *settings, "features=ngram")
    with monkeypatch.context() as patch, pytest.raises((SystemExit, KeyboardInterrupt)):
        patch.setattr(TwoStage, "first_rows", lambda *given: first_rows(*given).take(np.arange(50)))
        steps.taken, steps.last = 0, 2
        train("resumed", *settings, "features=ngram")
    steps.last = None
    assert train("resumed", *settings, "features=ngram") == expected


def test_a_killed_run_goes_on_to_the_same_model(train, folder, data, tmp_path, capsys):
    settings = ["model=svm", "features=ngram", "model.c=3", "trainer.checkpoint_seconds=0"]
    killer = (
        "import os, sys; from moodbag.solvers.coordinate import CoordinateAscent as D; step = D.iterate\n"
        "D.iterate = lambda s: os.kill(os.getpid(), 9) if s.stopping.proven and s.steps == 1 else step(s)\n"
        "from moodbag.commands.train import main; main(sys.argv[1:])"
    )
    arguments = [*data, f"out={tmp_path / 'killed'}", *settings]
    assert subprocess.run([sys.executable, "-c", killer, *arguments]).returncode == -signal.SIGKILL
    assert not (tmp_path / "killed" / "model.safetensors").exists()
    resumed = train("killed", *settings)
    assert "Resumed from a checkpoint" in capsys.readouterr().out
    assert resumed == train("whole", *settings, "cache_gb=0")


@pytest.fixture
def fits(monkeypatch):
    """The features fitted so far, with every fit worth caching."""
    made, fit = [], Featurizer.fit
    monkeypatch.setattr(features, "WORTH_A_FILE", 0)
    monkeypatch.setattr(Featurizer, "fit", lambda self, *args: made.append(self) or fit(self, *args))
    return made


def test_cached_features_give_the_same_model_and_a_damaged_entry_is_rebuilt(train, folder, fits):
    expected = train("first", "model=nb")
    assert (train("second", "model=nb"), len(fits)) == (expected, 2)
    for damage, entry in zip((lambda b: b[:-9], lambda b: b[:-1] + b"\x55"), folder.iterdir(), strict=True):
        entry.write_bytes(damage(entry.read_bytes()))
    assert (train("third", "model=nb"), len(fits)) == (expected, 4)
    assert (train("fourth", "model=nb"), len(fits)) == (expected, 4)


@pytest.mark.parametrize("changed", ["file", "lexicon", "config", "version"])
def test_no_stale_entry_is_read(train, fits, posts_file, tmp_path, monkeypatch, changed):
    lexicon = tmp_path / "mine.dic"
    lexicon.write_text("%\n1\tgood\n%\nword1\t1\n")
    settings = ["model=nb", f"features.liwc={lexicon}"]
    train("before", *settings)
    if changed == "file":
        posts_file.write_text(posts_file.read_text().replace("word1 ", "word2 "))
    elif changed == "lexicon":
        lexicon.write_text("%\n1\tgood\n%\nword2\t1\n")
    elif changed == "config":
        settings.append("features.blocks.characters.longest=4")
    else:
        monkeypatch.setattr(cache, "version", lambda name: "99")
        monkeypatch.setattr(cache, "_code", cache._code.__wrapped__)
    train("after", *settings)
    assert len(fits) == 4


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    store = cache.DiskCache(tmp_path, 35_000)
    for key in (b"a", b"b", b"c"):
        store.put(key, np.zeros(10_000, np.uint8))
    for age, path in enumerate(sorted(tmp_path.iterdir())):
        cache_time = 1_000_000 + age
        os.utime(path, (cache_time, cache_time))
    store.get(b"a")
    store.put(b"d", np.zeros(10_000, np.uint8))
    assert [store.get(key) is not None for key in (b"a", b"b", b"c", b"d")] == [True, False, True, True]


def test_parallel_jobs_read_whole_entries_or_none(tmp_path):
    def job(number):
        store, key = cache.DiskCache(tmp_path, 500_000), bytes([number % 4])
        store.put(key, np.full(20_000, number % 4))
        found = store.get(key)
        return None if found is None else bool((found == number % 4).all())

    with ThreadPoolExecutor(6) as pool:
        outcomes = set(pool.map(job, range(120)))
    assert True in outcomes
    assert False not in outcomes
