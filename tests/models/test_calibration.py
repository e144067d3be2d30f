import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from moodbag import Classifier
from moodbag.scoring.calibration import Link, blend_weights

DISTORTIONS = {
    "timid": lambda logits: logits / 8,
    "bold": lambda logits: logits * 20,
    "bent": lambda logits: np.sign(logits) * np.abs(logits) ** 2.5,
}


def sample(labels, distort, seed, rows=8000):
    """Margins that distort the true logits' distances from the largest, and labels drawn from those logits."""
    random = np.random.default_rng(seed)
    logits = random.normal(0, 1.5, (rows, labels))
    truth = (logits + random.gumbel(size=logits.shape)).argmax(1)[:, None] == np.arange(labels)
    return distort(logits - logits.max(1, keepdims=True)), truth


def calibration_error(confidence, right):
    bins = np.minimum(confidence * 15, 14).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(bins)


def top_label_error(probabilities, truth):
    return calibration_error(probabilities.max(1), truth[np.arange(len(truth)), probabilities.argmax(1)])


@pytest.mark.parametrize("labels", [2, 5])
@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_one_label_a_row(labels, distortion):
    link = Link(exclusive=True).fit(*sample(labels, DISTORTIONS[distortion], 0))
    margins, truth = sample(labels, DISTORTIONS[distortion], 1, 30_000)
    probabilities = link(margins)
    assert top_label_error(probabilities, truth) < 0.02 < top_label_error(softmax(margins, 1), truth)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert (probabilities.argmax(1) == margins.argmax(1)).all()


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_any_number_of_labels_a_row(distortion):
    random = np.random.default_rng(0)
    logits = random.normal([0, -3], 2, (30_000, 2))
    margins, truth = DISTORTIONS[distortion](logits) + 1, random.random(logits.shape) < expit(logits)
    probabilities = Link(exclusive=False).fit(margins[:8000], truth[:8000])(margins[8000:])
    for m, p, t in zip(margins[8000:].T, probabilities.T, truth[8000:].T, strict=True):
        assert calibration_error(p, t) < 0.02
        assert (np.diff(p[m.argsort()]) >= -1e-12).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exclusive", [True, False])
@pytest.mark.parametrize("held", ["noisy", "all right", "all wrong", "constant", "huge", "tiny"])
def test_probabilities_are_finite_whatever_the_margins(exclusive, held):
    noisy, truth = sample(3, DISTORTIONS["bent"], 0, 600)
    margins = {
        "noisy": noisy,
        "all right": truth - 0.5,
        "all wrong": 0.5 - truth,
        "constant": 0 * noisy,
        "huge": 1e6 * noisy,
        "tiny": 1e-6 * noisy,
    }[held]
    link = Link(exclusive).fit(margins, truth)
    extreme = np.array(
        [[1e30, -1e30, 0], [0, 0, 0], [-1e4, -1e4, 1e4], [40, 0, 1], [1e-30, 0, 0]], np.float32
    )
    probabilities = link(extreme)
    assert ((probabilities >= 0) & (probabilities <= 1)).all()
    if exclusive:
        np.testing.assert_allclose(probabilities.sum(1), 1)
        assert probabilities.argmax(1)[[0, 2, 3]].tolist() == [0, 2, 0]


@pytest.mark.parametrize("scale", [1e-5, 1e5])
def test_the_scale_of_the_margins_does_not_matter(scale):
    margins, truth = sample(3, DISTORTIONS["timid"], 0, 2000)
    expected = Link(True).fit(margins, truth)(margins)
    np.testing.assert_allclose(Link(True).fit(margins * scale, truth)(margins * scale), expected, atol=0.01)


def test_a_few_rows_that_are_all_right_do_not_prove_certainty():
    truth = np.eye(2, dtype=bool)[np.arange(30) % 2]
    assert 0.9 < Link(True).fit(truth - 0.5, truth)(np.array([[0.5, -0.5]]))[0, 0] < 0.99


@pytest.mark.parametrize("rows", [40, 200])
def test_a_bias_that_outweighs_the_words_does_not_flatten_the_probabilities(rows):
    """As from a strongly penalised model: every margin favours the common class, and they still rank well."""

    def skewed(size, seed):
        random = np.random.default_rng(seed)
        rare = np.arange(size) % 5 == 0
        lead = 0.1 * (1.5 * rare + random.normal(size=size)) - 1
        return np.column_stack([-lead, lead]) / 2, np.column_stack([~rare, rare])

    unseen, truth = skewed(5000, 99)
    losses = []
    for seed in range(10):
        margins, held = skewed(rows, seed)
        rare = Link(True).fit(margins, held)(unseen)[:, 1]
        assert (np.diff(rare[unseen[:, 1].argsort()]) > 0).all() and rare.max() < 0.5
        losses.append(log_loss(truth[:, 1], rare))
    shares_alone = log_loss(truth[:, 1], np.full(5000, 0.2))
    assert np.mean(losses) < shares_alone - 0.08


