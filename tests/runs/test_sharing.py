"""The shortcuts of a sweep give what the long way gives."""

import signal
import threading
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

import hydra
import pytest
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader

from moodbag import presets
from moodbag._native.threads import in_threads
from moodbag.commands.composer import Composer
from moodbag.commands.train import SHIPPED_CONF
from moodbag.nn import TextDataModule
from moodbag.preparing.features import FeatureFitter
from moodbag.runs import run


@pytest.fixture
def threads_used(monkeypatch):
    """The thread of each job so far, as if there were two cores."""
    names, train = [], run.train

    def noting(*given, **named):
        names.append(threading.current_thread().name)
        return train(*given, **named)

    monkeypatch.setattr("moodbag.commands.startup.thread_count", lambda: 2)
    monkeypatch.setattr(run, "train", noting)
    return names


@pytest.mark.parametrize("features", ["ngram", "rich"])
def test_jobs_side_by_side_share_their_features_and_equal_the_jobs_alone(
    shell, threads_used, monkeypatch, features
):
    fits, fit = [], FeatureFitter._fitted
    monkeypatch.setattr(FeatureFitter, "_fitted", lambda *given: fits.append(1) or fit(*given))
    shell.posts(100, seed=1).write_csv("val.csv")
    given = [f"features={features}", "data.val=val.csv"]
    shell.train("-m", *given, "model=svm,best", "model.c=0.1,3", "out=sweep")
    assert len(set(threads_used)) == 2 and "MainThread" not in threads_used and len(fits) == 2
    for job in ("1_svm_3", "2_best_0.1"):
        _, model, c = job.split("_")
        shell.train(*given, f"model={model}", f"model.c={c}", f"out={job}")
        for name in (
            "model.safetensors",
            "predictions.csv",
            "top_features.csv",
            "mistakes.csv",
            "metrics.json",
        ):
            assert Path("sweep", job, name).read_bytes() == Path(job, name).read_bytes(), (job, name)


def test_a_run_is_the_same_with_any_number_of_blas_threads(shell):
    """BLAS divides a sum of over 10,000 terms between its threads, and these rows' calibration has one."""
    shell.posts(6000, seed=1).write_csv("val.csv")
    for count in (1, 2):
        with threadpool_limits(count, "blas"):
            shell.train("model=best", "data.val=val.csv", f"out=run{count}")
    assert Path("run1/model.safetensors").read_bytes() == Path("run2/model.safetensors").read_bytes()


@pytest.mark.parametrize(
    "setting",
    [
        "callbacks=early_stopping",
        "+trainer.max_time=00:01:00:00",
        "+hydra.job.env_set.MOOD=good",
        "+trainer.deterministic=false",
    ],
)
def test_some_jobs_keep_the_process_to_themselves(shell, threads_used, setting):
    shell.train("-m", "seed=0,1", setting, "out=sweep")
    assert threads_used == ["MainThread"] * 2


def test_an_interruption_cancels_the_jobs_in_other_threads(shell, threads_used, monkeypatch):
    cancelled = []

    def endless(config, *given, **named):
        try:
            for turn in range(1000):
                list(in_threads(time.sleep, [0.01]))
                if turn == 10 and config["seed"]:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        except CancelledError:
            cancelled.append(True)
            raise

    monkeypatch.setattr(run, "train", endless)
    signal.siginterrupt(signal.SIGINT, False)  # as Polars leaves it
    shell.train("-m", "seed=0,1,2", "out=sweep", status=130)
    assert cancelled == [True, True] and not Path("sweep").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        "model=best model.c={} seed=3 out=here hydra.job.chdir=true",
        "cv={} +extra.n={} hydra.job.config.override_dirname.kv_sep=- hydra/help=default ~seed",
        "model.c={} model=svm ++model.c=7",
        "+data@model.first=subjectivity model=two_stage model.first.train_size={} out={}",
    ],
)
def test_a_copied_config_equals_a_composed_one(arguments):
    with hydra.initialize_config_dir(str(SHIPPED_CONF), version_base="1.3"):
        composer = Composer("config")
        for number in ("1", "1e-2"):
            given = arguments.replace("{}", number).split()
            wanted = hydra.compose("config", given, return_hydra_config=True)
            assert repr(presets.as_dict(composer.config(given))) == repr(presets.as_dict(wanted))


def test_two_jobs_never_ask_for_their_loaders_at_once(shell, threads_used, monkeypatch):
    """Lightning patches `DataLoader` meanwhile, and two such patches undo each other wrongly."""
    both, loader, before = threading.Barrier(2), TextDataModule._loader, DataLoader.__init__

    def waiting(*given):
        with suppress(threading.BrokenBarrierError):
            both.wait(1)
            met.append(True)
        return loader(*given)

    met = []
    monkeypatch.setattr(TextDataModule, "_loader", waiting)
    shell.train("-m", "model=svm", "model.c=0.1,1", "out=sweep")
    assert len(set(threads_used)) == 2 and not met and DataLoader.__init__ is before
