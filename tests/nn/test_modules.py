"""The public modules, in a user's own Trainer."""

import lightning as L
import numpy as np
import polars as pl
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from sklearn.metrics import accuracy_score, f1_score, hinge_loss
from torch.testing import assert_close

from moodbag import Classifier, MoodbagError
from moodbag.models.objective import Objective
from moodbag.nn import NBSVM, SVM, MaxEnt, NaiveBayes, Sigmoid, TextDataModule
from moodbag.solvers import Adagrad, Exact, coordinate, settings

pytestmark = pytest.mark.filterwarnings("ignore:::lightning")

ENDLESS = Exact(tolerance=1e-12)


def quiet(**options):
    plain = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return L.Trainer(**plain | {"accelerator": "cpu", "enable_model_summary": False} | options)


@pytest.fixture(scope="module")
def data(reviews):
    return TextDataModule(*reviews, features="ngram")


@pytest.mark.parametrize(
    "make",
    [lambda: SVM(c=0.3), lambda: MaxEnt(c=3), lambda: Sigmoid(c=3), NaiveBayes],
    ids=["svm", "maxent", "sigmoid", "nb"],
)
def test_fit_validate_predict_and_load(reviews, make):
    data, model = TextDataModule(*reviews, features="synset_lexicon"), make()
    callbacks = [EarlyStopping("val/accuracy", mode="max"), ModelCheckpoint("kept")]
    trainer = L.Trainer(max_steps=50, logger=CSVLogger("logs"), callbacks=callbacks)
    trainer.fit(model, data)
    assert 1 <= trainer.global_step <= (1 if isinstance(model, NaiveBayes) else 50)
    logged = pl.read_csv("logs/lightning_logs/version_0/metrics.csv")
    assert logged["val/accuracy"].count() == trainer.global_step

    (figures,) = trainer.validate(model, data)
    (margins,) = trainer.predict(model, data)
    val = data.dataset("val").corpus
    truth = val.votes > 0 if isinstance(model, Sigmoid) else val.votes.argmax(1)
    answers = (margins > 0 if isinstance(model, Sigmoid) else margins.argmax(1)).numpy()
    assert figures["val/accuracy"] == pytest.approx(accuracy_score(truth.ravel(), answers.ravel()))
    assert figures["val/macro_f1"] == pytest.approx(f1_score(truth, answers, average="macro"))
    assert figures["val/accuracy"] > 0.55

    path = trainer.checkpoint_callback.best_model_path
    assert torch.load(path, weights_only=True)["hyper_parameters"]["c"] == model.c
    loaded = type(model).load_from_checkpoint(path, weights_only=True)
    assert trainer.validate(loaded, data) == [figures]
    fitted, restored = model.to_classifier(), loaded.to_classifier()
    np.testing.assert_allclose(restored.predict_proba(val.texts), fitted.predict_proba(val.texts), atol=1e-6)
    np.testing.assert_allclose(restored.predictor_.margins(val.texts), margins, atol=1e-4)
    restored.save("model.safetensors")
    assert len(Classifier.load("model.safetensors").predict(["what a film"])) == 1


@pytest.mark.parametrize(
    ("module", "name"), [(SVM, "svm"), (MaxEnt, "maxent"), (NaiveBayes, "nb"), (NBSVM, "nbsvm")]
)
def test_a_module_gives_the_weights_that_classifier_does(reviews, module, name):
    model = module(c=0.3)
    quiet(max_epochs=-1).fit(model, TextDataModule(*reviews, "ngram", val_share=0))
    expected = Classifier(name, "ngram", c=0.3, calibrate=False).fit(*reviews).predictor_.scorer.weights
    np.testing.assert_array_equal(model.weights(), expected)


def test_max_steps_is_obeyed_and_the_logged_loss_is_the_objective(reviews, monkeypatch):
    monkeypatch.setattr(settings, "suits", lambda *_: False)  # the block solver measures after its step
    model, trainer = SVM(c=2, solver=ENDLESS), quiet(max_steps=1)
    trainer.fit(model, TextDataModule(*reviews, "ngram", val_share=0))
    margins, w = model.to_classifier().decision_function(reviews[0]), model.bag.weight.detach()
    expected = float(w.square().sum()) / 2 / (2 * 1000) + hinge_loss(reviews[1], margins)
    assert float(trainer.callback_metrics["train/loss"]) == pytest.approx(expected, rel=1e-4)
    assert trainer.global_step == model.solution.steps == 1


