"""The Twitter paper's application: the posts that match a query, each classified with respect to it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Self

import numpy as np
import polars as pl
from fastapi import HTTPException

from moodbag.errors import MoodbagError
from moodbag.io.journal import Record
from moodbag.scoring.predictor import Predictor
from moodbag.web.batching import margins_of
from moodbag.web.dating import dates_of, in_utc, parse_dates, timeline
from moodbag.web.matching import TokenIndex, terms_of
from moodbag.web.posts import Posts
from moodbag.web.schemas import Found, Post, Share

STRONGEST = 5


@dataclass(frozen=True)
class Archive:
    posts: pl.DataFrame  # text, date, and perhaps margins
    index: TokenIndex
    description: str
    why_undated: str | None = None  # if the dates could not be read at all

    @classmethod
    def of(cls, posts: Posts, name: str, time: str | None = None, form: str | None = None) -> Self:
        """Dates that nobody asked for may fail to be read: the rest works without them."""
        try:
            dates, why_undated = dates_of(posts.columns, name, time, form), None
        except MoodbagError as error:
            if time or form:
                raise
            dates, why_undated = pl.Series(dtype=pl.Datetime("ms")).clear(len(posts.texts)), str(error)
        frame = pl.DataFrame({"text": posts.texts, "date": dates}).rechunk()
        return cls(frame, TokenIndex(frame["text"]), f"{len(frame):,} posts from {name}", why_undated)

    def scored(self, predictor: Predictor, tell: Callable[[str], None]) -> Self:
        """With the margins that hold unless the model reads a query."""
        tell(f"Classifying {self.description}.")
        margins = pl.Series("margins", _margins(predictor, self.posts["text"], ""))
        return replace(self, posts=self.posts.with_columns(margins))

    def matching(self, query: str) -> pl.DataFrame:
        """The posts with every word and "quoted phrase" of the query."""
        return self.posts.filter(self.index.rows_with(terms_of(query)))


@dataclass(frozen=True)
class Live:
    latest: Callable[[str], list[Record]]
    description: str = "the latest posts on Bluesky"
    why_undated: None = None
    lock: Lock = field(default_factory=Lock)

    def matching(self, query: str) -> pl.DataFrame:
        if not query.strip():
            raise MoodbagError("The query is empty. Type a word or a hashtag.")
        try:
            with self.lock:
                posts = pl.DataFrame(self.latest(query), {"text": pl.String, "date": pl.String})
        except MoodbagError as error:
            raise HTTPException(502, str(error)) from None
        return posts.with_columns(parse_dates(posts["date"], "A post's date"))


Searchable = Archive | Live


def summarise(predictor: Predictor, posts: pl.DataFrame, query: str) -> Found:
    topic = "\n".join(terms_of(query))
    if posts.is_empty():
        classes = [Share(label=label, count=0, strongest=[]) for label in predictor.labels]
        return Found(matches=0, classes=classes, timeline=None, undated=0, topic=topic)
    tables = (predictor.scorer.stage(column)[0] for column in range(len(predictor.labels)))
    if "margins" in posts.columns and not (topic and any(table.featurizer.text.query for table in tables)):
        margins = posts["margins"].to_numpy()
    else:
        margins = _margins(predictor, posts["text"], topic)
    decided, probabilities = predictor.decide(margins), predictor.probabilities(margins)
    classes = []
    for label, has, probability in zip(predictor.labels, decided.T, probabilities.T, strict=True):
        mine = posts.select("text", "date", probability=probability).filter(has)
        best = mine.unique("text", keep="first", maintain_order=True).top_k(STRONGEST, by="probability")
        best = best.sort("probability", descending=True).with_columns(in_utc(pl.col("date")))
        classes.append(
            Share(label=label, count=len(mine), strongest=[Post(**row) for row in best.to_dicts()])
        )
    return Found(
        matches=len(posts),
        classes=classes,
        timeline=timeline(posts["date"], decided),
        undated=posts["date"].null_count(),
        topic=topic,
    )


def _margins(predictor: Predictor, texts: pl.Series, topic: str) -> np.ndarray:
    return margins_of(predictor, texts, pl.repeat(topic, len(texts), eager=True) if topic else None)
