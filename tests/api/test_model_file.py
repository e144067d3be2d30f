import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from moodbag import Classifier, MoodbagError, storage
from moodbag.parts import register

TEXTS = ["not a lovly automobile :)", "zorp grieving", ""]
LOAD = """
import json, sys
from moodbag import Classifier
models = [Classifier.load(path) for path in sys.argv[2:]]
texts = json.loads(sys.argv[1])
[model.explain(texts[0]) for model in models]
print(json.dumps([[model.predict_proba(texts).tolist() for model in models], list(sys.modules)]))
"""
HEAVY = {"lightning", "hydra", "nltk", "torchmetrics", "tensorboard", "pandas", "matplotlib", "sklearn"}
HEAVY |= {"huggingface_hub", "torch"}


def test_a_fresh_process_needs_the_file_alone(posts, vectors, tmp_path):
    (vectors / "mine.dic").write_text("%\n1\tglad\n2\tsad\n%\nlov*\t1\ngriev*\t2\n")
    lexicon = {"features.liwc": vectors / "mine.dic"}
    models = [
        Classifier("best", "best", c=1, overrides=lexicon | {"features.vectors": vectors}),
        Classifier("svm", "synset_lexicon_lda", c=1, overrides=lexicon | {"features.iterations": 5}),
        Classifier("two_stage", "pos", c=1, calibrate=False, overrides={"text.stem": True}),
        Classifier("keyword"),
    ]
    paths = [tmp_path / f"{number}.safetensors" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        model.fit(*posts(45)).save(path)
    expected = [model.predict_proba(TEXTS).tolist() for model in models]
    assert [pickle.loads(pickle.dumps(model)).predict_proba(TEXTS).tolist() for model in models] == expected
    shutil.rmtree(vectors)
    command = [sys.executable, "-W", "error", "-c", LOAD, json.dumps(TEXTS), *paths]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == ""
    found, modules = json.loads(done.stdout)
    assert found == expected
    assert not HEAVY & set(modules)


def test_a_model_pickled_after_use_answers_the_same_in_another_process(posts):
    """Its indexes were built under this process's hash seed."""
    model = Classifier(c=1).fit(*posts(45))
    expected = model.predict_proba(TEXTS).tolist()
    code = (
        "import pickle, sys; m, texts = pickle.load(sys.stdin.buffer); print(m.predict_proba(texts).tolist())"
    )
    said = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps((model, TEXTS)))
    assert json.loads(said) == expected


@pytest.mark.parametrize("options", [{}, {"model": "svm", "features": "ngram", "solver": "adagrad"}])
def test_the_same_seed_gives_the_same_bytes(posts, tmp_path, options):
    def saved(seed):
        model = Classifier(**options, c=1, seed=seed, overrides={"solver.max_steps": 3}).fit(*posts(35))
        model.save(tmp_path)
        return (tmp_path / "model.safetensors").read_bytes(), model.predict_proba(TEXTS).tolist()

    first = saved(0)
    assert first == saved(0) and first[1] != saved(1)[1]


def test_a_loaded_model_has_its_parameters_classes_and_notes(tmp_path):
    model = Classifier("svm", "ngram", c=np.float64(2), class_weight={3: 2}).fit(["a", "b"], [3, 10])
    model.save(tmp_path / "new" / "m")
    loaded = Classifier.load(tmp_path / "new" / "m")
    assert loaded.get_params() == model.get_params()
    assert loaded.predict(["a", "b"]).tolist() == [3, 10]
    assert (loaded.c_, loaded.notes_) == (2, model.notes_)


@pytest.fixture
def file(tmp_path):
    Classifier("nb", "unigram").fit(["a", "b"], ["x", "y"]).save(tmp_path / "m")
    return tmp_path / "m"


def test_no_changed_byte_and_no_cut_goes_unnoticed(file):
    whole, expected = file.read_bytes(), Classifier.load(file).predict_proba(["a"]).tolist()
    for place in range(0, len(whole), 7):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            assert Classifier.load(file).predict_proba(["a"]).tolist() == expected  # such as in the padding
        except MoodbagError as error:
            assert str(file) in str(error)
    for length in (0, 7, 100, len(whole) - 1):
        file.write_bytes(whole[:length])
        with pytest.raises(MoodbagError, match="is damaged"):
            Classifier.load(file)


def test_a_newer_file_asks_for_an_upgrade(file):
    with safe_open(file, "numpy") as opened:
        header = json.loads(opened.metadata()["moodbag"])
    save_file({}, file, {"moodbag": json.dumps(header | {"format_version": storage.FORMAT_VERSION + 1})})
    with pytest.raises(MoodbagError, match="Upgrade moodbag"):
        Classifier.load(file)


def test_foreign_files_are_refused(file):
    for write in (
        lambda: save_file({"weight": np.ones(3)}, file),
        lambda: file.write_bytes(pickle.dumps({"a": 1})),
        lambda: file.write_text("text,label\n"),
    ):
        write()
        with pytest.raises(MoodbagError, match="not a moodbag model"):
            Classifier.load(file)
    storage.write(["a list"], file)
    with pytest.raises(MoodbagError, match="does not hold a model"):
        Classifier.load(file)
    with pytest.raises(MoodbagError, match="There is no model at"):
        Classifier.load(file.parent)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    before, model = file.read_bytes(), Classifier("nb", "unigram").fit(["c", "d"], ["x", "y"])
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(MoodbagError, match="No space left"):
        model.save(file)
    assert file.read_bytes() == before and list(file.parent.iterdir()) == [file]


@register("test_holder")
@dataclass
class Holder:
    value: object


def test_a_part_names_no_import_path(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "name_of", lambda _: "collections.OrderedDict")
        storage.write(Holder(1), tmp_path / "m")
    with pytest.raises(MoodbagError, match="not registered"):
        storage.read(tmp_path / "m")


ARRAYS = [
    np.array(2.5),
    np.arange(6).reshape(2, 3).T,
    np.empty((0, 3)),
    np.eye(4, 64)[::-1].T,
    np.ones(2, bool),
]


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("value", [*ARRAYS, ["é"] * 100, {"array": 1, 2: None}])
def test_a_parts_values_come_back(tmp_path, value, packed):
    storage.write(Holder(value), tmp_path / "m", packed)
    found = storage.read(tmp_path / "m").value
    np.testing.assert_equal(found, value)
    assert np.shape(found) == np.shape(value) and np.asarray(found).dtype == np.asarray(value).dtype


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (7, 3), (301, 99)])
def test_zeros_take_little_room_and_come_back_in_their_places(shape, packed):
    random = np.random.default_rng(0)
    matrix = np.asfortranarray(random.normal(size=shape) * (random.random(shape) < 0.1), np.float32)
    data = storage.dumps(matrix, packed)
    np.testing.assert_array_equal(storage.loads(data), matrix, strict=True)
    assert len(data) < 600 + matrix.nbytes / 6


@pytest.mark.parametrize("value", [{"a set"}, np.array(["text"]), np.array([None]), b"bytes", {(1, 2): 3}])
def test_a_value_that_cannot_be_saved_is_named(tmp_path, value):
    with pytest.raises(MoodbagError, match="cannot be saved"):
        storage.write(Holder(value), tmp_path / "m")
    assert not list(tmp_path.iterdir())


def test_a_registered_name_is_not_taken_over():
    with pytest.raises(MoodbagError, match="belongs to"):
        register("words")(type("Words", (), {}))
