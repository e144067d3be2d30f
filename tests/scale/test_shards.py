import numpy as np
import polars as pl
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from moodbag import Classifier, MoodbagError
from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded, Nested
from moodbag.fitting.datasets import Datasets
from moodbag.models import dual, newton, resident, solvers, store
from moodbag.models.matrix import CPU, Matrix, Rows, deal
from moodbag.models.shards import Shard, Sharded
from moodbag.models.training import GPU_WORK, Hardware
from moodbag.text.tokenizer import tokenize

SHARDED = {"trainer.sample_mb": 0.06}  # of the posts' 0.075


@pytest.fixture
def matrix():
    random = np.random.default_rng(0)
    flat, words, parts = (random.random(s) * (random.random(s) < 0.3) for s in [(50, 9), (50, 7), (7, 11)])
    flat[3] = words[3] = 0
    dense = np.hstack([flat, words @ parts, np.ones((50, 1))])
    return Encoded(Bags.dense(flat), [Nested(Bags.dense(words), Bags.dense(parts))]), dense


def check(operator, dense):
    torch.manual_seed(0)
    table, residuals = torch.randn(dense.shape[1], 3), torch.randn(len(dense), 3)
    np.testing.assert_allclose(operator.scores(table), dense @ table.numpy(), atol=1e-5)
    np.testing.assert_allclose(operator.transposed(residuals), dense.T @ residuals.numpy(), atol=1e-5)


@pytest.mark.parametrize("on_disk", [False, True])
def test_shards_multiply_as_the_whole_matrix(matrix, on_disk, tmp_path, monkeypatch):
    encoded, dense = matrix
    monkeypatch.setattr(store, "LEAST_FILE_BYTES", 300)
    kept = store.Store(0 if on_disk else 1e9, tmp_path)
    shards = [Shard(rows, Rows(encoded.take(rows), rows, CPU, kept.keep)) for rows in deal(50, 7, 0)]
    check(Sharded(shards), dense)
    assert (kept.spilled > 16 * encoded.entries) == on_disk
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_hold_shards_is_named(matrix, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(MoodbagError, match=r"Cannot keep shards in .*file"):
        store.Store(0, tmp_path / "file").keep(matrix[0].flat)


@pytest.mark.parametrize(("height", "count"), [(3, 5), (50, 7), (70_001, 4)])
def test_every_row_is_dealt_once_and_sorted_rows_are_mixed(height, count):
    hands = deal(height, count, 0)
    assert sorted(np.concatenate(hands)) == list(range(height))
    assert all(len(hand) and (np.diff(hand) > 0).all() for hand in hands)
    assert height < 100 or all(abs((hand < height / 2).mean() - 0.5) < 0.05 for hand in hands)


@pytest.mark.parametrize("model", ["svm", "sigmoid", "nbsvm"])
def test_flat_shards_solve_to_the_optimum_of_the_whole(posts, model, monkeypatch):
    def margins(overrides):
        exact = {"solver.tolerance": 1e-5, "solver.held_out_tolerance": 1e-5}
        fitted = Classifier(model, "ngram", c=1, overrides=exact | overrides).fit(*posts)
        return fitted.decision_function(posts[0])

    whole = margins({})
    monkeypatch.setattr(Datasets, "_sample", lambda self, rows: rows)
    np.testing.assert_allclose(margins(SHARDED | {"trainer.memory_gb": 0}), whole, atol=0.02)


def test_long_bags_cut_for_a_gpu_multiply_the_same(matrix, monkeypatch):
    monkeypatch.setitem(resident.LONGEST_BAG, "cpu", 2)
    assert len(resident.Resident(matrix[0].flat, CPU).tensors) == 5
    check(Matrix(matrix[0]), matrix[1])


@pytest.mark.parametrize(
    "options",
    [
        {"model": "svm", "c": 0.1},
        {"model": "nb"},
        {"model": "best", "c": 1.0},
        {"model": "maxent", "solver": "adagrad", "c": 1.0},
    ],
    ids=str,
)
def test_shards_on_disk_give_the_model_of_shards_in_memory_and_the_accuracy_of_none(posts, options):
    texts, labels = posts
    fit = lambda overrides: Classifier(**options, overrides=overrides).fit(texts[:1000], labels[:1000])  # noqa: E731
    whole, in_memory, on_disk = fit({}), fit(SHARDED), fit(SHARDED | {"trainer.memory_gb": 0})
    assert any("sample" in note for note in on_disk.notes_)
    assert not any("sample" in note for note in whole.notes_)
    np.testing.assert_array_equal(in_memory.decision_function(texts), on_disk.decision_function(texts))
    scores = [model.score(texts[1000:], labels[1000:]) for model in (whole, on_disk)]
    assert scores[1] > 0.8
    assert scores[1] == pytest.approx(scores[0], abs=0.03)


def test_a_sampled_vocabulary_is_bounded_and_held_rows_join_the_last_solve():
    texts = [f"only{i} {'good' if i % 2 else 'bad'}" for i in range(6000)]
    model = Classifier("svm", "ngram", overrides={"trainer.sample_mb": 0.01}).fit(texts, np.arange(6000) % 2)
    assert len(model.predictor_.scorer.names) < 2000
    assert model.score(texts, np.arange(6000) % 2) == 1


def test_a_batch_cut_among_threads_has_the_same_tokens(posts):
    texts = pl.Series(posts[0] * 20 + ["", "<b>x</b> :)"])
    assert tokenize(texts).lists()[-1203:] == tokenize(texts[-1203:]).lists()


class Reads(TorchDispatchMode):
    """Counts what would make the host wait for a device."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += any(name in str(function) for name in ("_local_scalar_dense", "nonzero", "aten.item"))
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(("model", "solver"), [("svm", dual.DualAscent), ("maxent", newton.Newton)])
def test_on_a_gpus_schedule_no_inner_loop_reads_a_value(posts, monkeypatch, model, solver):
    expected = Classifier(model, "ngram", c=3.0, calibrate=False).fit(*posts).decision_function(posts[0])
    counts, iterate = [], solver.iterate

    def counted(self, batch):
        with Reads() as reads:
            done = iterate(self, batch)
        counts.append(reads.count)
        return done

    monkeypatch.setattr(newton, "ASKED", ())
    monkeypatch.setattr(solvers, "suits", lambda *_: False)
    monkeypatch.setattr(solver, "iterate", counted)
    found = Classifier(model, "ngram", c=3.0, calibrate=False).fit(*posts).decision_function(posts[0])
    assert 1 <= max(counts) <= 6  # all between inner loops, the shortest of which has 11 turns
    np.testing.assert_allclose(found, expected, atol=0.1)


def test_auto_takes_cuda_only_for_large_jobs_and_never_mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert Hardware().device(10 * GPU_WORK) == CPU
    with pytest.raises(MoodbagError, match="trainer=cpu"):
        Hardware("gpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [Hardware().device(work).type for work in (1000, GPU_WORK)] == ["cpu", "cuda"]
    assert Hardware("cpu").device(GPU_WORK) == CPU
