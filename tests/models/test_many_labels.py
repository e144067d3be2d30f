"""Many labels: the default changes its members, and a one-versus-all table is solved in slices."""

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from moodbag import Classifier, MoodbagError
from moodbag.corpus.columns import corpus_from
from moodbag.corpus.splits import held_out_splits
from moodbag.fitting import slicing


def intents(classes, rows, seed=0):
    """Each text has two of its class's three key words, among noise."""
    random = np.random.default_rng(seed)
    labels = random.permutation(rows) % classes
    texts = [
        " ".join([*(f"key{2 * label + k}" for k in random.permutation(3)[:2]), *(f"w{w}" for w in noise)])
        for label, noise in zip(labels, random.integers(60, size=(rows, 5)), strict=True)
    ]
    return texts, [f"c{label:03}" for label in labels]


@pytest.fixture
def sliced(monkeypatch):
    """From then on, tables are solved eight labels at a time. Gives a list of the slices solved."""

    def start():
        solved, part = [], slicing._part
        monkeypatch.setattr(slicing, "SLICE_WEIGHTS", 1)
        monkeypatch.setattr(slicing, "FEWEST_LABELS", 8)
        monkeypatch.setattr(slicing, "_part", lambda *given: solved.append(given[1]) or part(*given))
        return solved

    return start


@pytest.mark.parametrize(
    ("model", "sets", "options"),
    [
        ("svm", False, {}),
        ("svm", False, {"class_weight": {"c019": 5}}),
        ("nbsvm", False, {"class_weight": "balanced"}),
        ("sigmoid", True, {"class_weight": {"c000": 3, "c019": 5}}),
        ("svm", False, {"init": True}),
    ],
)
def test_slices_give_the_margins_of_the_whole_table(model, sets, options, sliced, tmp_path):
    texts, y = intents(20, 400)
    if sets:
        y = [[label, other] for label, other in zip(y, y[::-1], strict=True)]
    if options.get("init"):
        Classifier("svm", "ngram", c=1).fit(*intents(20, 100, seed=1)).save(tmp_path / "base")
        options = {"init": tmp_path / "base"}

    def margins():
        exact = {"solver.tolerance": 1e-6}
        fitted = Classifier(model, "ngram", c=0.3, calibrate=False, overrides=exact, **options).fit(texts, y)
        found = fitted.decision_function(texts)
        return found if sets else found - found.mean(1, keepdims=True)

    whole, solved = margins(), sliced()
    assert margins() == pytest.approx(whole, abs=0.01)
    assert solved == [slice(0, 8), slice(8, 16), slice(16, 24)]


def test_a_sliced_default_is_tuned_calibrated_and_explained(sliced, tmp_path):
    (texts, y), (test, truth), solved = intents(60, 600), intents(60, 600, seed=1), sliced()
    model = Classifier().fit(texts, y)
    assert solved and any(" x svm (c=" in note for note in model.notes_)
    words = TfidfVectorizer()
    peer = LinearSVC().fit(words.fit_transform(texts), y).score(words.transform(test), truth)
    accuracy = model.score(test, truth)
    assert accuracy >= peer - 0.03
    assert model.predict_proba(test).max(1).mean() == pytest.approx(accuracy, abs=0.08)
    model.save(tmp_path / "model")
    explained = Classifier.load(tmp_path / "model").explain("w1 key14 key15 w2")
    assert explained.label == "c007" and max(explained.words, key=lambda word: word.share).text[:3] == "key"


def test_up_to_fifty_labels_and_votes_keep_the_logistic_model():
    texts, y = intents(50, 200)
    votes = 3 * (np.arange(200)[:, None] % 60 == np.arange(60)) + 1
    for labels in (y, votes):
        said = " ".join(Classifier(features="ngram", c=1).fit(texts, labels).notes_)
        assert "The blend is" in said and "svm" not in said


def test_a_softmax_that_is_too_large_to_solve_whole_is_refused(monkeypatch):
    monkeypatch.setattr(slicing, "MAX_COUPLED_WEIGHTS", 1000)
    with pytest.raises(MoodbagError, match=r"for 20 labels are more than 1,000 weights.*use model=svm"):
        Classifier("maxent", "ngram").fit(*intents(20, 100))
    assert Classifier("svm", "ngram", c=1).fit(*intents(20, 100)).score(*intents(20, 100)) == 1


@pytest.mark.parametrize(("classes", "splits"), [(50, 5), (51, 1)])
def test_among_many_labels_a_rare_one_does_not_call_for_folds(classes, splits):
    texts = [f"text {''.join(chr(97 + int(digit)) + 'x' for digit in str(row))}" for row in range(6000)]
    labels = [0, 0, *(1 + np.arange(5998) % (classes - 1))]
    assert len(held_out_splits(corpus_from(texts, labels)[0], 0)) == splits
