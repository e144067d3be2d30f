import json
import os
import socket
import subprocess
import sys
from functools import cache

import numpy as np
import polars as pl
import pytest
import torch

from moodbag import Classifier, MoodbagError
from moodbag.commands.train import main
from moodbag.fitting import processes, sharding
from moodbag.fitting.trainer import TrainerConfig
from moodbag.solvers import adagrad as minibatch

STOP_AT_ONCE = {
    "_target_": "lightning.pytorch.callbacks.EarlyStopping",
    "monitor": "val/loss",
    "min_delta": 100,
    "patience": 1,
}
MOODY = """
import os
from dataclasses import dataclass

import torch

from moodbag import MoodbagError
from moodbag.features.words.unigrams import Words


@dataclass
class Moody(Words):
    fault: str = ""

    def fit(self, tokens):
        hits = super().fit(tokens)
        if torch.distributed.get_rank():
            if self.fault == "dies":
                os._exit(7)
            if self.fault == "fails":
                raise MoodbagError("No such lexicon here.")
            self.names_ = self.names_[::-1]
        return hits
"""


@pytest.fixture(scope="module", autouse=True)
def moody_block(tmp_path_factory):
    """A user's block that goes wrong in the second process alone."""
    (folder := tmp_path_factory.mktemp("own")).joinpath("moody.py").write_text(MOODY)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield


def fit_moody(posts, fault):
    block = {"_target_": "moody.Moody", "fault": fault}
    Classifier("nb", "ngram", trainer="ddp_cpu", overrides={"+features.blocks.moody": block}).fit(*posts)


@pytest.fixture(scope="class")
def standing_group():
    """Starting a process takes seconds, so these tests hand one group all their fits."""
    with processes.launched(TrainerConfig("cpu", 2)) as members, pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "_cluster_environment", lambda config: True)
        patch.setattr(processes, "_cluster_group", cache(lambda config: members))
        yield


@pytest.mark.usefixtures("standing_group")
class TestTwoProcesses:
    @pytest.mark.parametrize(
        "options",
        [
            {"model": "nb"},
            {"model": "svm"},
            {"model": "svm", "overrides": {"model.squared": True}},
            {"model": "maxent", "class_weight": "balanced"},
            {"model": "sigmoid"},
            {"model": "majority"},
            {"model": "two_stage", "overrides": {"model.neutral": "calm"}},
            {"model": "maxent", "solver": "adagrad"},
            {
                "model": "nbsvm",
                "features": "rich",
                "overrides": {"trainer.sample_mb": 0.06, "trainer.memory_gb": 0},
            },
        ],
        ids=str,
    )
    def test_give_the_model_of_one(self, posts, options, monkeypatch):
        monkeypatch.setattr(minibatch, "MIN_BATCHES", sharding.MIN_SHARDS)  # a shard is one batch
        options = {"features": "ngram", "c": 0.3, "calibrate": False} | options
        one, two = (Classifier(**options, trainer=name).fit(*posts) for name in ("cpu", "ddp_cpu"))
        np.testing.assert_allclose(
            two.decision_function(posts[0]), one.decision_function(posts[0]), atol=0.06
        )
        assert two.score(*posts) == pytest.approx(one.score(*posts), abs=0.003)

    @pytest.mark.parametrize(
        ("overrides", "note"),
        [
            ({"+trainer.max_time": {"seconds": 0}}, "max_time ran out"),
            ({"+callbacks.stop": STOP_AT_ONCE}, "Early stopping allowed the refit 2 steps"),
        ],
    )
    def test_stop_when_the_first_one_does(self, posts, overrides, note):
        model = Classifier("svm", "ngram", c=3, trainer="ddp_cpu", overrides=overrides).fit(*posts)
        assert any(note in said for said in model.notes_)

    def test_each_holds_only_its_rows(self, posts, monkeypatch):
        held, rows = [], sharding.BagRows
        monkeypatch.setattr(
            sharding, "BagRows", lambda bags, *rest: held.append(len(bags)) or rows(bags, *rest)
        )
        Classifier("nb", "ngram", calibrate=False, trainer="ddp_cpu").fit(*posts)
        assert 1201 / 2 <= sum(held) < 1201 / 2 + len(held)

    @pytest.mark.parametrize(
        ("fault", "message"), [("fails", "Process 1 .* No such lexicon"), ("differs", "different features")]
    )
    def test_stop_together_when_one_goes_wrong(self, posts, fault, message):
        with pytest.raises(MoodbagError, match=message):
            fit_moody(posts, fault)

    def test_outlive_bad_input_and_train_on_fewer_rows_than_shards(self):
        with pytest.raises(MoodbagError, match="no features"):
            Classifier("nb", "ngram", trainer="ddp_cpu").fit(["", " "], [0, 1])
        model = Classifier("svm", "ngram", trainer="ddp_cpu").fit(["good", "bad", "fine"], [1, 0, 1])
        assert model.predict(["good", "bad"]).tolist() == [1, 0]


