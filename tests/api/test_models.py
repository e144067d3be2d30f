"""What each model is for."""

import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score

from moodbag import Classifier, MoodbagError, fitting, presets
from moodbag.corpus.columns import corpus_from

POLAR = ("negative", "positive")


def quick(model, features="unigram", overrides=None, **options):
    return Classifier(model, features, overrides=overrides, **{"c": 1, "calibrate": False} | options)


def test_majority_gives_each_labels_share():
    model = quick("majority").fit(list("wxyz"), ["a", "b", "b", "b"])
    np.testing.assert_allclose(model.predict_proba(["w", ""]), [[0.25, 0.75]] * 2, rtol=1e-5)
    sets = quick("majority").fit(list("wxyz"), [{"a", "b"}, {"a"}, {"a", "c"}, {"b", "c", "a"}][::-1])
    assert sets.predict(["w"]) == [["a"]]


def test_keyword_counts_positive_less_negative_words(posts):
    texts = ["Good, good and bad", "superb but ugly and dull", "good bad", "table"]
    assert quick("keyword").fit(*posts(20, POLAR)).predict(texts).tolist() == [
        *["positive", "negative", "positive", "positive"]
    ]
    assert quick("keyword").fit(*posts(30)).predict(texts).tolist() == [
        *["positive", "negative", "neutral", "neutral"]
    ]


def test_keyword_takes_the_users_lists_and_class_names(tmp_path):
    (tmp_path / "up.txt").write_text("Bull\nrally\n")
    (tmp_path / "down.txt").write_text("bear\n")
    lists = {"model.positive_words": tmp_path / "up.txt", "model.negative_words": tmp_path / "down.txt"}
    model = quick("keyword", overrides=lists | {"model.positive": 4, "model.negative": 0})
    assert model.fit(["a", "b"], [0, 4]).predict(["bull rally bear", "good good bear"]).tolist() == [4, 0]
    with pytest.raises(MoodbagError, match="two different classes"):
        quick("keyword", overrides={"model.positive": 4, "model.negative": 4}).fit(["a", "b"], [0, 4])


def test_topic_votes_is_least_squares_on_the_proportions(posts):
    texts, labels = posts()
    model = quick("topic_votes", "lda", {"features.topics": 4, "features.iterations": 50}).fit(texts, labels)
    table = model.predictor_.scorer
    tokens = table.featurizer.text.tokenize(model._texts(texts))
    topics = table.featurizer.blocks["topics"].values(tokens)
    truth = np.array(labels)[:, None] == model.classes_
    expected = topics @ np.linalg.lstsq(topics, truth.astype(float))[0]
    np.testing.assert_allclose(model.decision_function(texts) + 1 / 3, expected, atol=1e-3)
    np.testing.assert_allclose(model.predict_proba([""])[0], truth.mean(0), atol=1e-5)


def test_two_stages_are_two_models_in_a_row(posts):
    (texts, labels), unseen = map(np.array, posts(noise=0.3)), posts(seed=1)[0] + ["great report", ""]
    polar = labels != "neutral"
    subjective = quick("maxent").fit(texts, polar).predict(unseen)
    polarity = quick("maxent").fit(texts[polar], labels[polar]).predict(unseen)
    expected = np.where(subjective, polarity, "neutral")
    assert (quick("two_stage").fit(texts, labels).predict(unseen) == expected).all()


@pytest.mark.parametrize("label", ["neutral", "negative"])
def test_two_stages_take_class_weights(posts, label):
    texts, labels = posts(noise=0.6)
    plain, weighted = (
        quick("two_stage", class_weight=weight).fit(texts, labels).predict(texts) == label
        for weight in (None, {label: 10})
    )
    assert weighted.sum() > plain.sum() + 5


def test_an_even_mixture_is_the_mean_of_a_unigram_and_a_bigram_model(posts):
    texts, labels = posts()
    mixture = quick("mixture", "unigram_bigram", {"model.weighted": False}).fit(texts, labels)
    members = [
        quick("maxent", name).fit(texts, labels).decision_function(texts) for name in ("unigram", "bigram")
    ]
    np.testing.assert_allclose(mixture.decision_function(texts), np.mean(members, 0), atol=0.03)


