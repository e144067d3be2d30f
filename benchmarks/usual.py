"""What a scikit-learn user would write for each of moodbag's feature sets and models."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

from benchmarks.measuring import ROOT


def svm(c: float) -> LinearSVC:
    """On held-out tweets, tol=1 is as accurate as the default, in a third of the time."""
    return LinearSVC(C=c, tol=1.0, random_state=0)


def logistic(c: float) -> LogisticRegression:
    """On held-out rows, the fastest of saga, liblinear's dual, newton-cg and lbfgs, and about as accurate."""
    return LogisticRegression(C=c, solver="saga", tol=0.1, random_state=0)


class Topics(BaseEstimator):
    """tomotopy on both cores, with moodbag's topics and sweeps."""

    def __init__(self, lda: Any, words: Callable[[str], list[str]]) -> None:
        self.lda, self.words = lda, words

    def fit(self, texts: list[str], labels: Any = None) -> Self:
        self.model_ = self.lda(k=50, min_cf=3, seed=0)
        for text in texts:
            self.model_.add_doc(self._content(text))
        self.model_.train(200, workers=2)
        return self

    def fit_transform(self, texts: list[str], labels: Any = None) -> np.ndarray:
        return np.array([document.get_topic_dist() for document in self.fit(texts).model_.docs])

    def transform(self, texts: list[str]) -> np.ndarray:
        documents = [self.model_.make_doc(self._content(text)) for text in texts]
        return np.array(self.model_.infer(documents, iterations=20, workers=2)[0])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"model_": self.model_.saves(full=False)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, model_=state["lda"].loads(state["model_"]))

    def _content(self, text: str) -> list[str]:
        """Never empty, or tomotopy would drop the row."""
        return [word for word in self.words(text) if word not in ENGLISH_STOP_WORDS] or ["EMPTY"]


class NbSvm:
    def __init__(self, c: float) -> None:
        self.svm = svm(c)

    def fit(self, rows: Any, labels: np.ndarray) -> None:
        inside, outside = MultinomialNB().fit(rows, labels).feature_log_prob_
        ratios = outside - inside
        weights = self.svm.fit(rows.multiply(ratios).tocsr(), labels).coef_
        self.svm.coef_ = (0.75 * np.abs(weights).mean() + 0.25 * weights) * ratios

    def predict(self, rows: Any) -> np.ndarray:
        return self.svm.predict(rows)


class Mixture:
    """The mean margin of a model of the words and a model of the bigrams."""

    def __init__(self, c: float, vectorizer: CountVectorizer) -> None:
        self.c, self.vectorizer = c, vectorizer

    def fit(self, rows: Any, labels: np.ndarray) -> None:
        pairs = np.array([" " in name for name in self.vectorizer.get_feature_names_out()])
        self.members = [(kept, logistic(self.c).fit(rows[:, kept], labels)) for kept in (pairs, ~pairs)]

    def predict(self, rows: Any) -> np.ndarray:
        margins = sum(model.decision_function(rows[:, kept]) for kept, model in self.members)
        return self.members[0][1].classes_[(margins > 0).astype(int)]


class TwoStage:
    def __init__(self, c: float) -> None:
        self.first, self.second = logistic(c), logistic(c)

    def fit(self, rows: Any, labels: np.ndarray) -> None:
        polar = labels != "neutral"
        self.first.fit(rows, polar)
        self.second.fit(rows[polar], labels[polar])

    def predict(self, rows: Any) -> np.ndarray:
        return np.where(self.first.predict(rows), self.second.predict(rows), "neutral")


class Keyword:
    def __init__(self, vectorizer: CountVectorizer) -> None:
        self.vectorizer = vectorizer

    def fit(self, rows: Any, labels: np.ndarray) -> None:
        good, bad = (
            set((ROOT / "data" / "opinion_lexicon" / f"{side}-words.txt").read_text("latin-1").split("\n"))
            for side in ("positive", "negative")
        )
        self.signs = np.array([(w in good) - (w in bad) for w in self.vectorizer.get_feature_names_out()])

    def predict(self, rows: Any) -> np.ndarray:
        return np.where(rows @ self.signs >= 0, "positive", "negative")


def ngram(min_df: int = 2) -> TfidfVectorizer:
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=min_df)


def characters() -> Any:
    return make_union(
        ngram(), TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, min_df=2)
    )


PRESENT = partial(CountVectorizer, binary=True)
PLAIN: dict[str, Callable[[], Any]] = {
    "none": FunctionTransformer,
    "unigram": PRESENT,
    "bigram": partial(PRESENT, ngram_range=(2, 2)),
    "unigram_bigram": partial(PRESENT, ngram_range=(1, 2)),
    "ngram": ngram,
    "characters": characters,
}
MODELS: dict[str, Callable[[float, Any], Any]] = {
    "majority": lambda c, features: DummyClassifier(),
    "keyword": lambda c, features: Keyword(features),
    "nb": lambda c, features: MultinomialNB(),
    "maxent": lambda c, features: logistic(c),
    "svm": lambda c, features: svm(c),
    "sigmoid": lambda c, features: logistic(c),
    "nbsvm": lambda c, features: NbSvm(c),
    "mixture": Mixture,
    "two_stage": lambda c, features: TwoStage(c),
    "topic_votes": lambda c, features: RidgeClassifier(alpha=1e-3),
}


class Analyzer(partial):
    """What a function of `analyzers` makes. A saved model makes it again, as its user's module would."""

    def __new__(cls, make: Callable[..., Any], *options: bool) -> Self:
        self = super().__new__(cls, make(*options))
        self.recipe = make, *options
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Analyzer, self.recipe


def with_nltk(folder: Path) -> dict[str, Callable[[], Any]]:
    """The feature sets that need more than scikit-learn. Calling one loads its resources, and is timed."""
    import nltk
    import tomotopy

    from benchmarks import analyzers

    def weighted(synsets: bool = False, lexicons: bool = False) -> TfidfVectorizer:
        return TfidfVectorizer(analyzer=Analyzer(analyzers.spelled, synsets, lexicons))

    nltk.data.path.insert(0, str(folder))
    topics = partial(Topics, tomotopy.LDAModel, analyzers.words)
    return {
        "negate": lambda: PRESENT(analyzer=Analyzer(analyzers.negate)),
        "stem": lambda: PRESENT(analyzer=Analyzer(analyzers.stem)),
        "pos": lambda: PRESENT(analyzer=Analyzer(analyzers.pos)),
        "bow": weighted,
        "synset": partial(weighted, synsets=True),
        "lexicon": partial(weighted, lexicons=True),
        "synset_lexicon": partial(weighted, synsets=True, lexicons=True),
        "lda": topics,
        "synset_lexicon_lda": lambda: make_union(weighted(synsets=True, lexicons=True), topics()),
    }


class Usual:
    def __init__(self, make_features: Callable[[], Any], model: str, c: float) -> None:
        self.make_features, self.name, self.c = make_features, model, c

    def fit(self, texts: list[str], labels: Any) -> Self:
        self.features, labels = self.make_features(), np.asarray(labels)
        rows, self.model = self.features.fit_transform(texts), MODELS[self.name](self.c, self.features)
        if labels.ndim == 2:
            self.model = OneVsRestClassifier(self.model, n_jobs=2)
        start = time.perf_counter()
        with joblib.parallel_config("threading"):  # the solvers release the interpreter's lock
            self.model.fit(rows, labels)
        self.solving = time.perf_counter() - start
        return self

    def predict(self, texts: list[str]) -> np.ndarray:
        return self.model.predict(self.features.transform(texts))
