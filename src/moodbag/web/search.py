"""The Twitter paper's application: the posts that match a query, each classified with respect to it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Self

import numpy as np
import polars as pl
from fastapi import HTTPException

from moodbag.analysis.answered import Answered
from moodbag.analysis.dating import dates_of, parse_dates
from moodbag.analysis.groups import Periods, groups_of
from moodbag.corpus.groups import Groups
from moodbag.errors import MoodbagError
from moodbag.io.journal import Record
from moodbag.scoring.predictor import Predictor
from moodbag.web.batching import margins_of
from moodbag.web.matching import TokenIndex, terms_of
from moodbag.web.posts import Posts
from moodbag.web.schemas import Found, Post, Share, Timeline

STRONGEST = 5
FILTER_VALUES = 500  # a column with more is no filter
UTC = "%Y-%m-%dT%H:%M:%SZ"


@dataclass(frozen=True)
class Archive:
    posts: pl.DataFrame  # text, date, and perhaps margins
    index: TokenIndex
    description: str
    filters: dict[str, Groups]  # by column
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
        most = min(FILTER_VALUES, max(len(frame) // 2, 2))  # ids and free text have more values
        filters = {
            cells.name: groups_of(cells, name)
            for cells in posts.columns
            if 1 < cells.head(100 * most).n_unique() <= most
            and cells.n_unique() <= most
            and not cells.equals(posts.texts, check_names=False)
        }
        return cls(
            frame, TokenIndex(frame["text"]), f"{len(frame):,} posts from {name}", filters, why_undated
        )

    def scored(self, predictor: Predictor, tell: Callable[[str], None]) -> Self:
        """With the margins that hold unless the model reads a query."""
        tell(f"Classifying {self.description}.")
        margins = pl.Series("margins", _margins(predictor, self.posts["text"], ""))
        return replace(self, posts=self.posts.with_columns(margins))

    def matching(self, query: str, column: str | None = None, value: str | None = None) -> pl.DataFrame:
        """The posts with every word and "quoted phrase" of the query, and with this value in this column."""
        found = self.index.rows_with(terms_of(query))
        if column is not None or value is not None:
            found &= _filter(self.filters, column).rows_with(value or "")
        return self.posts.filter(found)


@dataclass(frozen=True)
class Live:
    latest: Callable[[str], list[Record]]
    description: str = "the latest posts on Bluesky"
    filters: dict[str, Groups] = field(default_factory=dict)
    why_undated: None = None
    lock: Lock = field(default_factory=Lock)

    def matching(self, query: str, column: str | None = None, value: str | None = None) -> pl.DataFrame:
        if column is not None or value is not None:
            _filter(self.filters, column)  # there is none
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
    answered, periods = Answered.of(predictor, posts["text"], margins), Periods.of(posts["date"])
    classes = []
    for column, (label, count) in enumerate(zip(predictor.labels, answered.counts()[1][0], strict=True)):
        rows = answered.quotes(np.flatnonzero(answered.decided[:, column]), column, STRONGEST)
        best = posts[rows].select(
            "text", pl.col("date").dt.to_string(UTC), probability=answered.probabilities[rows, column]
        )
        classes.append(Share(label=label, count=count, strongest=[Post(**row) for row in best.to_dicts()]))
    return Found(
        matches=len(posts),
        classes=classes,
        timeline=_timeline(answered, periods) if periods else None,
        undated=posts["date"].null_count(),
        topic=topic,
    )


def _timeline(answered: Answered, periods: Periods) -> Timeline:
    posts, counts = answered.course(periods)
    starts = periods.starts.dt.to_string(UTC).to_list()
    return Timeline(
        step=periods.step, starts=starts, names=periods.names, posts=posts.tolist(), counts=counts.tolist()
    )


def _filter(filters: dict[str, Groups], column: str | None) -> Groups:
    if column not in filters:
        fix = (
            f"Name one of: {', '.join(filters)}."
            if filters
            else "These posts have none: leave out column and value."
        )
        raise MoodbagError(f"column: that is no column to filter by. {fix}")
    return filters[column]


def _margins(predictor: Predictor, texts: pl.Series, topic: str) -> np.ndarray:
    return margins_of(predictor, texts, pl.repeat(topic, len(texts), eager=True) if topic else None)
