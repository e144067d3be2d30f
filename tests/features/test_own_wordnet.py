"""features.wordnet=PATH, on a tiny WordNet that is written here in the wndb format."""

import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import nltk
import pytest

from moodbag import Classifier, MoodbagError
from moodbag.features.resources import wordnet, wordnet_forms
from moodbag.features.resources.wordnet import WordNet

# The part of speech, and each lemma with its count.
SYNSETS = [
    ("n", {"bank": 2}),
    ("n", {"shore": 4, "bank": 9}),
    ("n", {"mouse": 3}),
    ("n", {"love": 1}),
    ("n", {"cosine": 0, "cos": 0}),
    ("n", {"NASA": 0}),
    ("v", {"adore": 2, "love": 8}),
    ("v", {"hurl": 1, "yeet": 0}),
    ("a", {"good": 20, "gr8": 0, "zonky": 0}),
    ("a", {"bad": 12, "meh": 0, "blurgy": 0}),
    ("r", {"hooray": 0, "yay": 7}),
]
NAMES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}


def write_wordnet(folder, synsets=SYNSETS):
    folder.mkdir(exist_ok=True)
    (folder / "lexnames").write_text("00 all 0\n")
    counts, senses = [], []
    for number, (pos, name) in enumerate(NAMES.items(), 1):
        data, offsets = "  1 WordNet 9.0 Copyright nobody\n", defaultdict(list)
        for lemmas in (lemmas for kind, lemmas in synsets if kind == pos):
            listed = " ".join(f"{lemma} {len(offsets[lemma.lower()])}" for lemma in lemmas)
            for lemma, count in lemmas.items():
                key = f"{lemma.lower()}%{number}:00:{len(offsets[lemma.lower()]):02}::"
                offsets[lemma.lower()].append(f"{len(data):08}")
                counts.append(f"{key} 1 {count}\n")
                senses.append(f"{key} {len(data):08} 1 {count}\n")
            data += f"{len(data):08} 00 {pos} {len(lemmas):02x} {listed} 000 | a gloss\n"
        index = [f"{word} {pos} {len(at)} 0 {len(at)} 0 {' '.join(at)}\n" for word, at in offsets.items()]
        (folder / f"data.{name}").write_bytes(data.encode())
        (folder / f"index.{name}").write_text("".join(sorted(index)))
        (folder / f"{name}.exc").write_text("mice mouse\n" if pos == "n" else "")
    (folder / "cntlist.rev").write_text("".join(sorted(counts)))
    (folder / "index.sense").write_text("".join(sorted(senses)))
    return folder


def synsets_of(path, words):
    return [" ".join(names) for names in WordNet(str(path)).fit().lookup(words.split())]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MOODBAG_CACHE", str(tmp_path / "cache"))
    return write_wordnet(tmp_path / "wordnet")


@pytest.fixture
def builds(monkeypatch):
    """The paths that NLTK is asked to read. Reading is made slow enough for parallel jobs to overlap."""
    paths, read = [], wordnet_forms.read_forms
    monkeypatch.setattr(
        wordnet_forms, "read_forms", lambda path: paths.append(path) or time.sleep(0.05) or read(path)
    )
    return paths


@pytest.mark.filterwarnings("ignore:The multilingual")
def test_each_form_gets_the_sense_that_nltk_counts_most(folder, tmp_path, monkeypatch):
    home = tmp_path / "nltk_data"
    shutil.copytree(folder, home / "corpora/wordnet")
    for path in [home, *home.rglob("*")]:
        path.chmod(0o700)  # NLTK refuses what others may write to
    monkeypatch.setattr(nltk.data, "path", [str(home)])
    reader = nltk.corpus.reader.WordNetCorpusReader(str(home / "corpora/wordnet"), None)

    def most_frequent(form):
        lemmas = [lemma for pos in NAMES for lemma in reader.lemmas(reader.morphy(form, pos) or "?", pos)]
        return max(lemmas, key=lambda lemma: lemma.count()).synset().name()

    forms = "bank banks shores mice love loved adoring yeet yeeted gr8 meh yay cosine"
    assert synsets_of(folder, forms) == [most_frequent(form) for form in forms.split()]
    assert synsets_of(folder, "bank love yeeted meh") == ["shore.n.01", "adore.v.01", "hurl.v.01", "bad.a.01"]


