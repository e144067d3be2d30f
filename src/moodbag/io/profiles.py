"""What a table's columns hold, judged from a sample: for finding headers, and for suggesting columns."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from moodbag.io.nested import as_cells, leaves, parsed

SAMPLE_ROWS = 2_000
SHOWN_COLUMNS = 30
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = rf"\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[ -]{_MONTH}[ ,-]+\d{{2,4}}|{_MONTH} \d\d?\w*,? \d\d"
_KINDS = {
    "number": re.compile(r"[-+$€£]?\d*[.,]?\d+(?:e[-+]?\d+)?%?", re.IGNORECASE),
    "date": re.compile(rf"(?:\w{{3}},? )?(?:{_DAY}).{{0,25}}", re.IGNORECASE),
    "code": re.compile(r"(?=.*(?:\d|://|@))[!-~]+"),  # an id, a link or an address
}
TEXT_NAMES = {"text", "selftext", "content", "body", "review", "comment", "comments", "tweet", "post"}
TEXT_NAMES |= {"message", "sentence", "phrase", "feedback", "utterance", "headline"}
OTHER_TEXT_NAMES = {"reply", "replies", "developer", "owner", "user", "author", "name", "location", "url"}
OTHER_TEXT_NAMES |= {"selected", "quoted", "retweeted", "includes", "parent", "html", "note", "notes", "id"}


@dataclass(frozen=True)
class Profile:
    name: str
    values: list[str]  # none is empty; a list gives each of its items
    filled: float  # the share of the rows that have a value
    within: str | None = None  # the list that holds the values, by its dotted name
    depth: int = 0
    per_row: float = 1  # values, in the rows that have any

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.values)

    @cached_property
    def kind(self) -> str:
        """Of nine values in ten: number, date or code. Otherwise words."""
        sample = self.values[:: len(self.values) // 200 + 1]
        kind, count = Counter(map(kind_of, sample)).most_common(1)[0] if sample else ("words", 0)
        return kind if count >= 0.9 * len(sample) else "words"

    @cached_property
    def words(self) -> list[str]:
        """Of the name, in lower case: `replyContent` and `reply_content` have the same two."""
        return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())

    @property
    def has_few_values(self) -> bool:
        """As classes do."""
        return len(self.counts) <= min(len(self.values) / 2, 20)

    def is_named(self, names: Collection[str]) -> bool:
        return any(word in names for word in self.words)


def profiles_of(frame: pl.DataFrame) -> list[Profile]:
    """One for each column, or for each field inside a column of objects."""
    profiles = []
    for cells in frame:
        values: dict[tuple[str, str | None], list[object]] = defaultdict(list)
        rows = Counter[tuple[str, str | None]]()
        for cell in cells.str.strip_chars().replace("", None).drop_nulls():
            inner = parsed(cell)
            found = [
                leaf
                for leaf in leaves(cell if inner is None else inner, cells.name)
                if leaf[2] not in (None, "")
            ]
            for name, within, value in found:
                values[name, within].append(value)
            rows.update({leaf[:2] for leaf in found})
        for (name, within), found_values in (values or {(cells.name, None): []}).items():
            depth = name.count(".") - cells.name.count(".")
            filled = rows[name, within] / max(len(cells), 1)
            per_row = len(found_values) / max(rows[name, within], 1)
            profiles.append(
                Profile(name, as_cells(found_values)[0].to_list(), filled, within, depth, per_row)
            )
    return profiles


def likely_text(profiles: Sequence[Profile]) -> Profile | None:
    """The column of words that is fullest and says most. A few single words are classes, and never texts."""
    worded = [profile for profile in profiles if profile.values and profile.kind == "words"]
    texts = [p for p in worded if not p.has_few_values or any(map(_is_phrase, p.counts))]
    return max(texts, key=_text_score, default=None)


def _text_score(profile: Profile) -> float:
    sample = [value[:500] for value in profile.values[:: len(profile.values) // 300 + 1]]
    # Compressed bytes a row: few for canned replies, however long.
    information = min(len(zlib.compress("\n".join(sample).encode())) / len(sample), 60)
    phrases = sum(map(_is_phrase, sample)) / len(sample)
    distinct = len(set(sample)) / len(sample)
    score = profile.filled * information * (phrases + 0.1) * distinct**0.5 * 0.8**profile.depth
    if profile.is_named(TEXT_NAMES):
        score *= 4 if profile.words[-1] in TEXT_NAMES else 2  # review_text, as against review_title
    return score * 0.2 if profile.is_named(OTHER_TEXT_NAMES) else score


def _is_phrase(value: str) -> bool:
    """Some scripts have no spaces."""
    return " " in value or not value.isascii()


def table_of(profiles: Sequence[Profile], chosen: Collection[str]) -> str:
    """The columns, each with how full it is and an example. The `chosen` are shown even if there are many."""
    shown = [p for at, p in enumerate(profiles) if at < SHOWN_COLUMNS or p.name in chosen]
    rows = [("column", "filled", "example")]
    for profile in shown:
        filled = "<1%" if 0 < profile.filled < 0.01 else f"{profile.filled:.0%}"
        rows.append((shortened(profile.name, 60), filled, shortened("".join(profile.values[:1]), 50)))
    width = max(len(name) for name, _, _ in rows)
    lines = [f"  {name:<{width}}  {filled:>6}  {example}".rstrip() for name, filled, example in rows]
    return "\n".join(lines + [f"  and {len(profiles) - len(shown):,} more"] * (len(profiles) > len(shown)))


def shortened(text: str, size: int) -> str:
    """On one line, and without the control characters that a terminal would obey."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * size]).split())
    return text if len(text) <= size else text[: size - 3] + "..."


def kind_of(value: str) -> str:
    return next((kind for kind, form in _KINDS.items() if form.fullmatch(value[:300])), "words")
