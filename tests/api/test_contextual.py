"""features=contextual, on a tiny random encoder. Transformers and scikit-learn are the references."""

import json
import shutil
import sys

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer
from transformers import AutoModel

from moodbag import Classifier, MoodbagError, presets
from moodbag.commands import cli
from moodbag.features.bags import Bags
from moodbag.features.contextual import encoding
from moodbag.features.contextual.cache import EncodingCache
from moodbag.features.contextual.encoder import Encoder
from moodbag.features.contextual.passages import TARGET_MARK, Passage, passages
from moodbag.features.dense import Dense
from moodbag.features.encoded import Encoded
from moodbag.matrices.matrix import BagRows, Matrix
from moodbag.matrices.operator import CPU
from moodbag.matrices.shards import Shard, Sharded
from moodbag.nn import NaiveBayes, TextDataModule
from moodbag.text.pipeline import TextPipeline

STEPS = TextPipeline(links=True, mentions=True, query=True)
LONG = "lovely day " * 40 + "awful"


def contextual(encoder, model="maxent", overrides=None, **options):
    overrides = {"features.encoder": encoder, "features.precision": "float32"} | (overrides or {})
    return Classifier(model, "contextual", **{"c": 1, "calibrate": False} | options, overrides=overrides)


@pytest.fixture(scope="module")
def model(encoder, posts):
    return contextual(encoder).fit(*posts(60), queries=["day", None] * 30)


@pytest.fixture
def encoded(monkeypatch):
    """The passages that reach the encoder."""
    seen, means = [], Encoder.means
    monkeypatch.setattr(Encoder, "means", lambda self, some: (seen.extend(some), means(self, some))[1])
    return seen


def token_vectors(folder, ids):
    """Of layers 3 and 4, which are the default among four, without [CLS] and [SEP]."""
    with torch.no_grad():
        states = AutoModel.from_pretrained(folder)(torch.tensor([[2, *ids, 3]]), output_hidden_states=True)
    return torch.cat(states.hidden_states[3:], 2)[0, 1:-1].numpy()


def ids_of(folder, text):
    (tokenizer := Tokenizer.from_file(str(folder / "tokenizer.json"))).no_truncation()
    return tokenizer.encode(text, add_special_tokens=False).ids


def test_a_mean_is_over_every_token_of_every_window_and_leans_to_the_target(encoder):
    ours = Encoder(encoder, "", (3, 4), "", "float32", gpu=False)
    short, ids = token_vectors(encoder, ids_of(encoder, "a great film")), ids_of(encoder, LONG)
    windows = np.vstack([token_vectors(encoder, ids[start : start + 27]) for start in (0, 27, 54)])
    expected = [short.mean(0), 0.7 * short.mean(0) + 0.3 * short[2], windows.mean(0), np.zeros(32)]
    found = ours.means(["a great film", f"a great {TARGET_MARK}film{TARGET_MARK}", LONG, " "])
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_a_prefix_is_read_in_every_window_and_is_no_part_of_the_mean(encoder):
    ids, prefix = ids_of(encoder, LONG), ids_of(encoder, "book: ")
    windows = [
        token_vectors(encoder, prefix + ids[a:b])[2:] for a, b in ((0, 20), (20, 40), (40, 60), (60, 81))
    ]
    found = Encoder(encoder, "", (3, 4), "book: ", "float32", gpu=False).means([LONG])
    np.testing.assert_allclose(found[0], np.vstack(windows).mean(0), atol=2e-3)


def test_low_precision_is_close_and_a_written_special_token_stays_text(encoder):
    exact, quick = (Encoder(encoder, "", (3, 4), "", name, gpu=False) for name in ("float32", "bfloat16"))
    np.testing.assert_allclose(quick.means([LONG]), exact.means([LONG]), atol=0.05)
    np.testing.assert_allclose(*exact.means(["a [SEP] day", "a [ sep ] day"]), atol=2e-3)


@pytest.mark.parametrize(
    ("text", "query", "read"),
    [
        ("So <b>Good</b>\x1f&amp; new", None, "So Good & new"),
        ("@ann see https://a.b/c a@b.c", None, "@user see http a@b.c"),
        ("no😡&#128512;", None, "no pouting face  grinning face "),
        ("#Apple's pineapple, BIG  road", "apple\nbig road", "|#Apple|'s pineapple, |BIG road|"),
        ("我爱苹果手机", "苹果", "我爱|苹果|手机"),
    ],
)
def test_what_the_encoder_reads(text, query, read):
    assert passages(pl.Series([text]), pl.Series([query], dtype=pl.String), STEPS).to_list() == [
        read.replace("|", TARGET_MARK)
    ]


