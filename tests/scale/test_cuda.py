import numpy as np
import pytest
import torch
from lightning.pytorch import Trainer

from moodbag import Classifier
from moodbag.commands.train import main
from moodbag.nn import SVM, BagModule, TextDataModule

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]


@pytest.fixture
def steps(monkeypatch):
    """For each solver step so far, the kinds of device that its weights and its bags were on."""
    taken, step = [], BagModule.training_step

    def noted(module, batch):
        solver = module.trainer.optimizers[0]
        taken.append((solver.table.device.type, solver.problem.matrix.device.type))
        return step(module, batch)

    monkeypatch.setattr(BagModule, "training_step", noted)
    return taken


def compare(posts, steps, **options):
    cpu = Classifier(**options, trainer="cpu").fit(*posts)
    steps.clear()
    gpu = Classifier(**options, trainer="gpu").fit(*posts)
    assert set(steps) == {("cuda", "cuda")}
    np.testing.assert_allclose(gpu.predict_proba(posts[0]), cpu.predict_proba(posts[0]), atol=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "majority"},
        {"model": "nb"},
        {"model": "keyword", "overrides": {"model.positive": "calm", "model.negative": "sad"}},
        {"model": "two_stage", "c": 1.0, "overrides": {"model.neutral": "calm"}},
        {"model": "topic_votes", "features": "lda", "overrides": {"features.topics": 4}},
        {"model": "svm", "c": 1.0, "features": "synset_lexicon"},
        *({"model": model, "c": 1.0, "overrides": {"trainer.sample_mb": 0.06}} for model in ("svm", "best")),
        {"model": "maxent", "c": 1.0, "solver": "adagrad"},
        *({"model": model, "c": 1.0} for model in ("svm", "maxent", "sigmoid", "nbsvm", "mixture", "best")),
    ],
    ids=str,
)
def test_the_gpu_agrees_with_the_cpu(posts, steps, options):
    compare(posts, steps, **options)


def test_also_when_it_continues_from_a_model(posts, steps, tmp_path):
    Classifier("svm", "ngram", c=1).fit(posts[0][:300], posts[1][:300]).save(tmp_path / "base.safetensors")
    compare((posts[0][300:], posts[1][300:]), steps, model="svm", c=1.0, init=tmp_path / "base.safetensors")


@pytest.mark.parametrize(("first", "resumed"), [("gpu", True), ("cpu", False)])
def test_a_run_resumes_only_from_a_checkpoint_of_its_device(
    posts_file, tmp_path, monkeypatch, steps, capsys, first, resumed
):
    monkeypatch.setenv("MOODBAG_CACHE", str(tmp_path / "cache"))
    settings = ["data=file", f"data.train={posts_file}", "model=svm", "features=ngram", "model.c=3"]
    settings += ["trainer.checkpoint_seconds=0", f"out={tmp_path / 'run'}"]
    step = BagModule.training_step

    def interrupted(module, batch):
        if len(steps) == 2:
            raise KeyboardInterrupt
        return step(module, batch)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(BagModule, "training_step", interrupted)
        main([*settings, f"trainer={first}"])
    steps.clear()
    main([*settings, "trainer=gpu"])
    assert set(steps) == {("cuda", "cuda")}
    assert ("Resumed from a checkpoint" in capsys.readouterr().out) == resumed


def test_a_users_trainer_goes_on_from_the_cpus_checkpoint(posts, steps, tmp_path):
    data, quiet = TextDataModule(*posts, "ngram"), {"default_root_dir": tmp_path, "devices": 1}
    (cpu := Trainer(accelerator="cpu", max_steps=2, **quiet)).fit(SVM(c=1), data)
    steps.clear()
    model, gpu = SVM(c=1), Trainer(accelerator="cuda", max_steps=500, **quiet)
    gpu.fit(model, data, ckpt_path=cpu.checkpoint_callback.best_model_path)
    assert set(steps) == {("cuda", "cuda")} and model.solution.converged
    assert gpu.validate(model, data)[0]["val/accuracy"] > 0.8
