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
POSSIBLE, LIKELY, SURE = 0.35, 2, 3  # a column's score as the one of classes
FEELINGS = re.compile(r"pos|neg|neutral|good|bad|happ|sad|joy|ang[er]|fear|love|(dis|un)?satisf")


def likely_labels(profiles: Sequence[Profile]) -> Options:
    """One column of classes, or else neighbouring columns of shares, 0/1 marks or counts, one for each label."""
    score, name = max(((_score(p), p.name) for p in profiles), key=lambda scored: scored[0], default=(0, ""))
    single = {"label": name} if score > POSSIBLE else {}
    numbers = [p for p in profiles if not p.within and not p.is_named(OTHER_NAMES - {"predicted", "count"})]
    shares, marks, counts = (_longest_run(numbers, test) for test in (_are_shares, _mark_words, _are_counts))
    if len(shares) > 1 and (score < SURE or all("probability" in profile.words for profile in shares)):
        return {"votes": [profile.name for profile in shares]}
    if len(marks) > 1 and (score < SURE or all(profile.is_named(LABEL_NAMES) for profile in marks)):
        return {"label": [profile.name for profile in marks]}
    # Two columns of counts beside a column of classes are more often figures such as helpful and total.
    least_counts = 3 if single and name not in [profile.name for profile in counts] else 2
    if len(counts) >= least_counts and score < LIKELY:
        return {"votes": [profile.name for profile in counts]}
    return single


def _score(profile: Profile) -> float:
    """0 for what cannot be classes, about 1 for what can, and `SURE` or more where name or values say so."""
    if not _can_be_classes(profile := _uncombined(profile)):
        return 0
    keys, is_named = set(map(labels.key, profile.counts)), profile.is_named(LABEL_NAMES)
    score = 1 + 3 * is_named + 1.5 * profile.is_named(WEAKER_NAMES)
    score += 2 * np.mean([bool(FEELINGS.match(key)) for key in keys])
    if profile.is_named(OTHER_NAMES):
        score *= 0.4 if is_named else 0.1
    if profile.kind == "number":
        score *= 0.2 if any(re.search(r"[.,]\d|\d{4}", key) for key in keys) else 0.9  # amounts and years
    if max(profile.counts.values()) > 0.99 * len(profile.values):
        score *= 0.3
    fewer_is_better = 1 - min(len(keys), 50) / 200
    return float(score * profile.filled**0.5 * fewer_is_better)


def _uncombined(profile: Profile) -> Profile:
    """With values such as `price#staff` split into their labels."""
    is_short = all(len(value) < 100 for value in profile.counts)
    if not is_short or not (joined := labels.combination(list(profile.counts), are_few=False)):
        return profile
    _, mark = joined
    return replace(profile, values=[part for value in profile.values for part in value.split(mark)])


def _can_be_classes(profile: Profile) -> bool:
    values, counts = profile.values, profile.counts
    if len(counts) < 2 or profile.kind == "date" or np.mean(list(map(len, counts))) > 60:
        return False
    never_repeats = len(counts) == len(values) > 5
    lists_every_choice = profile.per_row == len(counts) and len(set(counts.values())) == 1
    return labels.are_classes(list(counts), len(values)) and not never_repeats and not lists_every_choice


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