@pytest.mark.parametrize("make", [lambda: SVM(c=2), lambda: SVM(c=2, squared=True), lambda: Sigmoid(c=2)])
def test_the_kernels_losses_equal_the_modules(data, monkeypatch, make):
    monkeypatch.setattr(coordinate, "OVERSTATEMENT", np.inf)  # so that each step ends by measuring all rows
    model, trainer = make(), quiet(max_steps=2)
    trainer.fit(model, data)
    solver = trainer.optimizers[0]
    assert isinstance(solver, coordinate.CoordinateAscent)
    expected = Objective(model.criterion(), 2)(solver.table, solver.problem).sum()
    assert_close(
        solver.measured["loss"].float() * 2 * len(data.dataset("train")), expected, rtol=1e-4, atol=0
    )


@pytest.mark.parametrize(
    ("make", "features"),
    [
        (lambda: SVM(c=3, solver=ENDLESS), "ngram"),
        (lambda: SVM(c=3, solver=ENDLESS), "rich"),
        (lambda: MaxEnt(c=3, solver=ENDLESS), "rich"),
        (lambda: NBSVM(solver=ENDLESS), "ngram"),
        (lambda: MaxEnt(solver=Adagrad(patience=9)), "ngram"),
    ],
)
def test_ckpt_path_goes_on_to_the_same_bits(reviews, make, features):
    data, whole, resumed = TextDataModule(reviews[0][:300], reviews[1][:300], features), make(), make()
    quiet(max_steps=5).fit(whole, data)
    (first := quiet(max_steps=2)).fit(make(), data)
    first.save_checkpoint("two.ckpt")
    (second := quiet(max_steps=5)).fit(resumed, data, ckpt_path="two.ckpt", weights_only=True)
    assert second.global_step == second.optimizers[0].steps == 5
    np.testing.assert_array_equal(resumed.weights(), whole.weights())


def test_another_solver_takes_only_the_weights_from_a_checkpoint(data, monkeypatch):
    """As a GPU's solver must from the CPU's."""
    whole, resumed = (SVM(c=1, solver=Exact(tolerance=1e-5)) for _ in range(2))
    (first := quiet(max_steps=2)).fit(SVM(c=1), data)
    first.save_checkpoint("two.ckpt")
    quiet(max_epochs=-1).fit(whole, data)
    monkeypatch.setattr(settings, "suits", lambda *_: False)
    quiet(max_epochs=-1).fit(resumed, data, ckpt_path="two.ckpt")
    np.testing.assert_allclose(resumed.weights(), whole.weights(), atol=0.02)


def test_a_checkpoint_of_other_data_is_refused(data, reviews):
    (first := quiet(max_steps=1)).fit(SVM(), data)
    first.save_checkpoint("one.ckpt")
    with pytest.raises(MoodbagError, match="same data"):
        quiet(max_steps=2).fit(SVM(), TextDataModule(*reviews, "ngram", seed=1), ckpt_path="one.ckpt")


def test_other_texts_are_read_with_the_modules_own_features(data, reviews):
    model, (texts, labels) = NaiveBayes(), (column[:100] for column in reviews)
    quiet(max_epochs=1).fit(model, data)
    other = TextDataModule(texts[:10], labels[:10], "unigram", test=(texts, labels))
    (figures,) = quiet().test(model, other, verbose=False)
    assert figures["test/accuracy"] == pytest.approx(model.to_classifier().score(texts, labels))


def test_validation_costs_nothing_unless_it_is_wanted(data, monkeypatch):
    steps = []
    monkeypatch.setattr(SVM, "validation_step", lambda self, batch: steps.append(1))
    quiet(max_steps=2).fit(SVM(), data)
    Classifier("svm", "ngram").fit(data.dataset("val").corpus.texts, np.arange(200) % 2)
    assert not steps
    quiet(max_steps=2, logger=CSVLogger("logs")).fit(SVM(), data)
    assert steps


def test_labels_come_back_as_they_were_given(reviews):
    model = MaxEnt(c=100)
    quiet(max_epochs=-1).fit(model, TextDataModule(reviews[0][:60], [7, 10, 9] * 20, "ngram", val_share=0))
    assert model.to_classifier().predict(reviews[0][:3]).tolist() == [7, 10, 9]


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda texts, y: quiet().fit(SVM(), TextDataModule(texts, y, batch_size=8)), "without a batch_size"),
        (lambda texts, y: quiet(precision="64-true").fit(SVM(), TextDataModule(texts, y)), "float32"),
        (lambda texts, y: TextDataModule(texts, y).test_dataloader(), r"test=\(texts, labels\)"),
        (lambda texts, y: TextDataModule(texts, y, val=(["so so"], ["fair"])), '"fair" is not among'),
        (lambda texts, y: SVM().to_classifier(), "not fitted"),
    ],
)
def test_misuse_is_named(reviews, act, message):
    with pytest.raises(MoodbagError, match=message):
        act(reviews[0][:40], reviews[1][:40])
