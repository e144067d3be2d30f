"""train.py runs the public modules, and Lightning's options reach them."""

import json

import polars as pl
import pytest
from lightning.pytorch import Callback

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


@pytest.mark.parametrize("further", [(), ("cv=2",)])
def test_max_time_covers_the_whole_run(shell, solves, further):
    shell.train("model=svm", "+trainer.max_time=00:00:00:00", "out=run", *further)
    assert {steps for _, steps, _ in solves} == {1}
    assert len(solves) == 6 * (3 if further else 1)  # five folds at one c, and the refit
    assert "max_time ran out" in notes(shell, "run")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("+trainer.max_tim=3", "no setting trainer.max_tim"),
        ("+trainer.max_time=soon", "DD:HH:MM:SS"),
        ("+trainer.strategy=ddp", "trainer=ddp"),
        ("+trainer.precision=bf16-mixed", "float32"),
        ("+trainer.max_steps=-7", "max_steps"),
        ("+callbacks.mine._target_=moodbag.solvers.Exact", "Lightning callback"),
    ],
)
def test_a_bad_option_is_named(shell, setting, message):
    assert message in shell.train(setting, status=1).err
