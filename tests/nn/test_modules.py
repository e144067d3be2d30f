"""The public modules, in a user's own Trainer."""

import lightning as L
import numpy as np
import polars as pl
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping, LambdaCallback, LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from omegaconf import OmegaConf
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


def test_the_kernels_softmax_equals_the_modules(reviews, monkeypatch):
    data = TextDataModule(reviews[0][:300], np.arange(300) % 3, "rich")
    test_the_kernels_losses_equal_the_modules(data, monkeypatch, lambda: MaxEnt(c=2))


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


@pytest.mark.parametrize(
    ("before", "after", "flipped"),
    [
        (lambda: NaiveBayes(), lambda: NaiveBayes(alpha=9), False),
        (lambda: SVM(c=0.01), lambda: SVM(c=0.01, class_weight={"bad": 9}), False),
        (lambda: SVM(c=0.01), lambda: SVM(c=0.01), True),
    ],
)
def test_a_checkpoint_of_another_problem_does_not_pass_for_its_solution(reviews, before, after, flipped):
    texts, labels = reviews[0][:200], reviews[1][:200]
    (first := quiet(max_epochs=-1)).fit(before(), TextDataModule(texts, labels, "ngram", val_share=0))
    first.save_checkpoint("done.ckpt")
    data = TextDataModule(texts, labels[::-1] if flipped else labels, "ngram", val_share=0)
    quiet(max_epochs=-1).fit(resumed := after(), data, ckpt_path="done.ckpt")
    quiet(max_epochs=-1).fit(fresh := after(), data)
    np.testing.assert_allclose(resumed.weights(), fresh.weights(), atol=1e-3)


def test_a_second_fit_obeys_changed_hyperparameters_and_saves_them(data):
    model, fresh = SVM(c=1), SVM(c=0.01, class_weight={"bad": 9})
    quiet(max_epochs=-1).fit(model, data)
    model.c, model.class_weight = fresh.c, fresh.class_weight
    for each in (model, fresh):
        quiet(max_epochs=-1).fit(each, data)
    np.testing.assert_array_equal(model.weights(), fresh.weights())
    assert model.hparams == fresh.hparams


@pytest.mark.parametrize(
    "make",
    [
        lambda: SVM(c=np.logspace(-1, 0, 2)[0], solver=Exact(max_steps=np.int64(9))),
        lambda: SVM(c=1, class_weight=OmegaConf.create({"bad": 2})),
        lambda: MaxEnt(sigma=np.float32(0.3), class_weight={np.str_("bad"): np.float32(2)}),
    ],
)
def test_hyperparameters_from_numpy_or_hydra_load_again(data, make):
    (trainer := quiet(max_steps=1)).fit(model := make(), data)
    trainer.save_checkpoint("one.ckpt")
    assert type(model).load_from_checkpoint("one.ckpt", weights_only=True).hparams == model.hparams


def test_min_steps_past_convergence_ends_and_changes_nothing(data):
    quiet(max_epochs=-1).fit(short := SVM(c=0.1), data)
    (trainer := quiet(min_steps=20, max_epochs=40)).fit(long := SVM(c=0.1), data)
    assert trainer.current_epoch == trainer.global_step == 20 > long.solution.steps
    np.testing.assert_array_equal(long.weights(), short.weights())


@pytest.mark.parametrize("features", ["rich", "ngram"])
def test_a_monitored_training_loss_is_never_stale(reviews, features):
    texts, labels, pairs = reviews[0][:200], reviews[1][:200], []

    def note(trainer, model):
        hinge = hinge_loss(labels, model.to_classifier().decision_function(texts))
        expected = float(model.bag.weight.detach().square().sum()) / 2 / (3 * 200) + hinge
        pairs.append((float(trainer.callback_metrics["train/loss"]), expected))

    callbacks = [EarlyStopping("train/loss", patience=9), LambdaCallback(on_train_epoch_end=note)]
    data = TextDataModule(texts, labels, features, val_share=0)
    quiet(max_steps=4, callbacks=callbacks).fit(SVM(c=3, solver=ENDLESS), data)
    assert len(pairs) == 4
    np.testing.assert_allclose(*zip(*pairs, strict=True), rtol=1e-3)


def test_stock_callbacks_work_on_a_model_without_a_solver(data):
    callbacks = [EarlyStopping("train/loss"), LearningRateMonitor()]
    (trainer := quiet(max_steps=3, callbacks=callbacks, logger=CSVLogger("logs"))).fit(NaiveBayes(), data)
    assert 0 < trainer.callback_metrics["train/loss"] < np.log(2)


def test_a_model_of_vote_shares_is_calibrated_to_the_shares(reviews):
    good = np.array(reviews[1]) == "good"
    votes = {"love": np.where(good, 12, 8), "sad": np.where(good, 8, 12)}
    texts = [f"{label} {text}" for text, label in zip(*reviews, strict=True)]
    quiet(max_epochs=-1).fit(model := MaxEnt(vote_shares=True), TextDataModule(texts, votes, "ngram"))
    assert model.to_classifier().predict_proba(texts).max(1).mean() == pytest.approx(0.6, abs=0.02)


def test_another_kind_of_device_is_refused(data, monkeypatch):
    """A default Trainer picks Apple's GPU, where there is one."""
    trainer = quiet(max_steps=1)
    monkeypatch.setattr(trainer.strategy, "_root_device", torch.device("mps"))
    monkeypatch.setattr(trainer.strategy, "setup_environment", lambda: None)
    monkeypatch.setattr(trainer, "_teardown", lambda: None)
    with pytest.raises(MoodbagError, match="CPU or CUDA"):
        trainer.fit(SVM(), data)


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
    assert figures["test/accuracy"] == pytest.approx(expected := model.to_classifier().score(texts, labels))
    each = quiet().test(model, dataloaders=[data.val_dataloader(), other.test_dataloader()], verbose=False)
    assert each[1]["test/accuracy/dataloader_idx_1"] == pytest.approx(expected)


def test_validation_costs_nothing_unless_it_is_wanted(data, monkeypatch):
    steps = []
    monkeypatch.setattr(SVM, "validation_step", lambda *_: steps.append(1))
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
        (lambda texts, y: TextDataModule(texts, y, test=texts), r"test must be \(texts, labels\)"),
        (lambda texts, y: quiet().fit(SVM(), TextDataModule(texts, ["good"] * 40)), "at least two classes"),
        (lambda texts, y: SVM().to_classifier(), "not fitted"),
        (lambda texts, y: quiet().validate(SVM(), TextDataModule(texts, y, "ngram")), "not fitted"),
        (lambda texts, y: quiet().predict(SVM(), TextDataModule(texts, y, "ngram")), "not fitted"),
    ],
)
def test_misuse_is_named(reviews, act, message):
    with pytest.raises(MoodbagError, match=message):
        act(reviews[0][:40], reviews[1][:40])
