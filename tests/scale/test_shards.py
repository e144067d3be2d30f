import numpy as np
import polars as pl
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from moodbag import Classifier, MoodbagError
from moodbag.corpus.columns import corpus_from
from moodbag.features.bags import Bags
from moodbag.features.encoded import Encoded, Nested
from moodbag.features.featurizer import Featurizer
from moodbag.features.words.unigrams import Words
from moodbag.fitting import runner
from moodbag.fitting.folds import Folds
from moodbag.fitting.processes import ProcessGroup
from moodbag.fitting.sharding import Sharder
from moodbag.fitting.trainer import TrainerConfig
from moodbag.matrices import device_bags, store
from moodbag.matrices.matrix import CPU, BagRows, Matrix, deal
from moodbag.matrices.shards import Shard, Sharded
from moodbag.models.losses import Softmax
from moodbag.solvers import dual, newton
from moodbag.solvers import settings as solvers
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
    kept = store.ShardStore(0 if on_disk else 1e9, tmp_path)
    shards = [Shard(rows, BagRows(encoded.take(rows), rows, CPU, kept)) for rows in deal(50, 7, 0)]
    check(Sharded(shards), dense)
    assert (kept.spilled > 16 * encoded.entries) == on_disk
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_hold_shards_is_named(matrix, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(MoodbagError, match=r"Cannot keep shards in .*file"):
        store.ShardStore(0, tmp_path / "file").keep(matrix[0].flat)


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
    monkeypatch.setattr(Folds, "_sample", lambda self, rows: rows)
    np.testing.assert_allclose(margins(SHARDED | {"trainer.memory_gb": 0}), whole, atol=0.02)


def test_long_bags_cut_for_a_gpu_multiply_the_same(matrix, monkeypatch):
    monkeypatch.setitem(device_bags.LONGEST_BAG, "cpu", 2)
    assert len(device_bags.DeviceBags(matrix[0].flat, CPU).tensors) == 5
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


@pytest.mark.parametrize(("model", "solver"), [("svm", dual.BlockDualAscent), ("maxent", newton.Newton)])
def test_on_a_gpus_schedule_no_inner_loop_reads_a_value(posts, monkeypatch, model, solver):
    expected = Classifier(model, "ngram", c=3.0, calibrate=False).fit(*posts).decision_function(posts[0])
    counts, iterate = [], solver.iterate

    def counted(self):
        with Reads() as reads:
            done = iterate(self)
        counts.append(reads.count)
        return done

    monkeypatch.setattr(newton, "SYNCHRONOUS", ())
    monkeypatch.setattr(solvers, "suits", lambda *_: False)
    monkeypatch.setattr(solver, "iterate", counted)
    found = Classifier(model, "ngram", c=3.0, calibrate=False).fit(*posts).decision_function(posts[0])
    assert 1 <= max(counts) <= 8  # all between inner loops, the shortest of which has 11 turns
    np.testing.assert_allclose(found, expected, atol=0.1)


def test_auto_stays_on_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(MoodbagError, match="trainer=cpu"):
        TrainerConfig("gpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert [TrainerConfig(name).device.type for name in ("auto", "cpu", "gpu")] == ["cpu", "cpu", "cuda"]


def test_shards_merged_for_a_gpu_multiply_the_same_in_one_call_a_factor(matrix, monkeypatch):
    encoded, dense = matrix
    monkeypatch.setattr("moodbag.matrices.shards.MERGED_ON", ("cpu",))
    sharded = Sharded([Shard(rows, BagRows(encoded.take(rows), rows, CPU)) for rows in deal(50, 7, 0)])
    calls, call = [], device_bags.embedding_bag
    monkeypatch.setattr(device_bags, "embedding_bag", lambda *a, **k: calls.append(1) or call(*a, **k))
    check(sharded, dense)
    assert len(calls) == 6  # the flat bags and two nested levels, each way


def test_a_gpu_refuses_shards_on_disk(posts, tmp_path):
    corpus = corpus_from(*posts)[0]
    featurizer = Featurizer(blocks={"words": Words()})
    featurizer.fit(featurizer.tokenize(corpus.texts), corpus.votes > 0)
    sizes, full = np.ones(len(corpus)), store.ShardStore(0, tmp_path)
    sharder = Sharder(corpus, sizes, torch.device("meta"), ProcessGroup(), full)
    with pytest.raises(MoodbagError, match=r"trainer\.memory_gb"):
        sharder.held_out(featurizer, np.arange(100))


def test_a_fit_never_empties_cudas_cache(posts, monkeypatch):
    emptied = []
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: emptied.append(1))
    Classifier("svm", "ngram", c=1).fit(posts[0][:100], posts[1][:100])
    runner._KeepingCache().teardown()
    assert not emptied


def test_a_line_search_on_a_gpus_schedule_ends_when_its_step_is_found(posts, monkeypatch):
    calls, searches, loss, search = [], [], Softmax.__call__, newton.Newton._step
    monkeypatch.setattr(newton, "SYNCHRONOUS", ())
    monkeypatch.setattr(solvers, "suits", lambda *_: False)
    monkeypatch.setattr(Softmax, "__call__", lambda *given: calls.append(1) or loss(*given))
    monkeypatch.setattr(newton.Newton, "_step", lambda *given: searches.append(1) or search(*given))
    Classifier("maxent", "ngram", c=3.0, calibrate=False).fit(*posts)
    assert 0 < len(calls) <= 5 * len(searches)
