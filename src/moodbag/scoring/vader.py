"""NLTK's VADER (Hutto and Gilbert, 2014), the usual baseline that needs no labels."""

from collections.abc import Iterable

import numpy as np
from nltk.sentiment.vader import SentimentIntensityAnalyzer, VaderConstants

from moodbag.paths import shipped

LABELS = ("negative", "neutral", "positive")
NEUTRAL = 0.05  # a compound score nearer to zero is neutral, as VADER's authors advise


class Vader(SentimentIntensityAnalyzer):
    """With the shipped lexicon. NLTK's own constructor reads only from the folders of its downloader."""

    def __init__(self) -> None:
        # The second file has what the features do not use: faces, and the later rating of a word that has two.
        files = (shipped("vader") / name for name in ("ratings.tsv", "other_ratings.tsv"))
        entries = (line.split("\t") for file in files for line in file.read_text("utf-8").splitlines())
        self.lexicon = {word: float(rating) for word, rating in entries}
        self.constants = VaderConstants()

    def compound(self, texts: Iterable[str]) -> np.ndarray:
        """From -1 to 1."""
        return np.array([self.polarity_scores(text)["compound"] for text in texts])