def test_a_mixture_leans_on_the_member_that_knows():
    texts = [f"{pair} w{row}" for row in range(30) for pair in ("dog bites man", "man bites dog")]
    model = quick("mixture", "unigram_bigram").fit(texts, ["usual", "news"] * 30)
    assert "x bigrams" in model.notes_[0] and "x words" not in model.notes_[0]
    assert model.predict(["man bites dog", "dog bites man"]).tolist() == ["news", "usual"]


def test_the_max_label_by_the_presence_svms(posts):
    texts, labels = posts()
    votes = 5 * (np.array(labels)[:, None] == np.unique(labels)) + np.random.default_rng(0).integers(
        2, size=(90, 3)
    )
    margins = quick("svm", task="presence").fit(texts, votes).decision_function(texts)
    model = quick("svm", overrides={"model.from_presence": True}).fit(texts, votes)
    np.testing.assert_allclose(model.decision_function(texts), margins - margins.mean(1)[:, None], atol=1e-5)


def test_with_votes_the_default_gives_expected_shares(posts):
    texts, labels = posts(240, noise=0)
    shares = {"negative": [0.6, 0.3, 0.1], "neutral": [0.25, 0.45, 0.3], "positive": [0.05, 0.15, 0.8]}
    expected = np.array([shares[label] for label in labels])
    model = Classifier(features="ngram", c=1).fit(texts, np.random.default_rng(0).multinomial(100, expected))
    assert np.abs(model.predict_proba(texts) - expected).mean() < 0.03


def lopsided(rows, seed):
    """One row in seven is rare, and each word is weak evidence."""
    random = np.random.default_rng(seed)
    rare = random.random(rows) < 0.15
    words = random.binomial(12, np.where(rare, 0.55, 0.45)[:, None], (rows, 5))
    return [" ".join(f"w{word}" for word in row) for row in words], rare


def test_offsets_follow_the_metric_and_leave_the_probabilities():
    train, (texts, rare) = lopsided(800, 0), lopsided(3000, 1)
    recall, accuracy = (
        Classifier(features="unigram", c=1, metric=m).fit(*train) for m in ("macro_recall", "accuracy")
    )
    recalls = [recall_score(rare, model.predict(texts), average="macro") for model in (recall, accuracy)]
    assert recalls[0] > recalls[1] + 0.05
    assert accuracy.score(texts, rare) > recall.score(texts, rare) + 0.03
    np.testing.assert_allclose(recall.predict_proba(texts), accuracy.predict_proba(texts), atol=1e-4)


def test_thresholds_raise_the_f1_of_a_rare_label():
    (texts, rare), (unseen, truth) = lopsided(800, 0), lopsided(3000, 1)
    plain, tuned = (
        quick("sigmoid", overrides={"model.offsets": on}, c=0.1).fit(texts, {"rare": rare}).predict(unseen)
        for on in (False, True)
    )
    assert f1_score(truth, tuned) > f1_score(truth, plain) + 0.1


def test_a_beats_b_differs_by_query():
    teams = [f"team{letter}" for letter in "abcdef"]
    rows = [
        (f"{a} beats {b}", query, label)
        for a in teams
        for b in teams
        for query, label in ((a, "positive"), (b, "negative"))
        if a != b
    ]
    texts, queries, labels = zip(*rows, strict=True)
    model = Classifier(c=1).fit(texts, labels, queries=queries)
    assert model.predict(["Nike beats Puma"] * 2, ["nike", "puma"]).tolist() == ["positive", "negative"]
    assert model.explain("Nike beats Puma", "puma").label == "negative"


def test_words_that_training_never_saw_score_by_synset_letters_and_vector(posts, vectors, hub):
    texts, labels = posts(60, POLAR, noise=0)
    synset = quick("svm", "synset").fit([*texts, "automobile", "cinema"], [*labels, *POLAR])
    assert synset.explain("cars", label="negative").words[0].share > 0.1
    letters = quick("svm", "rich").fit([*texts, "gloomier", "wonderfully"], [*labels, *POLAR])
    assert letters.predict(["gloommy", "wonderfull"]).tolist() == list(POLAR)
    best = Classifier(features="best", c=1, overrides={"features.vectors": vectors}).fit(texts, labels)
    margins = best.decision_function(["blick", "", "zorp"])
    assert margins[0] + 0.2 < margins[1] < margins[2] - 0.2
    assert hub == []


