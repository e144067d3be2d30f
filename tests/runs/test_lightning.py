"""train.py runs the public modules, and Lightning's options reach them."""

import json
from dataclasses import replace

import polars as pl
import pytest
from lightning.pytorch import Callback

from moodbag import fitting
from moodbag.nn import SVM, BagDataset, SparseBag

ENDLESS = ("model=svm", "model.c=3", "solver.tolerance=1e-12", "solver.held_out_tolerance=1e-12")


@pytest.fixture
def solves(monkeypatch):
    """For each solve: whether it had held-out rows, its steps, and its callbacks' class names."""
    found, end = [], SVM.on_fit_end

    def noted(module):
        names = {type(each).__name__ for each in module.trainer.callbacks}
        found.append((module.role.tuning, module.trainer.global_step, names))
        end(module)

    monkeypatch.setattr(SVM, "on_fit_end", noted)
    return found


def notes(shell, run):
    return " ".join(json.loads((shell.folder / run / "run.json").read_text())["notes"])


def test_held_out_scores_come_through_forward_and_curves_through_log(shell, monkeypatch):
    calls, logged = [], set()
    for owner, name in ((SVM, "forward"), (SparseBag, "forward"), (BagDataset, "__getitem__")):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, m=method, o=owner: calls.append(o) or m(*a))
    log = SVM.log
    monkeypatch.setattr(SVM, "log", lambda self, key, *a, **k: logged.add(key) or log(self, key, *a, **k))
    shell.train("model=svm", "logger=csv", "out=run")
    assert set(calls) == {SVM, SparseBag, BagDataset}
    assert logged >= {"train/loss", "train/gap", "val/loss", "val/accuracy"}
    (curves,) = (
        pl.read_csv(path, infer_schema_length=None) for path in shell.folder.glob("run/*/metrics.csv")
    )
    for name in ("tuning/loss", "val/accuracy", "val/c", "train/gap"):
        steps = curves.drop_nulls(name)["step"].to_list()
        assert steps == list(range(1, len(steps) + 1)) != []

    forward = SVM.forward
    monkeypatch.setattr(SVM, "forward", lambda *given: -forward(*given))
    shell.train("model=svm", "model.c=1", "logger=none", "out=flipped")
    flipped = shell.metrics("flipped")
    assert flipped["val/accuracy"] < 0.3 and flipped["test/accuracy"] > 0.7  # the saved model has no forward


def test_early_stopping_watches_the_held_out_fits_and_bounds_the_refit(shell, solves):
    shell.train(*ENDLESS, "callbacks=early_stopping", "out=run")
    *held_out, (tuning, steps, callbacks) = solves
    assert all(tuned and taken < 100 and "EarlyStopping" in names for tuned, taken, names in held_out)
    assert not tuning and "EarlyStopping" not in callbacks
    assert steps == max(taken for _, taken, _ in held_out)
    assert f"Early stopping allowed the refit {steps} steps" in notes(shell, "run")


def test_any_callback_and_any_option_reaches_each_trainer(shell, solves):
    shell.train(*ENDLESS, "+trainer.max_steps=3", f"+callbacks.mine._target_={Callback.__module__}.Callback")
    assert len(solves) == 6 and all(steps == 3 and "Callback" in names for _, steps, names in solves)


@pytest.mark.parametrize(
    "further", [(), ("cv=2",), ("+callbacks.own._target_=lightning.pytorch.callbacks.Timer",)]
)
def test_max_time_covers_the_whole_run(shell, solves, further):
    shell.train("model=svm", "+trainer.max_time=00:00:00:00", "out=run", *further)
    assert {steps for _, steps, _ in solves} == {1}
    assert len(solves) == 6 * (3 if "cv=2" in further else 1)  # five folds at one c, and the refit
    assert "max_time ran out" in notes(shell, "run")


@pytest.mark.parametrize(
    ("setting", "fits_in_time", "said"),
    [
        ("cv=2", 1, "before the folds were all fitted"),
        ("noisy_labels=list", 2, "before the labels were all checked"),
    ],
)
def test_a_run_says_when_its_time_ran_out_in_a_further_fit(shell, monkeypatch, setting, fits_in_time, said):
    fit, done = fitting.fit, []

    def hurried(recipe, *given, **options):
        done.append(1)
        if len(done) > fits_in_time:
            recipe = replace(recipe, trainer=replace(recipe.trainer, deadline=0))
        return fit(recipe, *given, **options)

    monkeypatch.setattr(fitting, "fit", hurried)
    shell.train(setting, "+trainer.max_time=01:00:00:00", "out=run")
    assert said in notes(shell, "run")


@pytest.mark.parametrize("logger", ["csv", "none"])
def test_stock_callbacks_run_and_write_into_the_runs_folder(shell, logger):
    names = ("ModelCheckpoint", "Timer", "LearningRateMonitor")
    named = [f"+callbacks.{name}._target_=lightning.pytorch.callbacks.{name}" for name in names]
    shell.train("model=svm", "model.c=1", f"logger={logger}", "out=run", *named)
    assert {path.name for path in shell.folder.iterdir()} == {"posts.csv", "run"}
    path = max((shell.folder / "run/checkpoints").iterdir(), key=lambda path: path.stat().st_mtime_ns)
    assert SVM.load_from_checkpoint(path).to_classifier().predict(["quiet gentle"]).tolist() == ["calm"]


@pytest.mark.parametrize(
    ("limit", "advice"),
    [("+trainer.max_steps=2", "a limit of the trainer"), ("solver.max_steps=2", "Raise solver.max_steps")],
)
def test_a_solve_that_is_cut_short_names_the_limit(shell, limit, advice):
    shell.train(*ENDLESS, limit, "out=run")
    assert advice in notes(shell, "run")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("+trainer.max_tim=3", "no setting trainer.max_tim"),
        ("+trainer.max_time=soon", "DD:HH:MM:SS"),
        ("+trainer.strategy=ddp", "trainer=ddp"),
        ("+trainer.precision=bf16-mixed", "float32"),
        ("+trainer.max_steps=-7", "max_steps"),
        ("+callbacks.mine._target_=moodbag.solvers.Exact", "Lightning callback"),
        ("callbacks=early_stopping callbacks.early_stopping.mode=up", "can be min, max"),
        ("callbacks=early_stopping callbacks.early_stopping.monitor=val/acc", "val/accuracy"),
    ],
)
def test_a_bad_option_is_named(shell, setting, message):
    assert message in shell.train(*setting.split(), status=1).err
