"""What scikit-learn's tools and their users expect of a classifier."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import accuracy_score, get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, TunedThresholdClassifierCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from moodbag import Classifier, MoodbagError

TEXTS = ["sun", "rain", "sun rain", "fog"]


def quick(model="nb", **options):
    return Classifier(model, "unigram", calibrate=False, **options)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(
    "check",
    [  # those that feed no matrix of numbers
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_estimators_unfitted",
        "check_requires_y_none",
    ],
)
def test_scikit_learns_own_checks(check):
    getattr(estimator_checks, check)("Classifier", Classifier())


@pytest.mark.parametrize(("x", "y"), [("X", "y"), ("texts", "labels")])
def test_texts_and_labels_go_by_either_name(x, y):
    model = quick().fit(**{x: TEXTS, y: [1, 2, 3, 4]})
    for method in (model.predict, model.predict_proba, model.decision_function):
        assert (method(**{x: TEXTS}) == method(TEXTS)).all()
    assert model.score(TEXTS, **{y: [1, 2, 3, 1]}) == 0.75
    with pytest.raises(TypeError):
        model.predict(X=TEXTS, texts=TEXTS)


def test_the_error_of_an_unfitted_model_is_ours_and_theirs_in_any_process():
    with pytest.raises(NotFittedError) as caught:
        quick().predict_proba(TEXTS)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, NotFittedError) and isinstance(copy, MoodbagError) and "not fitted" in str(copy)


def test_with_routing_a_pipeline_scores_and_passes_on_what_was_requested(routing):
    labels, weights = [1, 2, 3, 1], [1, 1, 1, 5]
    pipeline = make_pipeline(quick()).fit(TEXTS, [1, 2, 3, 4])
    assert pipeline.score(TEXTS, labels) == 0.75
    with pytest.raises(UnsetMetadataPassedError, match="set_score_request"):
        pipeline.score(TEXTS, labels, sample_weight=weights)
    pipeline[0].set_score_request(sample_weight=True)
    for same in (pipeline, pickle.loads(pickle.dumps(pipeline)), clone(pipeline).fit(TEXTS, [1, 2, 3, 4])):
        assert same.score(TEXTS, labels, sample_weight=weights) == 3 / 8


def test_queries_are_routed_under_another_name(routing):
    texts, topics, labels = (
        ["a beats b", "b beats a"] * 2,
        ["a", "a", "b", "b"],
        ["won", "lost", "lost", "won"],
    )
    model = Classifier("svm", "bigram", text="tweets", c=100, calibrate=False)
    model.set_fit_request(queries="topics").set_predict_request(queries="topics")
    pipeline = make_pipeline(model).fit(texts, labels, topics=topics)
    assert pipeline.predict(texts, topics=topics).tolist() == labels


def test_with_routing_a_search_gives_groups_to_its_folds_and_weights_to_the_model(routing, posts):
    texts, labels = posts(30)
    given = {"groups": np.arange(30) % 2, "sample_weight": np.arange(30) % 7 + 1}
    model = quick().set_fit_request(sample_weight=True, groups=False).set_score_request(sample_weight=False)
    search = GridSearchCV(model, {"seed": [0]}, cv=GroupKFold(2)).fit(texts, labels, **given)
    expected = quick().fit(texts, labels, given["sample_weight"]).predict_proba(texts)
    assert (search.predict_proba(texts) == expected).all()
    scores = cross_validate(model, texts, labels, cv=GroupKFold(2), params=given)["test_score"]
    assert scores.mean() == search.best_score_


def test_a_request_that_cannot_be_met_is_refused():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        quick().set_fit_request(sample_weight=True)
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(TypeError, match="It has: queries"),
    ):
        quick().set_predict_request(sample_weight=True)


@pytest.mark.parametrize("is_routed", [False, True])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: TunedThresholdClassifierCV(model, cv=2),
        lambda model: VotingClassifier([("a", model)], voting="soft"),
        lambda model: StackingClassifier([("a", model)], cv=2),
        OneVsRestClassifier,
    ],
)
def test_inside_meta_estimators(posts, wrap, is_routed):
    texts, labels = posts(30, ("negative", "positive"), noise=0)
    with sklearn.config_context(enable_metadata_routing=is_routed):
        assert wrap(quick()).fit(texts, labels).score(texts, labels) > 0.9


def test_a_frozen_model_is_not_fitted_again(default_model):
    frozen = clone(FrozenEstimator(default_model)).fit(TEXTS, [1, 2, 3, 4])
    assert frozen.predict(["awful"]).tolist() == ["negative"]


@pytest.mark.parametrize(
    ("model", "form"),
    [
        ("maxent", "matrix"),
        ("maxent", "sparse"),
        ("maxent", "sets"),
        ("two_stage", "frame"),
        ("keyword", "sets"),
    ],
)
def test_a_model_of_one_label_answers_label_sets_in_kind_or_refuses(posts, model, form, tmp_path):
    texts, labels = posts(30, noise=0)
    names = np.unique(labels)
    marks = (np.array(labels)[:, None] == names).astype(int)
    given = {
        "matrix": np.array,
        "sparse": csr_array,
        "frame": lambda marks: pd.DataFrame(marks, columns=names),
        "sets": lambda marks: [names[row > 0].tolist() for row in marks],
    }[form]
    quick(model, c=1).fit(texts, given(marks)).save(tmp_path)
    fitted = Classifier.load(tmp_path)
    chosen = (quick(model, c=1).fit(texts, labels).predict(texts)[:, None] == names).astype(int)
    np.testing.assert_equal(fitted.predict(texts), given(chosen) if form == "sets" else chosen)
    assert fitted.score(texts, given(marks)) == accuracy_score(marks, chosen)
    for row in (0, 1):  # no label, then all
        marks[0] = row
        for method in (quick(model).fit, fitted.score):
            with pytest.raises(
                MoodbagError, match=r"exactly one label, but 1 of 30 rows .* model=\"sigmoid\""
            ):
                method(texts, given(marks))


def test_one_label_from_label_sets_can_be_asked_for():
    model = quick("maxent", task="max_label", c=100).fit(TEXTS, [["dry"], ["wet"], ["dry", "wet"], []])
    assert model.predict(TEXTS[:2]).tolist() == ["dry", "wet"] and "Left out 1 of 4" in model.notes_[0]


def test_scorers_read_a_matrix_of_marks(posts):
    texts, labels = posts(30)
    marks = (np.array(labels)[:, None] == np.unique(labels)).astype(int)
    model = quick().fit(texts, marks)
    assert get_scorer("roc_auc")(model, texts, marks) == roc_auc_score(marks, model.decision_function(texts))