@pytest.mark.parametrize("rows", [40, 200])
def test_margins_that_know_nothing_give_about_the_class_shares(rows):
    random, shares = np.random.default_rng(0), np.array([0.6, 0.3, 0.1])
    truth = np.eye(3, dtype=bool)[np.repeat([0, 1, 2], (shares * rows).astype(int))]
    margins = np.log(shares) + random.normal(0, 0.2, (10, rows, 3))
    distances = [abs(Link(True).fit(held, truth)(margins[0]) - shares).mean() for held in margins[1:]]
    assert np.mean(distances) < 0.05


def test_many_rows_whose_labels_alternate():
    truth = (np.arange(200_000) % 2 == 0)[:, None]
    margins = 2 * truth - 1 + np.random.default_rng(0).normal(size=truth.shape)
    assert Link(False).fit(margins, truth)(np.zeros((1, 1))) == pytest.approx(0.5, abs=0.02)


def test_row_weights_count():
    truth, weights = (np.arange(400) % 2 == 0)[:, None], np.tile([3.0, 1.0], 200)
    link = Link(False).fit(np.zeros((400, 1)), truth, weights)
    assert link(np.zeros((1, 1))) == pytest.approx(0.75, abs=0.01)


def test_a_blend_finds_the_weights_that_made_the_labels():
    random = np.random.default_rng(0)
    members = list(random.normal(size=(3, 20_000, 3)))
    logits = 2 * members[0] + 0.5 * members[1]
    truth = (logits + random.gumbel(size=logits.shape)).argmax(1)[:, None] == np.arange(3)
    assert blend_weights(members, truth, exclusive=True)[0] == pytest.approx([2, 0.5, 0], abs=0.06)


def test_naive_bayes_is_calibrated_on_real_sentences(reviews):
    texts, y = reviews
    plain, calibrated = (
        Classifier("nb", "unigram_bigram", calibrate=calibrate).fit(texts[:1500], y[:1500])
        for calibrate in (False, True)
    )
    truth = np.eye(2, dtype=bool)[y[1500:]]
    assert top_label_error(calibrated.predict_proba(texts[1500:]), truth) < 0.05
    assert top_label_error(plain.predict_proba(texts[1500:]), truth) > 0.1
    assert (plain.predict(texts) == calibrated.predict(texts)).all()


@pytest.mark.parametrize("model", ["best", "svm", "maxent"])
def test_two_dozen_rows_give_sure_answers_only_where_they_support_them(model, reviews):
    """As a run on a file of 30 rows has, once its test rows are taken out."""
    texts, y = reviews[0][:300], np.arange(300) % 4
    marked = [f"{('red', 'green', 'blue', 'grey')[label]} item{row}" for row, label in enumerate(y)]
    assert Classifier(model).fit(marked[:24], y[:24]).predict_proba(marked[24:]).max(1).mean() > 0.9
    noise = np.random.default_rng(0).permutation(y[:24])
    assert Classifier(model).fit(texts[:24], noise).predict_proba(texts[24:]).max(1).mean() < 0.4


def intents(labels, rows, seed):
    """Logits under which a row's few candidates hold about as much as all other labels; and labels drawn from them."""
    random = np.random.default_rng(seed)
    logits = random.normal(size=(rows, labels)).astype(np.float32)
    logits[np.arange(rows)[:, None], random.integers(labels, size=(rows, 3))] += np.log(labels) - 1
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(1)[:, None] == np.arange(labels)


def test_among_a_thousand_labels_a_blend_finds_the_weights_and_the_loss():
    logits, truth = intents(1000, 2000, 0)
    found, loss = blend_weights([logits / 4], truth, exclusive=True)
    assert found == pytest.approx([4], rel=0.03)
    assert loss == pytest.approx(-np.log(softmax(logits, 1)[truth]).mean(), rel=0.01)
    noise = np.random.default_rng(1).normal(size=logits.shape)
    assert blend_weights([logits + noise, -noise], truth, True)[0] == pytest.approx([1, 1], abs=0.06)


def test_among_a_thousand_labels_that_may_all_apply_a_blend_finds_the_weight_and_the_loss():
    logits = intents(1000, 1000, 0)[0] - 7
    truth = np.random.default_rng(1).random(logits.shape) < expit(logits)
    found, loss = blend_weights([logits / 4], truth, exclusive=False)
    assert found == pytest.approx([4], rel=0.03)
    assert loss == pytest.approx(np.logaddexp(0, np.where(truth, -logits, logits)).mean(), rel=0.02)


def test_a_thousand_labels_are_calibrated(monkeypatch):
    (held, held_truth), (logits, truth) = intents(1000, 2000, 0), intents(1000, 2000, 1)
    link = Link(True).fit(held * 20, held_truth)
    probabilities = link(logits * 20)
    assert -np.log(probabilities[truth]).mean() < -np.log(softmax(logits, 1)[truth]).mean() + 0.02
    monkeypatch.setattr("moodbag.scoring.batches.CACHED_CELLS", 7000)
    np.testing.assert_allclose(link(logits[:100] * 20), probabilities[:100])
