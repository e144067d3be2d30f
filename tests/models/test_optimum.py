"""Each model beside scikit-learn's on the same matrix. The bias is a penalised column of ones in both."""

import numpy as np
import pytest
from scipy.sparse import hstack
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from moodbag import Classifier
from moodbag.solvers import settings as solvers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LOSSES = {
    "logistic": lambda agreement: np.logaddexp(0, -agreement),
    "hinge": lambda agreement: np.maximum(0, 1 - agreement),
    "squared_hinge": lambda agreement: np.maximum(0, 1 - agreement) ** 2,
}
COUNTS = {"features.tf": "count"}
ROWS = 240


def ours(loss, c, features="ngram", overrides=None, **options):
    model = "svm" if "hinge" in loss else "sigmoid" if options.get("task") else "maxent"
    overrides = (overrides or {}) | ({"model.squared": True} if loss == "squared_hinge" else {})
    return Classifier(model, features, c=c, calibrate=False, overrides=overrides, **options)


def with_ones(matrix):
    matrix = hstack([matrix, np.ones((matrix.shape[0], 1))], "csr")
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def objectives(loss, c, x, y, w, costs):
    """Ours and scikit-learn's."""
    if loss == "logistic":
        peer = LogisticRegression(C=c, solver="liblinear", fit_intercept=False, tol=1e-7)
    else:
        peer = LinearSVC(C=c, loss=loss, fit_intercept=False, tol=1e-5, max_iter=5000, random_state=0)
    theirs = peer.fit(x, y, sample_weight=costs).coef_[0]
    return [v @ v / 2 + c * costs @ LOSSES[loss]((2 * y - 1) * (x @ v)) for v in (w, theirs)]


@pytest.fixture(params=["as chosen", "as on a GPU"])
def check(matrix_of, request, monkeypatch):
    if request.param != "as chosen":
        monkeypatch.setattr(solvers, "suits", lambda *_: False)

    def check(loss, c, texts, y, weights=None, **options):
        model = ours(loss, c, **options).fit(texts, y, weights)
        costs = compute_sample_weight(options.get("class_weight"), y) * (1 if weights is None else weights)
        w = np.diff(model.predictor_.scorer.weights.astype(float))[:, 0]
        x = with_ones(matrix_of(model, texts))
        np.testing.assert_allclose(model.decision_function(texts), x @ w, atol=1e-3)
        found, best = objectives(loss, c, x, y, w, costs)
        assert found <= best * 1.001
        assert model.notes_ == []

    return check


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("c", [0.01, 1, 100])
@pytest.mark.parametrize("features", ["ngram", "unigram"])
def test_two_classes(check, reviews, loss, c, features):
    check(loss, c, reviews[0][:ROWS], reviews[1][:ROWS], features=features)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 5}])
def test_imbalanced_classes_and_their_weights(check, reviews, loss, class_weight):
    check(loss, 1, reviews[0][:ROWS], (np.arange(ROWS) % 20 == 1).astype(int), class_weight=class_weight)


@pytest.mark.parametrize("loss", LOSSES)
def test_row_weights(check, reviews, loss):
    weights = np.random.default_rng(0).choice([0, 0.1, 1, 20], ROWS)
    check(loss, 1, reviews[0][:ROWS], reviews[1][:ROWS], weights, class_weight={0: 2})


def test_heavy_row_weights(check, reviews):
    weights = np.random.default_rng(0).choice([1, 5000], ROWS)
    check("logistic", 1, reviews[0][:ROWS], reviews[1][:ROWS], weights, features="unigram")


def awkward(kind, texts, y):
    if kind == "long":
        return [" ".join(texts[row : row + 80 : 2]) for row in range(0, 2800, 47)], np.arange(60) % 2
    if kind == "conflicting":
        return texts[:80] * 3, np.concatenate([y[:80], y[:80], 1 - y[:80]])
    if kind == "empty":
        return texts[:120] + [""] * 120, np.concatenate([y[:120], np.arange(120) % 3 == 0])
    return ["spam " * 2000, *texts[1:ROWS]], y[:ROWS]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("c", [0.01, 100])
@pytest.mark.parametrize("kind", ["long", "conflicting", "empty", "one huge count"])
def test_raw_counts_at_awkward_scales(check, reviews, loss, c, kind):
    if kind == "long" and c == 100 and "hinge" in loss:  # the known limit: the fit must own up to it
        model = ours(loss, c, "unigram", COUNTS | {"solver.max_steps": 100}).fit(*awkward(kind, *reviews))
        assert "short of its tolerance" in model.notes_[0]
        return
    check(loss, c, *awkward(kind, *reviews), features="unigram", overrides=COUNTS)


@pytest.mark.parametrize("loss", LOSSES)
def test_presence_is_one_problem_a_label(reviews, matrix_of, loss):
    texts = reviews[0][:ROWS]
    marks = np.column_stack([reviews[1][:ROWS], ["film" in text for text in texts], np.arange(ROWS) < 6])
    model = ours(loss, 3, task="presence", class_weight="balanced").fit(texts, marks)
    x, table = with_ones(matrix_of(model, texts)), model.predictor_.scorer.weights.astype(float)
    pairs = [
        objectives(loss, 3, x, y, w, compute_sample_weight("balanced", y))
        for y, w in zip(marks.T, table.T, strict=True)
    ]
    found, best = np.sum(pairs, 0)
    assert found <= best * 1.001


def three_classes(reviews):
    texts = reviews[0][:ROWS]
    return texts, np.where(["film" in text for text in texts], 2, reviews[1][:ROWS])


