"""Which columns of a table hold its labels, judged by their content and their names. Only hints use it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from moodbag.corpus import labels
from moodbag.io.hints import Options
from moodbag.io.profiles import Profile

LABEL_NAMES = {"label", "labels", "sentiment", "polarity", "emotion", "emotions", "mood", "class", "choices"}
WEAKER_NAMES = {"category", "categories", "target", "rating", "stars", "star", "score", "overall", "intent"}
WEAKER_NAMES |= {"tag", "tags", "stance", "topic", "liked", "y"}
OTHER_NAMES = {"id", "ids", "annotator", "rater", "worker", "user", "author", "by", "name", "version"}
OTHER_NAMES |= {"date", "time", "year", "month", "day", "duration", "lang", "language", "country", "location"}
OTHER_NAMES |= {"source", "split", "fold", "status", "state", "finished", "progress", "channel", "verified"}
OTHER_NAMES |= {"confidence", "count", "length", "predicted", "prediction", "predictions", "drafts"}
OTHER_NAMES |= {"retweet", "retweets", "replies", "likes", "views", "followers", "thumbs", "helpful"}
LEAST_SCORE = 0.35
FEELINGS = re.compile(r"pos|neg|neutral|good|bad|happ|sad|joy|ang[er]|fear|love|(dis|un)?satisf")


def likely_labels(profiles: Sequence[Profile]) -> Options:
    """A column of classes, or several of 0/1 marks, shares or counts."""
    scores = [(_score(profile), profile.name) for profile in profiles]
    score, name = max(scores, key=lambda scored: scored[0], default=(0, ""))
    single = {"label": name} if score > LEAST_SCORE else {}
    numbers = [p for p in profiles if not p.within and not p.is_named(OTHER_NAMES - {"predicted", "count"})]
    marks, counts = _longest_run(numbers, _mark_words), _longest_run(numbers, _are_counts)
    shares = _longest_run(numbers, _are_shares)
    if len(shares) > 1 and (score < 3 or all("probability" in profile.words for profile in shares)):
        return {"votes": [profile.name for profile in shares]}
    if len(marks) > 1 and (score < 3 or all(profile.is_named(LABEL_NAMES) for profile in marks)):
        return {"label": [profile.name for profile in marks]}
    rival = bool(single) and name not in [profile.name for profile in counts]
    if len(counts) > 1 + rival and score < 2:
        return {"votes": [profile.name for profile in counts]}
    return single


def _score(profile: Profile) -> float:
    """0 for what cannot be classes, about 1 for what can, and 3 or more where name or values say so."""
    if max(map(len, profile.counts), default=0) < 100 and (
        joined := labels.combination(list(profile.counts), False)
    ):
        profile = replace(
            profile, values=[part for value in profile.values for part in value.split(joined[1])]
        )
    values, counts = profile.values, profile.counts
    is_named = profile.is_named(LABEL_NAMES)
    if len(counts) < 2 or profile.kind == "date" or np.mean(list(map(len, counts))) > 60:
        return 0
    if not labels.are_classes(list(counts), len(values)) or len(counts) == len(values) > 5:
        return 0
    if (
        profile.per_row == len(counts) and len(set(counts.values())) == 1
    ):  # every row lists all choices on offer
        return 0
    keys = set(map(labels.key, counts))
    score = 1 + 3 * is_named + 1.5 * profile.is_named(WEAKER_NAMES)
    score += 2 * np.mean([bool(FEELINGS.match(key)) for key in keys])
    if profile.is_named(OTHER_NAMES):
        score *= 0.4 if is_named else 0.1
    if profile.kind == "number":
        score *= 0.2 if any(re.search(r"[.,]\d|\d{4}", key) for key in keys) else 0.9  # amounts and years
    is_lopsided = max(counts.values()) > 0.99 * len(values)
    return float(score * profile.filled**0.5 * (0.3 if is_lopsided else 1) * (1 - min(len(keys), 50) / 200))


def _longest_run(profiles: Sequence[Profile], test: Callable[[Profile], object]) -> list[Profile]:
    """Of neighbouring columns that pass the test alike."""
    return max((list(run) for passed, run in groupby(profiles, test) if passed), key=len, default=[])


def _mark_words(profile: Profile) -> set[str] | None:
    """The words in which a column says yes and no. The columns of one set of labels use the same."""
    keys = set(map(labels.key, profile.counts)) if len(profile.counts) < 9 else set()
    spellings = ({"0", "1"}, {"true", "false"}, {"x"})
    return next((words for words in spellings if keys and keys <= words), None)


def _are_counts(profile: Profile) -> bool:
    return "0" in profile.counts and all(labels.tidy(value).isdecimal() for value in profile.counts)


def _are_shares(profile: Profile) -> bool:
    share = re.compile(r"0?[.,]\d+|0|1([.,]0+)?|[\d.]+e-\d+|\d{1,3}([.,]\d+)?%", re.IGNORECASE)
    fitting = sum(count for value, count in profile.counts.items() if share.fullmatch(value))
    return fitting > 0.9 * len(profile.values) and not _mark_words(profile) and not _are_counts(profile)
