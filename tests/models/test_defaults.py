"""What the fit protocol decides when nothing is set."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.svm import LinearSVC

from moodbag import Classifier, MoodbagError, fitting, presets, storage
from moodbag.corpus.columns import corpus_from
from moodbag.corpus.splits import held_out_splits
from moodbag.fitting.offsets import tuned_offsets
from moodbag.preparing import features
from moodbag.preparing.cache import DiskCache

DOWNLOADS = {"best", "contextual"}  # feature sets
SMALL = {"features.topics": 3, "features.iterations": 5}


def recipe(metric="auto", **choices):
    groups = {"model": "best", "features": "ngram", "task": "auto", "text": "auto", "selection": "none"}
    groups |= {"solver": "exact", "trainer": "auto"} | choices
    overrides = SMALL if "lda" in groups["features"] else {}
    values = {"metric": metric, "calibrate": True, "seed": 0}
    return fitting.Recipe.from_config(presets.compose(groups, values, overrides))


@pytest.fixture(scope="module")
def stars(reviews):
    """A rare class, whose cue is not sure enough to make it the most probable."""
    random = np.random.default_rng(0)
    cued = random.random(3000) < 0.25
    texts = [text + " so-so" * int(cue) for text, cue in zip(reviews[0], cued, strict=True)]
    return np.array(texts), np.where(cued & (random.random(3000) < 0.25), 3, 1 + 4 * reviews[1])


def test_with_one_label_a_text_the_answer_is_the_most_probable(stars):
    texts, y = stars
    model = Classifier(features="ngram").fit(texts[:1000], y[:1000])
    assert (model.predict(texts) == model.classes_[model.predict_proba(texts).argmax(1)]).all()
    tuned = Classifier(features="ngram", metric="macro_f1").fit(texts[:1000], y[:1000])
    assert (tuned.predict(texts) != tuned.classes_[tuned.predict_proba(texts).argmax(1)]).any()
    default, favouring = (
        f1_score(y[1000:], m.predict(texts[1000:]), average="macro") for m in (model, tuned)
    )
    assert favouring > default


@pytest.mark.parametrize(
    ("options", "metric", "note"),
    [
        ({}, "accuracy", "add metric=macro_f1"),
        ({"metric": "macro_recall"}, "macro_recall", "tuned for macro_recall, so an answer may not be"),
        ({"task": "presence"}, "macro_f1", "tuned for macro_f1, so a label's threshold"),
    ],
)
def test_a_run_says_when_decisions_are_tuned_or_could_be(stars, options, metric, note):
    corpus = corpus_from(*(column[:1500] for column in stars))[0]
    fit = fitting.fit(chosen := recipe(**options), corpus, validate=True)
    assert chosen.resolved(corpus).metric == metric
    assert (fit.predictor.link.offsets is None) == (metric == "accuracy")
    assert any(note in said for said in fit.notes)


def test_balanced_classes_get_no_suggestion(reviews):
    fit = fitting.fit(recipe(), corpus_from(reviews[0][:400], reviews[1][:400])[0], validate=True)
    assert not any("macro_f1" in said for said in fit.notes)


@pytest.mark.parametrize(("rare", "count"), [(1, 1), (2, 5), (19, 5), (20, 1)])
def test_folds_whenever_one_split_would_hold_out_under_five_rows_of_a_class(rare, count):
    y = np.r_[np.full(rare, 2), np.arange(6000 - rare) % 2]
    assert len(held_out_splits(corpus_from([f"post {row}" for row in range(6000)], y)[0], 0)) == count


def test_six_rare_rows_rank_as_well_as_in_a_balanced_linear_svc(reviews):
    random = np.random.default_rng(0)

    def posts(count, rare):
        """The rare ones come last, and end in thanks."""
        pairs = [f"{a} {b}" for a, b in random.choice(reviews[0], (count, 2))]
        thanks = random.choice(["thanks", "thank you", "thanks a lot", "many thanks", "cheers"], rare)
        return pairs[:-rare] + [f"{a} {b}" for a, b in zip(pairs[-rare:], thanks, strict=True)], np.arange(
            count
        ) >= count - rare

    (train, labels), (test, truth) = posts(5200, 6), posts(1000, 300)
    fit = fitting.fit(recipe(model="svm"), corpus_from(train, labels)[0])
    assert fit.path_measure == "log_loss" and labels[fit.held_rows].sum() == 6
    assert dict(fit.path)[fit.c] == min(dict(fit.path).values())
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(train)
    peer = LinearSVC(class_weight="balanced").fit(words.transform(train), labels)
    ours = Classifier.from_predictor(fit.predictor).decision_function(test)
    theirs = peer.decision_function(words.transform(test))
    assert roc_auc_score(truth, ours) > roc_auc_score(truth, theirs) - 0.03


JOBS = st.fixed_dictionaries(
    {
        group: st.sampled_from(
            [option for option in presets.options(group) if group != "features" or option not in DOWNLOADS]
        )
        for group in ("model", "features", "text", "selection", "task", "solver")
    }
)


@pytest.fixture(scope="module")
def outcome(reviews):
    """A job's model file and held-out margins, or its error."""
    labels = np.array(["negative", "positive", "neutral"])[np.where(np.arange(90) % 5, reviews[1][:90], 2)]
    train, val = (corpus_from(reviews[0][rows], labels[rows])[0] for rows in (slice(55), slice(55, 90)))

    def run(job, cache):
        try:
            fit = fitting.fit(recipe(**job), train, val, validate=True, cache=cache)
        except MoodbagError as error:
            return str(error)
        return storage.dumps(fit.predictor), fit.margins.tobytes(), fit.held_margins.tobytes()

    return run


