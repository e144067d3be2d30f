"""Model files whose checksum is right, but whose arrays and lists do not fit together."""

import json
from dataclasses import fields, is_dataclass

import numpy as np
import pytest

from moodbag import Classifier, MoodbagError, storage

MODELS = ["best", "topics", "two_stage", "offsets", "continued", "keyword"]
TEXTS = ["not a lovly day :)", "zorp awful film, grieving unheardof", ""]
# Lists that nothing refers to by position, and settings that no other part depends on.
ANY_LENGTH = {"protected_", "dictionary_", "stop_words_", "notes", *(f"lists_.{n}" for n in range(4))}
ANY_LENGTH |= {"positive_", "negative_", "ends_", "negators_"}
ANY_VALUE = {
    "documents_",
    "transitions_",
    "weights_",
}  # counts; and the tagger's weights, which end `weights_`


def places(holder, path=""):
    """Each value in a model: its path, itself, and a function that replaces it."""
    if is_dataclass(holder):
        held, put = (
            {field.name: getattr(holder, field.name) for field in fields(holder)},
            vars(holder).__setitem__,
        )
    elif isinstance(holder, dict):
        held, put = holder, holder.__setitem__
    elif isinstance(holder, list) and holder and not isinstance(holder[0], str | int):
        held, put = dict(enumerate(holder)), holder.__setitem__
    else:
        return
    for key, value in list(held.items()):
        yield f"{path}.{key}", value, lambda new, key=key: put(key, new)
        if key != "params":
            yield from places(value, f"{path}.{key}")


def with_last(array, value):
    changed = array.copy()
    changed.flat[-1] = value
    return changed


def misfits(path, value):
    """Values that cannot stand in this one's place."""
    if isinstance(value, np.ndarray) and value.size:
        yield from (value[:-1], np.concatenate([value, value[-1:]]), value[None], value.astype(bool))
        if value.ndim > 1:
            yield value[..., :-1] if not path.endswith("weights_") else value[0]
        if value.dtype.kind == "f":
            yield from (with_last(value, np.nan), with_last(value, -np.inf))
        elif not path.endswith(tuple(ANY_VALUE)):
            yield with_last(value, np.iinfo(value.dtype).max)
            yield with_last(value, -1 if value.dtype.kind == "i" else 0)
    elif isinstance(value, list) and value and not path.endswith(tuple(ANY_LENGTH)):
        # A list that is only looked into may be longer than its ids need.
        yield from [value[:-1]] if path.endswith((".entries", ".keys_")) else [value[:-1], value + value[-1:]]


def load(predictor):
    return Classifier.from_predictor(storage.loads(storage.dumps(predictor)))


@pytest.fixture
def stored(every_part, request):
    """Without the bulk of the resources, which would only make each of many loads slow."""
    predictor = Classifier.load(every_part / f"{request.param}.model").predictor_
    for path, part, _ in list(places(predictor)):
        kind = type(part).__name__
        if kind == "WordTable":
            rows, part.rows = np.unique(part.rows[:50], return_inverse=True)
            part.words, part.entries = part.words[:50], [part.entries[row] for row in rows]
            part.rows = part.rows.astype(np.int32)
        elif kind == "Speller":
            part.dictionary_, part.protected_ = part.dictionary_[:50], part.protected_[:50]
        elif kind == "Flipper":
            part.positive_, part.negative_ = part.positive_[:50], part.negative_[:50]
        elif kind == "Tagger":
            part.keys_, part.weights_ = part.keys_[:50], part.weights_[:, part.weights_[1] < 50]
        elif path.endswith(".lists_"):
            part[:] = [words[:50] for words in part]
    assert load(predictor).predict_proba(TEXTS).shape[0] == 3
    return predictor


@pytest.mark.parametrize("stored", MODELS, indirect=True)
def test_every_array_and_list_of_the_wrong_length_or_range_is_refused(stored):
    accepted, tried = [], 0
    for path, value, put in list(places(stored)):
        for number, wrong in enumerate(misfits(path, value)):
            put(wrong)
            tried += 1
            try:
                load(stored)
                accepted.append((path, number))
            except MoodbagError as error:
                assert "is damaged" in str(error)
        put(value)
    assert tried > 15 and not accepted


@pytest.mark.parametrize("stored", MODELS, indirect=True)
def test_any_other_value_is_refused_or_gives_a_working_model(stored):
    random = np.random.default_rng(0)
    strangers = [None, -1, 0, 7, 2.5, float("nan"), "(", [], ["a"], [1], {}, np.zeros(3), np.array(1)]
    for path, value, put in list(places(stored)):
        for index in random.choice(len(strangers), 2, replace=False):
            put(strangers[index])
            try:
                model = load(stored)
            except MoodbagError:
                continue
            assert np.isfinite(model.predict_proba(TEXTS, ["day"] * 3)).all(), path
            assert len(model.predict(TEXTS)) == 3 and model.explain(TEXTS[0], "day").words, path
        put(value)


@pytest.mark.parametrize("stored", ["two_stage"], indirect=True)
def test_labels_cannot_change_places(stored):
    api = stored.inputs["api"]
    for swapped in (stored.labels, api["classes"], api["columns"]):
        swapped.reverse()
        with pytest.raises(MoodbagError, match=r"damaged.*Predictor\.inputs\.api\.classes"):
            load(stored)
        swapped.reverse()
    for wrong in (-1, 3):
        stored.scorer.neutral = wrong
        with pytest.raises(MoodbagError, match=r"Cascade\.neutral"):
            load(stored)


@pytest.mark.parametrize("stored", ["best"], indirect=True)
def test_nothing_may_shift_the_words_or_turn_the_probabilities_round(stored):
    names = stored.scorer.featurizer.blocks["words"].names_
    for wrong in (names[1], "two\nlines"):
        names[0] = wrong
        with pytest.raises(MoodbagError, match=r"Words\.names_"):
            load(stored)
    names[0] = "sound again"
    stored.link.curves[0].slopes *= -1
    with pytest.raises(MoodbagError, match=r"Curve\.slopes"):
        load(stored)


@pytest.mark.parametrize(
    "model",
    [
        {"part": "predictor", "state": {}},
        {"part": "predictor", "state": 1},
        {"part": ["predictor"]},
        {"array": "absent"},
        {"items": [[1]]},
        {"items": [[[], 1]]},
        json.loads("[" * 600 + "]" * 600),
    ],
    ids=range(7),
)
def test_a_malformed_description_is_refused(model, monkeypatch):
    monkeypatch.setattr(storage, "_dump", lambda *_: model)
    with pytest.raises(MoodbagError, match="is damaged"):
        storage.loads(storage.dumps(None))
