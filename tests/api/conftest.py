import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from moodbag import Classifier
from moodbag.features.hub import _downloaded

MOODS = {
    "negative": ["awful", "gloomy", "miserable", "grieving"],
    "neutral": ["tuesday", "scheduled", "report", "listed"],
    "positive": ["happy", "great", "wonderful", "lovely"],
}
FILLERS = ["film", "day", "story", "house", "music", "dinner", "road", "friend", "book", "garden"]


def make_posts(rows=90, moods=tuple(MOODS), noise=0.1, seed=0):
    """Each text has two words of its mood. The share `noise` of them gets a random label."""
    random = np.random.default_rng(seed)
    meant = np.resize(moods, rows)
    texts = [" ".join([*random.choice(MOODS[mood], 2), *random.choice(FILLERS, 4)]) for mood in meant]
    return texts, np.where(random.random(rows) < noise, random.choice(moods, rows), meant).tolist()


@pytest.fixture(scope="session")
def posts():
    return make_posts


@pytest.fixture(scope="session")
def default_model():
    return Classifier().fit(*make_posts())


@pytest.fixture(scope="session")
def every_part(tmp_path_factory, encoder):
    """A folder of small model files, which between them hold every kind of part."""
    folder, (texts, labels) = tmp_path_factory.mktemp("models"), make_posts(60)
    texts = [f"{text} not {FILLERS[row % 7]} :)" for row, text in enumerate(texts)]
    sets = [[label, "odd"][: 1 + row % 2] for row, label in enumerate(labels)]
    (folder / "mine.dic").write_text("%\n1\tglad\n2\tsad\n%\nlov*\t1\nawful\t2\n")
    own = {"features.liwc": folder / "mine.dic"}

    def save(name, answers, *choices, **options):
        model = Classifier(*choices, c=1, **options).fit(texts, answers, queries=["day", None] * 30)
        model.save(folder / f"{name}.model")

    save("best", labels, "best", "best", overrides=own | {"features.vectors": make_vectors(folder)})
    save("topics", sets, "svm", "synset_lexicon_lda", overrides=own | {"features.iterations": 5})
    save("two_stage", labels, "two_stage", "pos", text="tweets", overrides={"text.spelling": True})
    save("offsets", labels, "best", "negate", metric="macro_f1", overrides={"text.stem": True})
    save("continued", labels, "maxent", init=folder / "offsets.model")
    save("contextual", labels, "maxent", "contextual", overrides=own | {"features.encoder": encoder})
    save("keyword", labels, "keyword")
    return folder


@pytest.fixture
def vectors(tmp_path):
    return make_vectors(tmp_path)


def make_vectors(parent):
    """A tiny pretrained model, in which zorp lies with the positive words and blick with the negative."""
    groups = [[*MOODS["negative"], "blick"], MOODS["neutral"], [*MOODS["positive"], "zorp"], ["?", *FILLERS]]
    words = [word for group in groups for word in group]
    table = np.eye(4, 8).repeat(list(map(len, groups)), 0)
    table += np.random.default_rng(0).normal(0, 0.05, table.shape)
    tokenizer = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    (folder := parent / "vectors").mkdir()
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({"embeddings": table.astype(np.float32), "dense": np.eye(8)}, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="session")
def build_encoder():
    build = runpy.run_path(str(Path(__file__).parents[2] / "scripts/tiny_encoder.py"))["build"]
    return partial(build, words=[*FILLERS, *(word for words in MOODS.values() for word in words)])


@pytest.fixture(scope="session")
def encoder(build_encoder, tmp_path_factory):
    return build_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """Stands in for the hub's client: it is offline, and notes what it is asked for."""
    asked = []

    def download(*arguments, **_):
        asked.append(arguments)
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    _downloaded.cache_clear()
    return asked
