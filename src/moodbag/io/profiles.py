"""What a table's columns hold, judged from a sample: which row is a header, and which column has the texts."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from moodbag.io.chunk import Chunk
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
BLANKS = {"", "nan", "na", "n/a", "#n/a", "null"}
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
        kind, count = Counter(map(_kind, sample)).most_common(1)[0] if sample else ("words", 0)
        return kind if count >= 0.9 * len(sample) else "words"

    @cached_property
    def words(self) -> list[str]:
        """Of the name, in lower case: `replyContent` and `reply_content` have the same two."""
        return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower())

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
    """The fullest column of words that say most. Compression finds little in classes or canned replies."""

    def score(profile: Profile) -> float:
        sample = [value[:500] for value in profile.values[:: len(profile.values) // 300 + 1]]
        information = min(len(zlib.compress("\n".join(sample).encode())) / len(sample), 60)
        spaced = sum(" " in value or not value.isascii() for value in sample) / len(sample)
        distinct = len(set(sample)) / len(sample)
        by_name = 0.2 if profile.is_named(OTHER_TEXT_NAMES) else 1
        by_name *= (
            4
            if profile.words[-1:] and profile.words[-1] in TEXT_NAMES
            else 2
            if profile.is_named(TEXT_NAMES)
            else 1
        )
        return profile.filled * information * (spaced + 0.1) * distinct**0.5 * by_name * 0.8**profile.depth

    return max((p for p in profiles if p.values and p.kind == "words"), key=score, default=None)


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


def is_header(row: Sequence[str | None], body: pl.DataFrame) -> bool:
    """Whether this row names the columns of `body`, or is one more of its rows."""
    votes = 0
    for cell, profile in zip(row, map(_plain_profile, body), strict=False):
        if (cell or "").strip().lower() in BLANKS:
            continue
        vote, words = _likeness(cell, profile), len(str(cell).split())
        if not vote and profile.kind == "words":  # among texts, a name is short or a question
            vote = 1 if words > 3 and not str(cell).endswith(("?", ":")) else -1 if words == 1 else 0
        votes += vote
    return votes <= 0


def without_second_header(chunk: Chunk, name: str) -> Chunk:
    """Survey tools put one or two more rows under the header: the questions, and their ids as JSON."""
    head = chunk.frame.head(8).rows()
    filled = [at for at, row in enumerate(head) if any((cell or "").strip() for cell in row)]
    if len(filled) < 3:
        return chunk
    first, second, third = filled[:3]
    if _is_of_objects(head[second]) and not _is_of_objects(head[first]) and not _is_of_objects(head[third]):
        end, what = second + 1, "two more header rows"
    elif len(body := chunk.frame[second:200]) >= 5 and _labels_the_columns(head[first], body):
        end, what = first + 1, "a second header row"
    else:
        return chunk
    notes = [f"{name}: left out {what}."]
    return replace(chunk, frame=chunk.frame[end:], first_row=chunk.first_row + end, notes=notes)


def _is_of_objects(row: Sequence[str | None]) -> bool:
    objects = sum(isinstance(parsed(cell), dict) for cell in row)
    return objects > 1 and objects > len(list(filter(None, row))) / 2


def _labels_the_columns(row: Sequence[str | None], body: pl.DataFrame) -> bool:
    """No cell is like its column, and two are plainly unlike, starting with that above the ids or dates.

    The column of a tick box is left out of account, since the box's name is also its one value.
    """
    first = _plain_profile(body.to_series())
    if first.kind == "words" or _likeness(row[0], first) >= 0:
        return False
    votes = [
        0
        if len(profile.counts) == 1 and cell in profile.counts and profile.kind == "words"
        else _likeness(cell, profile)
        for cell, profile in zip(row, map(_plain_profile, body), strict=True)
    ]
    unlike = [cell for cell, vote in zip(row, votes, strict=True) if vote < 0]
    return max(votes) <= 0 and len(unlike) > 1 and any(unlike)


def _likeness(cell: str | None, profile: Profile) -> int:
    """1 if the cell could be one of the column's values, -1 if not, and 0 if there is no telling."""
    if not profile.values:
        return 0
    if not (cell := (cell or "").strip()):
        return -1 if profile.filled == 1 else 0
    if cell in profile.counts:
        return 1
    if profile.kind != "words":
        return 1 if _kind(cell) == profile.kind else -1
    return -1 if len(profile.counts) <= min(len(profile.values) / 2, 20) else 0


def _plain_profile(cells: pl.Series) -> Profile:
    values = cells.str.strip_chars().replace("", None).drop_nulls().to_list()
    return Profile(cells.name, values, len(values) / max(len(cells), 1))


def _kind(value: str) -> str:
    return next((kind for kind, form in _KINDS.items() if form.fullmatch(value[:300])), "words")
