"""The Twitter paper's application: the posts that match a query, each classified with respect to it."""

import re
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
from moodbag.web.posts import Posts, dates_of, parse_dates
from moodbag.web.schemas import Found, Post, Share, Timeline

STRONGEST = 5
MAX_PERIODS = 60
STEPS = {  # name: (as Polars spells it, seconds)
    "minute": ("1m", 60),
    "10 minutes": ("10m", 600),
    "hour": ("1h", 3600),
    "6 hours": ("6h", 21_600),
    "day": ("1d", 86_400),
    "week": ("1w", 604_800),
    "month": ("1mo", 2_629_800),
    "year": ("1y", 31_557_600),
    "century": ("100y", 3_155_760_000),
}
# Scripts without spaces have no word ends to look for.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


@dataclass(frozen=True)
class Archive:
    posts: pl.DataFrame  # text, date, the text folded for matching, and perhaps margins
    description: str

    @classmethod
    def of(
        cls,
        posts: Posts,
        name: str,
        tell: Callable[[str], None],
        time: str | None = None,
        form: str | None = None,
    ) -> Self:
        dates = dates_of(posts.columns, name, tell, time, form)
        frame = pl.DataFrame({"text": posts.texts, "date": dates, "folded": _fold(posts.texts)})
        return cls(frame.rechunk(), f"{len(frame):,} posts from {name}")

    def scored(self, predictor: Predictor, tell: Callable[[str], None]) -> Self:
        """With the margins that hold unless the model reads a query."""
        tell(f"Classifying {self.description}.")
        margins = pl.Series("margins", _margins(predictor, self.posts["text"], ""))
        return replace(self, posts=self.posts.with_columns(margins))

    def matching(self, query: str) -> pl.DataFrame:
        """The posts with every word and "quoted phrase" of the query."""
        posts = self.posts
        for phrase, word in dict.fromkeys(re.findall(r'"([^"]*)"|([^\s"]+)', _fold(pl.Series([query]))[0])):
            if term := (phrase or word).strip():
                posts = posts.filter(posts["folded"].str.contains(term, literal=True))
                posts = posts.filter(posts["folded"].str.contains(_whole(term)))
        return posts


@dataclass(frozen=True)
class Live:
    latest: Callable[[str], list[Record]]
    description: str = "the latest posts on Bluesky"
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


Source = Archive | Live


def summarise(predictor: Predictor, posts: pl.DataFrame, query: str) -> Found:
    if posts.is_empty():
        classes = [Share(label=label, count=0, strongest=[]) for label in predictor.labels]
        return Found(matches=0, classes=classes, timeline=None)
    topic = re.sub('["“”]', " ", query).strip()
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
        best = best.sort("probability", descending=True).with_columns(_spelled(pl.col("date")))
        classes.append(
            Share(label=label, count=len(mine), strongest=[Post(**row) for row in best.to_dicts()])
        )
    return Found(matches=len(posts), classes=classes, timeline=_timeline(posts["date"], decided))


def _margins(predictor: Predictor, texts: pl.Series, topic: str) -> np.ndarray:
    return margins_of(predictor, texts, pl.repeat(topic, len(texts), eager=True) if topic else None)


def _timeline(dates: pl.Series, decided: np.ndarray) -> Timeline | None:
    dates, decided = dates.drop_nulls(), decided[dates.is_not_null().to_numpy()]
    if dates.is_empty() or not (span := np.ptp(dates.dt.epoch("s").to_numpy())):
        return None
    shortest = 86_400 if (dates == dates.dt.truncate("1d")).all() else 0  # days without a time
    fitting = (name for name, (_, seconds) in STEPS.items() if seconds >= max(span / MAX_PERIODS, shortest))
    step = next(fitting, "century")
    periods = dates.dt.truncate(every := STEPS[step][0])
    starts = pl.select(
        pl.datetime_range(pl.lit(periods).min(), pl.lit(periods).max(), every, time_unit="ms")
    ).to_series()
    places = starts.search_sorted(periods).to_numpy()
    counts = np.column_stack([np.bincount(places[has], minlength=len(starts)) for has in decided.T])
    return Timeline(
        step=step,
        starts=pl.select(_spelled(pl.lit(starts))).to_series().to_list(),
        posts=np.bincount(places).tolist(),
        counts=counts.tolist(),
    )


def _spelled(dates: pl.Expr) -> pl.Expr:
    return dates.dt.to_string("%Y-%m-%dT%H:%M:%SZ")


def _fold(texts: pl.Series) -> pl.Series:
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s{2,}|[\s--[ ]]", " ")
    return plain.str.replace_many(
        {"’": "'", "“": '"', "”": '"', "&amp;": "&", "&quot;": '"', "&lt;": "<", "&gt;": ">"}
    )


def _whole(term: str) -> str:
    """A pattern by which "art" is not in "party"."""
    start, end = pl.Series([term[0], term[-1]]).str.contains(rf"[\w--[{UNSPACED}]]")
    return rf"(?:^|[\W{UNSPACED}])" * start + pl.escape_regex(term) + rf"(?:$|[\W{UNSPACED}])" * end