@settings(max_examples=5)
@given(
    st.lists(JOBS, min_size=1, max_size=2), JOBS, st.sampled_from(["model", "features", "text", "selection"])
)
@example([{"model": "majority"}], {"model": "keyword"}, "model")
@example([{"model": "majority"}], {"model": "nb", "text": "plain", "features": "unigram"}, "model")
def test_a_job_is_the_same_alone_in_a_sweep_and_with_a_warm_cache(
    outcome, tmp_path_factory, earlier, job, varied
):
    """The earlier jobs differ from it in one group, so that they share as much with it as they can."""
    alone, disk = outcome(job, None), DiskCache(tmp_path_factory.mktemp("fits"), 1e9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "WORTH_A_FILE", 0)
        sweep = fitting.FitCache(disk=disk)
        for other in earlier:
            outcome(job | {varied: other[varied]}, sweep)
        assert outcome(job, sweep) == alone
        assert outcome(job, fitting.FitCache(disk=disk)) == alone


def test_every_model_is_the_same_alone_and_after_all_others(outcome):
    jobs = [
        {"model": model, "text": "plain", "features": "unigram_bigram"} for model in presets.options("model")
    ]
    sweep = fitting.FitCache()
    for job in sorted(jobs, key=lambda job: job["model"] != "majority"):
        assert outcome(job, sweep) == outcome(job, None), job


def test_cached_features_depend_on_the_number_of_labels(reviews):
    """With many labels, min_df=auto prunes from fewer rows."""
    cache, chosen = fitting.FitCache(), recipe(model="nb", features="rich")
    for labels in (reviews[1][:1000], np.arange(1000) % 100):
        train, val = (corpus_from(reviews[0][rows], labels)[0] for rows in (slice(1000), slice(1000, 2000)))
        shared, alone = (fitting.fit(chosen, train, val, cache=each) for each in (cache, None))
        assert shared.held_margins.tobytes() == alone.held_margins.tobytes()


@given(st.integers(0, 1000), st.integers(1, 4))
def test_a_rare_label_that_margins_cannot_find_is_not_given_to_many_rows(seed, present):
    margins, truth = np.random.default_rng(seed).normal(size=(700, 1)), np.arange(700)[:, None] < present
    offsets = tuned_offsets(margins, truth, np.full((700, 1), present / 700), False, "macro_f1")
    assert (margins + offsets > 0).sum() <= 5 * present
