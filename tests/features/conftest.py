import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from moodbag import presets
from moodbag.fitting import Recipe

GROUPS = {"model": "nb", "task": "auto", "text": "auto", "solver": "exact", "trainer": "cpu"}


class Features:
    """A feature set, fitted on these texts."""

    def __init__(self, name, texts, overrides=None, labels=None, selection="none", queries=None):
        choices = GROUPS | {"features": name, "selection": selection}
        values = {"metric": "accuracy", "calibrate": False, "seed": 0}
        recipe = Recipe.from_config(presets.compose(choices, values, overrides or {}))
        self.featurizer = recipe.featurizer
        labels = np.array(labels or [0] * len(texts))
        targets = labels[:, None] == np.unique(labels)
        self.fitted = self.dense(self.featurizer.fit(self.tokens(texts, queries), targets, recipe.selection))
        self.names = self.featurizer.names().to_list()

    def tokens(self, texts, queries):
        return self.featurizer.text.tokenize(pl.Series(texts), queries and pl.Series(queries))

    @staticmethod
    def dense(encoded):
        bags = encoded.flattened()
        return csr_array((bags.values, bags.ids, bags.offsets), (len(bags), bags.width)).toarray()

    def matrix(self, texts, queries=None):
        return self.dense(self.featurizer.transform(self.tokens(texts, queries)))

    def of(self, text, query=None):
        (row,) = self.matrix([text], query and [query])
        return {self.names[column]: float(row[column]) for column in row.nonzero()[0]}


@pytest.fixture
def features():
    return Features