@given(
    st.lists(st.sampled_from([*"a é😀\ufe0f\x1f\n@#<>", "&lt;", "&#31;", "<b>", "www.", "day"])).map("".join)
)
def test_shares_add_up_and_every_character_read_has_a_place(model, text):
    passage = Passage.of(text, "day", STEPS)
    assert len(passage.origins) == len(passage.text.replace(TARGET_MARK, ""))
    assert (np.diff(passage.origins) >= 0).all() and set(passage.origins) <= set(range(len(text)))
    explanation = model.explain(text, "day", "negative")
    assert explanation.score == pytest.approx(model.decision_function([text], ["day"])[0, 0], abs=1e-4)


def test_each_word_gets_the_share_of_its_own_tokens(encoder, posts):
    model = contextual(encoder, overrides={"+model.blocks": ["context"]}).fit(*posts(60))
    table = model.predictor_.scorer
    block, weights = table.featurizer.context, table.split_context[1][:, 0]
    parts = (
        (token_vectors(encoder, ids_of(encoder, "awful xyz day")) - block.mean_) * block.gain_ @ weights / 5
    )
    explanation = model.explain("<b>Awful</b> xyz day", label="negative")
    assert [word.text for word in explanation.words] == ["Awful", "xyz", "day"]
    np.testing.assert_allclose(
        [w.share for w in explanation.words], [parts[0], parts[1:4].sum(), parts[4]], atol=2e-3
    )
    assert explanation.words[0].features[0] == "its context"
    assert explanation.bias == model.explain("", label="negative").score


@pytest.mark.parametrize(
    "more", [{}, {"trainer.sample_mb": 0.002, "trainer.memory_gb": 0}], ids=["whole", "shards"]
)
def test_the_fit_reaches_the_optimum_of_scikit_learn(encoder, posts, more):
    texts, labels = posts(120)
    model = contextual(encoder, overrides={"solver.tolerance": 1e-6} | more).fit(texts, labels)
    bags = model.predictor_.scorer.featurizer.encode(pl.Series(texts)).flattened()
    rows = np.column_stack([bags.times(np.eye(bags.width)), np.ones(len(texts))])
    reference = LogisticRegression(fit_intercept=False, tol=1e-8, max_iter=1000).fit(rows, labels)
    np.testing.assert_allclose(model.decision_function(texts), reference.decision_function(rows), atol=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("best", {"c": "auto", "calibrate": True}),
        ("svm", {}),
        ("nbsvm", {}),
        ("sigmoid", {}),
        ("two_stage", {}),
        ("maxent", {"solver": "adagrad"}),
    ],
)
def test_models_learn_from_the_encoder_alone(encoder, posts, name, options):
    others = presets.preset("features", "rich")["blocks"]
    alone = {f"features.blocks.{block}": None for block in others}
    model = contextual(encoder, name, alone, **options).fit(*posts(150, noise=0))
    assert model.score(*posts(90, noise=0, seed=1)) > 0.55  # a third is chance


@pytest.mark.parametrize("task", ["max_label", "presence"])
def test_naive_bayes_in_a_blend_is_as_without_the_encoder(encoder, posts, monkeypatch, task):
    tables, formula = [], NaiveBayes.formula
    monkeypatch.setattr(NaiveBayes, "formula", lambda *given: tables.append(formula(*given)) or tables[-1])
    Classifier(c=1, task=task).fit(*posts(60))
    plain = tables[-1]
    model = contextual(encoder, "best", task=task).fit(*posts(60))
    rows = model.predictor_.scorer.featurizer.context_columns
    assert rows.stop - rows.start == 32 and not tables[-1][rows].any()
    np.testing.assert_allclose(np.delete(tables[-1].numpy(), rows, 0), plain, atol=1e-5)


@pytest.mark.parametrize("outputs", [1, 3])
def test_dense_columns_multiply_alike_whole_in_shards_and_merged(monkeypatch, outputs):
    monkeypatch.setattr("moodbag.matrices.device_bags.DENSE_RUN", 20)
    random = np.random.default_rng(0)
    flat, dense = random.integers(2, size=(11, 3)), random.normal(size=(11, 5)).astype(np.float32)
    bags = Encoded(Bags.dense(flat), context=Dense(dense))
    whole = torch.tensor(np.column_stack([flat, dense, np.ones(11)]), dtype=torch.float32)
    table, residuals = torch.rand(9, outputs), torch.rand(11, outputs)
    for merged in ((), ("cpu",)):
        monkeypatch.setattr("moodbag.matrices.shards.MERGED_ON", merged)
        shards = [
            Shard(rows, BagRows(bags.take(rows), rows, CPU)) for rows in np.split(np.arange(11), [0, 1])
        ]
        for matrix in (Matrix(bags), Sharded(shards)):
            torch.testing.assert_close(matrix.scores(table), whole @ table)
            torch.testing.assert_close(matrix.transposed(residuals), whole.T @ residuals)
            squares = matrix.transposed(residuals, power=2).sum(0)
            torch.testing.assert_close(squares, (whole.square().T @ residuals).sum(0))


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_gpu_agrees_with_the_cpu(encoder, posts):
    cpu, gpu = (contextual(encoder, trainer=name).fit(*posts()) for name in ("cpu", "gpu"))
    assert gpu.predictor_.scorer.featurizer.context.load_encoder().device.type == "cuda"
    np.testing.assert_allclose(gpu.predict_proba([LONG]), cpu.predict_proba([LONG]), atol=0.02)


