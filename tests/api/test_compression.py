import numpy as np
import polars as pl
import pytest

from moodbag import Classifier, MoodbagError, storage
from moodbag.paths import shipped
from moodbag.scoring import compression

TEXTS = ["not a lovly automobile :)", "a gloomy, awful day", "zorp", ""]


@pytest.fixture(scope="module")
def reviews():
    """Texts and labels to train on, then others to test on."""
    sides = {side: shipped("polarity") / f"{side}.txt" for side in ("negative", "positive")}
    rows = [(text, side) for side, file in sides.items() for text in file.read_text("utf-8").split("\n")[:-1]]
    return [list(column) for part in (rows[::2], rows[1::4]) for column in zip(*part, strict=True)]


@pytest.fixture(scope="module")
def files(reviews, tmp_path_factory):
    whole, small = (tmp_path_factory.mktemp("models") / name for name in ("whole", "small"))
    model = Classifier(c=0.3).fit(*reviews[:2])
    model.save(whole)
    model.compress().save(small)
    return whole, small


def test_a_compressed_model_is_far_smaller_and_answers_nearly_the_same(files, reviews):
    whole, small = map(Classifier.load, files)
    texts, labels = reviews[2:]
    assert files[1].stat().st_size < files[0].stat().st_size / 6
    assert len(small.predictor_.scorer.weights) < 0.9 * len(whole.predictor_.scorer.weights)
    assert small.score(texts, labels) > whole.score(texts, labels) - 0.01
    before, after = whole.decision_function(texts), small.decision_function(texts)
    assert np.corrcoef(before, after)[0, 1] > 0.99
    assert np.polyfit(before, after, 1)[0] == pytest.approx(1, abs=0.05)  # so the calibration still holds


def test_the_file_holds_the_compressed_model_exactly_and_stays_small(files, tmp_path):
    whole, small = map(Classifier.load, files)
    predictor, before = whole.predictor_, storage.dumps(whole.predictor_)
    assert whole.compress().predict_proba(TEXTS).tolist() == small.predict_proba(TEXTS).tolist()
    assert storage.dumps(predictor) == before
    small.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == files[1].read_bytes()


def test_a_larger_tolerance_keeps_fewer_features(files):
    rows = [len(Classifier.load(files[0]).compress(t).predictor_.scorer.weights) for t in (0.001, 0.01, 0.1)]
    assert rows[0] > rows[1] > rows[2]


def test_a_compressed_model_explains_and_is_continued_from(files, reviews):
    small = Classifier.load(files[1])
    why = small.explain(TEXTS[1], label="positive")
    assert why.score == pytest.approx(small.decision_function(TEXTS[1:2])[0], abs=1e-5)
    texts, labels = reviews[2:]
    continued = Classifier("maxent", c=0.1, init=files[1]).fit(texts[::50], labels[::50])
    assert continued.score(texts, labels) > 0.7


def test_what_was_learned_before_init_is_not_taken_for_useless(files, reviews):
    texts, labels = reviews[2:]
    model = Classifier("maxent", c=0.1, init=files[0]).fit(texts[::200], labels[::200])
    before = model.decision_function(texts)
    assert np.corrcoef(before, model.compress().decision_function(texts))[0, 1] > 0.99


@pytest.mark.parametrize(("model", "most_kept"), [("svm", 0.5), ("nb", 1)])
def test_negligible_weights_of_many_labels_hardly_move_a_margin(reviews, monkeypatch, model, most_kept):
    labels = [f"label{row % 60}" for row in range(600)]
    texts = [f"{text} key{label}" for text, label in zip(reviews[0], labels, strict=False)]

    def fitted():
        return Classifier(model, c=1, calibrate=False).fit(texts, labels).predictor_.scorer

    with monkeypatch.context() as patch:
        patch.setattr(compression, "NEGLIGIBLE", 0)
        whole = fitted()
    thin = fitted()
    unseen = pl.Series(reviews[2][:200])
    before, after = (m - m.mean(1, keepdims=True) for m in (whole.margins(unseen), thin.margins(unseen)))
    assert (after - before).std() < 0.1 * before.std()
    assert np.count_nonzero(thin.weights) <= most_kept * np.count_nonzero(whole.weights)
    assert ((thin.weights == whole.weights) | (thin.weights == 0)).all()


def test_a_damaged_compressed_file_is_refused(files):
    data = files[1].read_bytes()
    for place in np.random.default_rng(0).integers(len(data), size=20).tolist():
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :]):
            with pytest.raises(MoodbagError, match="is damaged"):
                storage.loads(damaged)


def test_every_kind_of_model_can_be_compressed(every_part, tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "FEW_FEATURES", 6)
    for file in every_part.glob("*.model"):
        model = Classifier.load(file)
        expected = model.decision_function(TEXTS)
        model.compress(1e-4).save(tmp_path / file.name)
        found = Classifier.load(tmp_path / file.name).decision_function(TEXTS)
        assert found == pytest.approx(expected, abs=float(np.abs(expected).max()) / 10), file.name


@pytest.mark.parametrize("model", ["majority", "nb"])
def test_a_model_with_few_features_is_left_as_it_is(posts, model):
    fitted = Classifier(model, "unigram").fit(*posts())
    expected = fitted.predict_proba(TEXTS).tolist()
    assert fitted.compress(0.5).predict_proba(TEXTS).tolist() == expected


@pytest.mark.parametrize("tolerance", [0, 1, -0.1, "small", None, float("nan")])
def test_a_tolerance_is_a_share(files, tolerance):
    with pytest.raises(MoodbagError, match="between 0 and 1"):
        Classifier.load(files[1]).compress(tolerance)