@pytest.mark.parametrize("c", [0.01, 1, 100])
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_softmax(reviews, matrix_of, c, class_weight):
    texts, y = three_classes(reviews)
    model = ours("logistic", c, "unigram", COUNTS, class_weight=class_weight).fit(texts, y)
    x, costs = with_ones(matrix_of(model, texts)), compute_sample_weight(class_weight, y)
    peer = LogisticRegression(C=c, fit_intercept=False, solver="newton-cg", tol=1e-8).fit(x, y, costs)
    found, best = (
        (w * w).sum() / 2 - c * costs @ log_softmax(x @ w, 1)[np.arange(ROWS), y]
        for w in (model.predictor_.scorer.weights.astype(float), peer.coef_.T)
    )
    assert found == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("model", ["svm", "maxent"])
@pytest.mark.parametrize("sentences", [1, 12])
def test_eleven_classes_on_nested_features_of_short_and_long_texts(reviews, matrix_of, model, sentences):
    """More outputs than one SIMD vector holds. In a long text, many words share character n-grams."""
    texts = [" ".join(reviews[0][row * sentences : (row + 1) * sentences]) for row in range(110)]
    y = np.arange(110) % 11
    fitted = Classifier(model, "rich", c=1, calibrate=False, overrides={"solver.tolerance": 1e-5})
    x = with_ones(matrix_of(fitted.fit(texts, y), texts))
    peer = LinearSVC(loss="hinge", max_iter=10_000) if model == "svm" else LogisticRegression(tol=1e-8)
    margins = peer.set_params(fit_intercept=False).fit(x, y).decision_function(x)
    np.testing.assert_allclose(fitted.decision_function(texts), margins - margins.mean(1)[:, None], atol=0.02)


def test_the_svm_of_many_classes_is_one_against_all(reviews, matrix_of):
    texts, y = three_classes(reviews)
    model = ours("hinge", 1, overrides={"solver.tolerance": 1e-5}).fit(texts, y)
    x = with_ones(matrix_of(model, texts))
    margins = LinearSVC(loss="hinge", fit_intercept=False, max_iter=10_000).fit(x, y).decision_function(x)
    np.testing.assert_allclose(model.decision_function(texts), margins - margins.mean(1)[:, None], atol=0.01)


@pytest.mark.parametrize("features", ["bow", "unigram_bigram", "rich"])
@pytest.mark.parametrize(("alpha", "weighted"), [(1, False), (0.1, True)])
def test_naive_bayes_has_scikit_learns_log_probabilities(reviews, matrix_of, features, alpha, weighted):
    (texts, y), unseen = three_classes(reviews), [*reviews[0][-20:], ""]
    weights = np.arange(ROWS) % 5 if weighted else None
    overrides = {"model.alpha": alpha, "text.negation_flip": False}  # scikit-learn refuses values below zero
    model = Classifier("nb", features, calibrate=False, overrides=overrides).fit(texts, y, weights)
    peer = MultinomialNB(alpha=alpha).fit(matrix_of(model, texts), y, weights)
    expected = peer.predict_log_proba(matrix_of(model, unseen))
    np.testing.assert_allclose(np.log(model.predict_proba(unseen)), expected, atol=1e-3)


def test_naive_bayes_for_presence_is_each_label_against_the_rest(reviews, matrix_of):
    texts, y = three_classes(reviews)
    model = Classifier("nb", "unigram", task="presence", calibrate=False).fit(texts, y)
    x = matrix_of(model, texts)
    expected = [np.diff(MultinomialNB().fit(x, y == k).predict_joint_log_proba(x)) for k in range(3)]
    np.testing.assert_allclose(model.decision_function(texts), np.hstack(expected), atol=1e-3)


def test_nbsvm_is_wang_and_mannings(reviews, matrix_of):
    texts, y = reviews[0][:ROWS], reviews[1][:ROWS]
    exact = {"solver.tolerance": 1e-6}
    model = Classifier("nbsvm", "unigram", c=1, calibrate=False, overrides=exact).fit(texts, y)
    x = matrix_of(model, texts)
    p, q = 1 + x[y == 1].sum(0), 1 + x[y == 0].sum(0)
    scaled = x.toarray() * np.log(p / p.sum() / (q / q.sum()))
    peer = LinearSVC(tol=1e-8).fit(scaled, y)
    w, bias = peer.coef_[0], peer.intercept_[0]
    expected = scaled @ (0.75 * np.abs(w).mean() + 0.25 * w) + 0.25 * bias
    np.testing.assert_allclose(model.decision_function(texts), expected, atol=2e-3)


def test_sigma_stands_for_the_root_of_c(reviews):
    texts, y = reviews[0][:60], reviews[1][:60]
    by_sigma = ours("logistic", "auto", overrides={"model.sigma": 3}).fit(texts, y)
    assert (by_sigma.predict_proba(texts) == ours("logistic", 9).fit(texts, y).predict_proba(texts)).all()


@pytest.mark.parametrize("loss", LOSSES)
def test_adagrad_comes_near_the_same_optimum(reviews, matrix_of, loss):
    texts, y = reviews[0][:ROWS], reviews[1][:ROWS]
    model = ours(loss, 1, solver="adagrad").fit(texts, y)
    w = np.diff(model.predictor_.scorer.weights.astype(float))[:, 0]
    found, best = objectives(loss, 1, with_ones(matrix_of(model, texts)), y, w, np.ones(ROWS))
    assert found <= best * 1.05


def test_a_solver_that_is_cut_short_says_so(reviews):
    model = ours("hinge", 100, overrides={"solver.max_steps": 1}).fit(reviews[0][:60], reviews[1][:60])
    assert "short of its tolerance" in model.notes_[0]