def test_a_process_that_dies_ends_the_fit(posts):
    with pytest.raises(MoodbagError, match="ended with status 7"):
        fit_moody(posts, "dies")
    assert not torch.distributed.is_initialized()


def test_a_process_that_cannot_start_ends_the_fit(posts, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("print('starting'); raise SystemExit(3)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MoodbagError, match="ended with status 3"):
        Classifier("nb", "ngram", trainer="ddp_cpu").fit(*posts)


def test_under_torchrun_one_rank_writes_and_each_test_row_is_scored_once(posts_file, tmp_path):
    settings = ["data=file", f"data.train={posts_file}", "model=maxent", "features=ngram", "model.c=3"]
    main([*settings, f"out={tmp_path / 'one'}"])
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    command = [sys.executable, *launch, "-m", "moodbag", "train", *settings, "trainer=ddp_cpu"]
    environment = {k: v for k, v in os.environ.items() if "RANK" not in k} | {
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)
    }
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=240)
    (two,) = (tmp_path / "runs").iterdir()
    tested = [pl.read_csv(run / "predictions.csv")["text"].to_list() for run in (tmp_path / "one", two)]
    assert tested[0] == tested[1]
    assert len(set(tested[1])) == len(tested[1])
    scores = [
        json.loads((run / "metrics.json").read_text())["test/accuracy"] for run in (tmp_path / "one", two)
    ]
    assert scores[1] == pytest.approx(scores[0], abs=0.003)


def test_a_sweep_runs_under_submitit(posts_file, tmp_path):
    launcher = ["hydra/launcher=submitit_local", f"out={tmp_path / 'sweep'}"]
    main(["-m", "data=file", f"data.train={posts_file}", "model=nb,majority", "features=ngram", *launcher])
    summary = pl.read_csv(tmp_path / "sweep" / "summary.csv")
    assert summary["model"].to_list() == ["nb", "majority"]
    assert summary["test/accuracy"][0] > 0.8


def test_the_slurm_launcher_says_when_there_is_no_cluster(posts_file, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit):
        main(
            [
                "-m",
                "data=file",
                f"data.train={posts_file}",
                "model=nb,svm",
                "hydra/launcher=slurm",
                f"out={tmp_path}/s",
            ]
        )
    assert "srun" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"SLURM_NTASKS": "2", "SLURM_STEP_ID": "0"}, "--ntasks-per-node in place of --ntasks"),
        ({"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2"}, "only srun starts them"),
        ({"SLURM_NTASKS": "3", "SLURM_NTASKS_PER_NODE": "3", "SLURM_STEP_ID": "0"}, "started 3 processes"),
    ],
)
def test_a_slurm_job_that_cannot_join_says_how_to_start_it(
    posts_file, tmp_path, monkeypatch, capsys, variables, message
):
    job = {"SLURM_JOB_NAME": "fit", "SLURM_PROCID": "0", "SLURM_NODELIST": "127.0.0.1"}
    for name, value in (job | variables).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit):
        main(["data=file", f"data.train={posts_file}", "trainer=ddp_cpu", f"out={tmp_path / 'run'}"])
    said = capsys.readouterr().err
    assert message in said and "srun --nodes=1 --ntasks-per-node=2" in said
