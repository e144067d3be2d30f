import re

import numpy as np
import polars as pl
import pytest

from moodbag import Classifier, storage
from moodbag.corpus.duplicates import duplicate_keys
from moodbag.errors import MoodbagError
from moodbag.paths import READY_MADE, shipped
from moodbag.runs.lineage import Lineage
from moodbag.scoring.predictor import model_file

NEGATIVE = [
    "It broke after a day, what a waste",
    "Rude staff and cold food",
    "This is not good",
    "So slow :(",
]
NEUTRAL = [
    "The meeting is at ten in the hall",
    "The report has twelve pages",
    "It goes on the left",
    "Which one?",
]
POSITIVE = ["I love it", "Friendly staff and delicious food", "Not bad at all", "😍"]
NAMES = "john mary mohammed obama trump clinton nokia google london muslim jewish christian he she woman"


def reviews(side, count):
    return (shipped("polarity") / f"{side}.txt").read_text("utf-8").splitlines()[:count]


@pytest.fixture(scope="module")
def model():
    return Classifier.load("sentiment")


def test_it_answers_plain_cases(model):
    answers = model.predict(NEGATIVE + NEUTRAL + POSITIVE)
    assert answers.tolist() == np.repeat(["negative", "neutral", "positive"], 4).tolist()


def test_it_ranks_reviews_that_it_has_not_learned(model):
    texts = reviews("negative", 1000) + reviews("positive", 1000)
    negative, _, positive = model.predict_proba(texts).T
    assert np.mean((positive > negative) == np.repeat([False, True], 1000)) > 0.67


@pytest.mark.parametrize("name", READY_MADE)
def test_it_is_small_and_knows_no_rare_word_name_or_handle(name):
    assert sum(file.stat().st_size for file in shipped(name).iterdir()) <= 5_000_000
    featurizer = storage.read(model_file(shipped(name))).scorer.featurizer
    features = featurizer.names()[: len(featurizer.documents_)]
    words = {re.sub("^NOT_|^NEGATED_|'s$", "", word) for feature in features for word in feature.split()}
    assert len(words) > 5000 and featurizer.documents_.min() >= 5
    assert not words & set(NAMES.split()) and not [
        word for word in words if re.match(r"[@#]\w|.*\d{3}", word)
    ]


def test_who_is_spoken_of_does_not_move_the_score(model):
    found = model.predict_proba([f"I met {name} at the station" for name in NAMES.title().split()])
    assert np.ptp(found, axis=0).max() < 1e-6


def test_an_existing_path_wins_and_saving_never_touches_the_shipped_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = model_file(shipped("sentiment")).read_bytes()
    with pytest.raises(MoodbagError, match="There is no model"):
        Classifier.load("./sentiment")
    Classifier("nb", "unigram").fit(["up", "down"], ["a", "b"]).save("sentiment")
    assert Classifier.load("sentiment").classes_.tolist() == ["a", "b"]
    assert model_file(shipped("sentiment")).read_bytes() == before
    (tmp_path / "sentiment-contextual").mkdir()
    with pytest.raises(MoodbagError, match="hides the ready-made model"):
        Classifier.load("sentiment-contextual")


@pytest.mark.parametrize(
    "labels",
    [
        ("negative", "neutral", "positive"),
        ("Negative", None, "Positive"),
        (None, "neutral", "positive"),
        ("bad", None, "good"),
        ("neg", "meh", "pos"),
        ("schlecht", "egal", "gut"),
        ("complaint", None, "a compliment"),
        (0, None, 1),
        (1, None, 0),
        (0, 2, 1),
        (-1, 0, 1),
    ],
)
def test_init_follows_the_labels_whatever_their_names(labels):
    """With so small a c, the answers are the ready-made model's."""
    groups = [
        (texts, label)
        for texts, label in zip((NEGATIVE, NEUTRAL, POSITIVE), labels, strict=True)
        if label is not None
    ]
    model = Classifier("maxent", c=1e-6, calibrate=False, init="sentiment")
    model.fit(
        [text for texts, _ in groups for text in texts[:2]], [label for _, label in groups for _ in "ab"]
    )
    assert model.predict([texts[2] for texts, _ in groups]).tolist() == [label for _, label in groups]


def test_init_keeps_the_order_of_stars_though_a_rare_rating_has_an_odd_text():
    texts, stars = [*NEGATIVE, "It is ok", *NEUTRAL, "Fine", *POSITIVE], [*[1] * 4, 2, *[3] * 4, 4, *[5] * 4]
    notes = Classifier("maxent", c=1, calibrate=False, init="sentiment").fit(texts, stars).notes_
    assert any(note.endswith("order: 1, 2, 3, 4, 5.") for note in notes)


def test_init_beats_starting_from_nothing_on_few_labels():
    texts, labels = (
        np.array(reviews("negative", 525) + reviews("positive", 525)),
        np.repeat(["no", "yes"], 525),
    )
    few = np.arange(len(texts)) % 21 == 0
    alone, started = (
        Classifier(init=init).fit(texts[few], labels[few]).score(texts[~few], labels[~few])
        for init in (None, "sentiment")
    )
    assert started > alone + 0.03


def test_its_texts_are_known_to_later_runs_and_hold_no_embedded_review():

    embedded = duplicate_keys(pl.Series(reviews("negative", None) + reviews("positive", None)))
    for name in READY_MADE:
        lineage = Lineage.of(name)
        assert lineage.complete and len(lineage.keys) > 10_000 and not np.isin(embedded, lineage.keys).any()
