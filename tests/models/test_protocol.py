import gc
from weakref import ref

import numpy as np
import pytest

from moodbag import Classifier, fitting, presets
from moodbag.corpus.columns import corpus_from
from moodbag.matrices.matrix import Matrix


def recipe(model, features="ngram", selection="none", **overrides):
    choices = {"task": "auto", "text": "auto", "solver": "exact", "trainer": "cpu"}
    choices |= {"model": model, "features": features, "selection": selection}
    values = {"metric": "accuracy", "calibrate": True, "seed": 0}
    overrides = {key.replace("__", "."): value for key, value in overrides.items()}
    return fitting.Recipe.from_config(presets.compose(choices, values, overrides))


@pytest.mark.parametrize(("features", "selection"), [("rich", "none"), ("bow", "chi2")])
def test_held_out_margins_come_from_a_model_that_never_saw_those_rows(reviews, features, selection):
    texts, y = reviews[0][:200], reviews[1][:200]
    overrides = {} if selection == "none" else {"selection.k": 50}
    train, val = corpus_from(texts[:140], y[:140])[0], corpus_from(texts[140:], y[140:])[0]
    fit = fitting.fit(recipe("nb", features, selection, **overrides), train, val, validate=True)
    alone = Classifier("nb", features, selection=selection, calibrate=False, overrides=overrides)
    held = alone.fit(texts[:140], y[:140]).decision_function(texts[140:])
    np.testing.assert_allclose(np.diff(fit.held_margins)[:, 0], held, atol=1e-4)
    final = alone.fit(texts, y).decision_function(texts)
    np.testing.assert_allclose(np.diff(fit.margins)[:, 0], final, atol=1e-4)


@pytest.mark.parametrize("model", ["nb", "nbsvm", "best"])
def test_random_labels_are_not_predicted_out_of_fold(reviews, model):
    """Not by selected features, log-count ratios or copies of a text, each of which would leak."""
    texts, y = reviews[0][:200] * 2, np.tile(np.random.default_rng(0).integers(2, size=200), 2)
    leaky = recipe(model, "unigram_bigram", "chi2", selection__k=300, model__c=1)
    fit = fitting.fit(leaky, corpus_from(texts, y)[0], validate=True)
    assert sorted(fit.held_rows) == list(range(400))
    assert (fit.held_margins.argmax(1) == y[fit.held_rows]).mean() < 0.62
    assert (fit.margins.argmax(1) == y).mean() > 0.75


def test_a_cache_changes_no_result(reviews):
    cache = fitting.FitCache()
    for rows, features in [(slice(100), "ngram"), (slice(100), "unigram"), (slice(100, 200), "ngram")]:
        corpus = corpus_from(reviews[0][rows], reviews[1][rows])[0]
        shared, alone = (
            fitting.fit(recipe("nb", features), corpus, validate=True, cache=m) for m in (cache, None)
        )
        assert (shared.held_margins == alone.held_margins).all() and (shared.margins == alone.margins).all()


@pytest.mark.parametrize("model", ["svm", "maxent"])
def test_the_chosen_c_is_the_best_tried_and_the_refit_is_a_fresh_fits_equal(reviews, model):
    texts, y = reviews[0][:600], reviews[1][:600]
    fit = fitting.fit(
        recipe(model),
        corpus_from(texts[:400], y[:400])[0],
        corpus_from(texts[400:], y[400:])[0],
        validate=True,
    )
    assert len(fit.path) > 2 and dict(fit.path)[fit.c] == max(dict(fit.path).values())
    fresh = Classifier(model, "ngram", c=fit.c, calibrate=False).fit(texts, y).decision_function(texts)
    np.testing.assert_allclose(np.diff(fit.margins)[:, 0], fresh, atol=0.1)


@pytest.mark.parametrize("solver", ["exact", "adagrad"])
def test_rows_sorted_by_class_train_as_well_as_shuffled_ones(reviews, solver):
    texts, y = np.array(reviews[0]), reviews[1]
    scores = [
        Classifier("svm", "ngram", c=1, solver=solver, calibrate=False)
        .fit(texts[order], y[order])
        .score(texts[1500:], y[1500:])
        for order in (np.argsort(y[:1500]), np.random.default_rng(0).permutation(1500))
    ]
    assert min(scores) > 0.65 and abs(scores[0] - scores[1]) < 0.015


@pytest.mark.parametrize("model", ["nb", "svm", "best"])
def test_a_fit_frees_its_bags_without_the_garbage_collector(reviews, monkeypatch, model):
    made, build = [], Matrix.__init__
    monkeypatch.setattr(
        Matrix, "__init__", lambda self, *given: made.append(ref(self)) or build(self, *given)
    )
    gc.disable()
    try:
        Classifier(model, "ngram", c=1).fit(reviews[0][:100], reviews[1][:100])
        assert made and not any(matrix() for matrix in made)
    finally:
        gc.enable()