@pytest.mark.parametrize("name", ["nb", "mixture"])
def test_models_that_cannot_use_it_refuse_before_any_download(posts, hub, name):
    with pytest.raises(MoodbagError, match="cannot use the encoder's dense features"):
        Classifier(name, "contextual").fit(*posts())
    assert hub == []


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"features.layers": [5]}, "at most 4"),
        ({"features.layers": 3}, "a list such as"),
        ({"features.precision": "int4"}, "not an option"),
        ({"features.encoder": "./models/gone"}, "no folder ./models/gone"),
        ({"cache_gb": -1}, "must be a number"),
        ({"features.prefix": "a " * 40}, "leaves no room"),
        (
            {"features.encoder": "someone/model"},
            r"someone/model from the Hugging Face hub .*features\.encoder=DIR",
        ),
    ],
)
def test_bad_options_are_named(encoder, posts, overrides, message):
    with pytest.raises(MoodbagError, match=message):
        contextual(encoder, overrides=overrides).fit(*posts(9))


def test_a_missing_extra_is_named(posts, hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, "moodbag.features.contextual.encoder")
    with pytest.raises(MoodbagError, match=r"moodbag\[encoder\]"):
        Classifier(features="contextual").fit(*posts(9))
    assert hub == []


@pytest.mark.parametrize(
    "change", [{"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, {"num_hidden_layers": 8}]
)
def test_an_encoder_with_code_of_its_own_or_missing_weights_is_refused(encoder, posts, tmp_path, change):
    folder = shutil.copytree(encoder, tmp_path / "own")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(MoodbagError, match="cannot be loaded as a text encoder"):
        contextual(folder).fit(*posts(9))
    assert not (tmp_path / "ran").exists()


def test_only_the_safetensors_weights_are_read(encoder, posts, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "pickled")
    zeros = {name: 0 * tensor for name, tensor in load_file(folder / "model.safetensors").items()}
    torch.save(zeros, folder / "adapter_model.bin")
    config = json.loads((folder / "config.json").read_text()) | {"transformers_weights": "adapter_model.bin"}
    (folder / "config.json").write_text(json.dumps(config))
    plain, found = (Encoder(path, "", (4,), "", "float32", gpu=False) for path in (encoder, folder))
    np.testing.assert_array_equal(found.means([LONG]), plain.means([LONG]))
    (folder / "model.safetensors").unlink()
    index = {"metadata": {}, "weight_map": dict.fromkeys(zeros, "adapter_model.bin")}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(MoodbagError, match="cannot be loaded as a text encoder"):
        contextual(folder).fit(*posts(9))


def test_a_saved_model_scores_only_with_its_own_encoder(build_encoder, posts, tmp_path, monkeypatch):
    model = contextual(build_encoder(tmp_path / "first")).fit(*posts(30))
    model.save(saved := tmp_path / "model")
    margins = model.decision_function([LONG])
    (tmp_path / "first").rename(tmp_path / "moved")
    with pytest.raises(MoodbagError, match=r"no folder .*MOODBAG_ENCODER"):
        Classifier.load(saved)
    build_encoder(tmp_path / "first", seed=1)
    with pytest.raises(MoodbagError, match="not those that this model was trained with"):
        Classifier.load(saved)
    monkeypatch.setenv("MOODBAG_ENCODER", str(tmp_path / "moved"))
    np.testing.assert_allclose(Classifier.load(saved).decision_function([LONG]), margins, atol=1e-5)


@pytest.mark.parametrize(("features", "key"), [("contextual", "encoder"), ("best", "vectors")])
def test_sharded_weights_from_the_hub_are_read_and_their_revision_recorded(
    encoder, build_encoder, posts, tmp_path, monkeypatch, features, key
):
    from huggingface_hub.errors import EntryNotFoundError

    snapshot, revisions = build_encoder(tmp_path / "c0ffee", shard_size="8KB"), {}
    assert len(list(snapshot.glob("*.safetensors"))) > 1

    def download(repository, name, revision):
        if not (snapshot / name).exists():
            raise EntryNotFoundError(name)
        revisions[name] = revision
        return snapshot / name

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    sharded, whole = (
        Classifier("maxent", features, c=1, calibrate=False, overrides={f"features.{key}": name}).fit(
            *posts(30)
        )
        for name in ("someone/model", encoder)
    )
    np.testing.assert_allclose(sharded.decision_function([LONG]), whole.decision_function([LONG]), atol=1e-4)
    assert any("someone/model@c0ffee" in note for note in sharded.notes_)
    assert set(revisions.values()) == {"c0ffee"}


def test_a_sweep_encodes_each_text_once_and_a_later_run_none(encoder, posts, tmp_path, encoded, monkeypatch):
    monkeypatch.setenv("MOODBAG_CACHE", str(tmp_path / "cache"))
    texts, labels = posts(60)
    pl.DataFrame({"text": texts * 2, "label": labels * 2}).write_csv(tmp_path / "posts.csv")
    given = [
        "data=file",
        f"data.train={tmp_path}/posts.csv",
        "features=contextual",
        f"features.encoder={encoder}",
    ]
    given += ["logger=none", "model=maxent"]
    assert not cli.main(["train", "-m", *given, "model.c=1,3", "cv=2", f"out={tmp_path}/sweep"])
    assert not cli.main(["train", *given, "model.c=1", f"out={tmp_path}/run"])
    assert sorted(encoded) == sorted(set(texts))
    assert "Context from layers 3, 4" in (tmp_path / "run/report.html").read_text("utf-8")
    Classifier("maxent", c=1, init=tmp_path / "run", overrides={"cache_gb": 1}).fit(*posts(30, seed=1))
    assert sorted(encoded) == sorted({*texts, *posts(30, seed=1)[0]})


def test_an_interrupted_run_keeps_what_it_encoded_and_says_how_long_it_needs(
    encoder, posts, tmp_path, encoded, monkeypatch, capsys
):
    ours, texts, means = Encoder(encoder, "", (3, 4), "", "float32", gpu=False), posts(90)[0], Encoder.means
    monkeypatch.setitem(encoding.PIECE_CHARACTERS, "cpu", (100, 200))
    monkeypatch.setattr("moodbag.progress.QUIET_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Encoder, "means", lambda *given: means(*given) if len(encoded) < 40 else 1 / 0)
        encoding.encode(ours, texts, EncodingCache(tmp_path / "kept", 1e9))
    assert "Encoding 90 texts: " in (shown := capsys.readouterr().err) and " left" in shown
    found = encoding.encode(ours, texts, EncodingCache(tmp_path / "kept", 1e9))
    assert sorted(encoded) == sorted(texts)
    np.testing.assert_allclose(found, ours.means(texts), atol=2e-3)


def test_a_data_module_encodes_each_text_once_and_shows_its_progress(
    encoder, posts, encoded, monkeypatch, capsys
):
    monkeypatch.setitem(encoding.PIECE_CHARACTERS, "cpu", (100, 200))
    monkeypatch.setattr("moodbag.progress.QUIET_SECONDS", 0)
    for _ in range(2):
        data = TextDataModule(*posts(30, seed=7), "contextual", overrides={"features.encoder": encoder})
        data.dataset("train")
    assert len(encoded) == 24 and "Encoding 24 texts" in capsys.readouterr().err


def test_the_cache_file_shrinks_to_a_lower_limit(tmp_path):
    keys, vectors = [n.to_bytes(2) for n in range(2000)], np.ones((2000, 1152), np.float16)
    for limit, count in ((4e6, 2000), (1e6, 1)):
        EncodingCache(tmp_path / "kept", limit).put(keys[:count], vectors[:count])
        assert limit < (tmp_path / "kept").stat().st_size < limit + 3e5


def test_the_cache_keeps_its_limit_and_outlives_damage(tmp_path):
    keys, vectors = [bytes([n]) for n in range(10)], np.arange(500, dtype=np.float16).reshape(10, 50)
    EncodingCache(path := tmp_path / "kept", 400).put(keys, vectors)
    assert list(EncodingCache(path, 400).get(keys)) == keys[6:]
    path.write_bytes(path.read_bytes().replace(vectors[7].tobytes(), bytes(100)))
    assert list(EncodingCache(path, 400).get(keys)) == [keys[6], *keys[8:]]
    path.write_bytes(b"no database" * 100)
    cache = EncodingCache(path, 400)
    assert cache.get(keys) == {}
    cache.put(keys[:1], vectors[:1])
    np.testing.assert_array_equal(cache.get(keys)[keys[0]], vectors[0])