def test_doubtful_and_unlisted_words_get_none(folder):
    assert synsets_of(folder, "cos nasa film") == ["", "", ""]


@pytest.mark.parametrize("inside", ["", "release/dict/"])
def test_a_zip_file_gives_what_its_folder_gives(folder, tmp_path, inside):
    with zipfile.ZipFile(tmp_path / "mine.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.iterdir():
            archive.write(file, inside + file.name)
    assert synsets_of(tmp_path / "mine.zip", "banks mice gr8") == ["shore.n.01", "mouse.n.01", "good.a.01"]


def test_counts_are_optional(folder):
    (folder / "cntlist.rev").unlink()
    assert synsets_of(folder, "bank") == ["shore.n.01"]  # by index.sense
    (folder / "index.sense").unlink()
    assert synsets_of(folder, "bank") == ["bank.n.01"]  # the first sense


def test_the_table_is_cached_by_content_and_by_code(folder, tmp_path, builds, monkeypatch):
    with ThreadPoolExecutor(4) as jobs:
        assert list(jobs.map(synsets_of, [folder] * 4, ["gr8"] * 4)) == [["good.a.01"]] * 4
    assert synsets_of(shutil.copytree(folder, tmp_path / "copy"), "gr8") == ["good.a.01"]
    assert len(builds) == 1
    write_wordnet(folder, [("a", {"fine": 1, "gr8": 0})])
    assert synsets_of(folder, "gr8") == ["fine.a.01"]
    monkeypatch.setattr(wordnet, "_builder", lambda: "other code")
    synsets_of(folder, "gr8")
    assert len(builds) == 3


def test_a_damaged_or_unwritable_cache_costs_only_time(folder, tmp_path, monkeypatch):
    synsets_of(folder, "gr8")
    (entry,) = (tmp_path / "cache").rglob("*.safetensors")
    entry.write_bytes(entry.read_bytes()[:-9])
    wordnet._cached.cache_clear()
    assert synsets_of(folder, "gr8") == ["good.a.01"]
    monkeypatch.setenv("MOODBAG_CACHE", str(folder / "lexnames"))
    assert synsets_of(folder, "gr8") == ["good.a.01"]


def test_a_saved_model_knows_the_added_slang_without_wordnet_or_nltk(folder, tmp_path):
    """Spelling correction would turn zonky into wonky, and blurgy into blurry."""
    model = Classifier("nb", "synset_lexicon", overrides={"features.wordnet": folder})
    model.fit(["good shore", "bad shore"] * 3, ["up", "down"] * 3).save(tmp_path / "model.safetensors")
    shutil.rmtree(folder)
    shutil.rmtree(tmp_path / "cache")
    program = """
import sys, moodbag
print(*moodbag.Classifier.load("model.safetensors").predict(["gr8", "meh", "zonky", "blurgy"]), "nltk" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["up", "down", "up", "down", "False"]


def shift_offsets(folder):
    (folder / "data.noun").write_bytes(b"  0 a new line\n" + (folder / "data.noun").read_bytes())


@pytest.mark.parametrize(
    ("damage", "path", "message"),
    [
        (None, "nowhere", "nowhere cannot be read (No such file"),
        (None, ".", f"{os.sep}wordnet."),
        (None, "wordnet/data.noun", "cannot be read as a zip file"),
        (lambda folder: zipfile.ZipFile(folder / "a.zip", "w").close(), "wordnet/a.zip", "holds no WordNet"),
        (lambda folder: (folder / "lexnames").unlink(), "wordnet", "lacks lexnames"),
        (lambda folder: (folder / "index.verb").write_text("love v x\n"), "wordnet", "index.verb, line 1"),
        (lambda folder: (folder / "index.verb").write_text("love\n"), "wordnet", "NLTK cannot read"),
        (lambda folder: write_wordnet(folder, [("n", {"кот": 1})]), "wordnet", "has no English words"),
        (shift_offsets, "wordnet", "No WordNet synset found"),
    ],
)
def test_a_bad_wordnet_is_refused_with_the_cause(folder, tmp_path, damage, path, message):
    if damage:
        damage(folder)
    with pytest.raises(MoodbagError, match=re.escape(message)):
        WordNet(str(tmp_path / path)).fit()


def test_a_number_is_not_a_path():
    with pytest.raises(MoodbagError, match=re.escape("must be a path, such as ./3.1")):
        WordNet(3.1)