@pytest.mark.parametrize("name", ["best", "svm"])
def test_init_keeps_what_was_learned_and_learns_new_words(posts, default_model, tmp_path, name):
    default_model.save(saved := tmp_path / "base")
    texts, labels = ["bullish", "bearish", "bullish now", "bearish now"], ["positive", "negative"] * 2
    model = Classifier(name, init=saved).fit(texts, labels)
    assert model.score(*posts(40, POLAR, noise=0, seed=1)) == 1
    assert model.predict(["bullish", "bearish"]).tolist() == labels[:2]
    model.save(saved)
    again = Classifier(name, init=saved).fit(["zig", "zag"], labels[:2])
    assert again.predict(["zig", "zag", "bullish", "awful"]).tolist() == labels
    with pytest.raises(MoodbagError, match="not among the data's"):
        Classifier(name, init=saved).fit(["zig", "zag"], ["x", "y"])


def test_init_under_a_strong_penalty_is_the_saved_model(posts, tmp_path):
    texts, labels = posts()
    base = quick("maxent", "rich").fit(texts, labels)
    base.save(tmp_path / "base")
    model = quick("maxent", c=1e-6, init=tmp_path / "base").fit(["new", "words", "here"], labels[:3])
    np.testing.assert_allclose(model.decision_function(texts), base.decision_function(texts), atol=1e-3)


TINY = ["great fun", "awful mess", "great cast", "awful plot", "fun, great", "mess, awful"]
TINY += ["so great", "so awful", "great!", "awful!"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3, 10])
@pytest.mark.parametrize(
    "names", ["best rich", "svm synset_lexicon", "nb ngram", "maxent bow", "nbsvm unigram"]
)
def test_tiny_data_gives_sensible_answers(names, rows):
    model = Classifier(*names.split()).fit(TINY[:rows], (["up", "down"] * 5)[:rows])
    assert model.predict(TINY[:2]).tolist() == ["up", "down"]
    assert model.predict_proba(TINY[:2]).argmax(1).tolist() == [1, 0]
    assert any("Too few rows to calibrate" in note for note in model.notes_) == (rows < 10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["best", "svm", "nb", "two_stage"])
def test_a_class_of_one_row_and_texts_without_words(posts, name):
    texts, labels = posts(40, ("neutral", "positive"), noise=0)
    model = Classifier(name, "ngram", c=1).fit([*texts, "", "awful"], [*labels, "neutral", "negative"])
    assert model.score(texts, labels) > 0.9
    np.testing.assert_allclose(model.predict_proba(["", "awful"]).sum(1), 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["best", "svm", "nb"])
def test_labels_that_always_or_never_apply(posts, name):
    texts, labels = posts(40, POLAR, noise=0)
    marks = np.column_stack([np.array(labels) == "positive", np.ones(40, int), np.zeros(40, int)])
    assert (Classifier(name, "ngram", c=1).fit(texts, marks).predict(texts) == marks).all()


@pytest.mark.filterwarnings("error")
def test_a_column_that_never_has_most_votes(posts):
    texts, labels = posts(40, POLAR, noise=0)
    up = np.array(labels) == "positive"
    model = Classifier(features="ngram", c=1).fit(texts, {"up": 5 * up, "down": 5 * ~up, "never": 0 * up})
    assert (model.predict(texts) == np.where(up, "up", "down")).all()


def test_with_offsets_c_is_chosen_by_the_metric_after_them():
    random = np.random.default_rng(0)
    rare = random.random(600) < 0.1
    texts = [f"{'odd' if is_rare else 'even'} word{random.integers(30)}" for is_rare in rare]
    choices = {"model": "maxent", "features": "ngram", "task": "auto", "text": "auto"}
    choices |= {"selection": "none", "solver": "exact", "trainer": "cpu"}
    values = {"metric": "macro_recall", "calibrate": True, "seed": 0}
    recipes = [
        presets.compose(choices, values, {"model.offsets": on, "model.c": 0.01}) for on in (False, True)
    ]
    plain, shifted = (
        fitting.fit(fitting.Recipe.from_config(r), corpus_from(texts, rare)[0]) for r in recipes
    )
    assert plain.path[0] == (0.01, 0.5)  # so strong a penalty always answers with the majority
    assert shifted.path[0][1] > 0.7
