"""The preparation of the named sets that come from SemEval's tweets: `tweeteval` and `targets`."""

import html
import re
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from moodbag.io.strings import as_strings


@dataclass(frozen=True, kw_only=True)
class SemEval:
    """Join SemEval's tab-separated files, and clean their tweets as TweetEval's authors did."""

    columns: list[str]  # after the id; the text comes last
    labels: list[str]  # rows with others are left out. TweetEval numbers them in this order.
    parts: dict[str, list[str]]  # each file to write, and those that it joins
    # TweetEval's own parts, from NAME_text.txt and NAME_labels.txt. No other part repeats their texts, or its own.
    official: list[str] = field(default_factory=list)

    def __call__(self, files: list[Path], folder: Path) -> None:
        lines = {
            file.name: file.read_bytes().decode(errors="replace").removesuffix("\n").split("\n")
            for file in files
        }
        seen = []
        for name in self.official:
            texts = [text.strip() for text in lines[f"{name}_text.txt"]]
            labels = [self.labels[int(number)] for number in lines[f"{name}_labels.txt"]]
            pl.DataFrame({"text": texts, "label": labels}).write_csv(folder / f"{name}.csv")
            seen += _keys(_cleaned(texts)).to_list()
        for name, sources in self.parts.items():
            rows = self._rows([line for source in sources for line in lines[source]])
            if self.official:
                keys = _keys(rows["text"])
                rows = rows.filter(keys.is_first_distinct() & ~keys.is_in(seen))
            rows.write_csv(folder / name)

    def _rows(self, lines: list[str]) -> pl.DataFrame:
        """Quotation marks are part of the tweets, so the lines are not read as CSV."""
        names = ["id", *self.columns]
        rows = pl.Series(lines).str.splitn("\t", len(names)).struct.rename_fields(names).struct.unnest()
        rows = rows.filter(pl.col("label").is_in(self.labels), pl.col("text").is_not_null())
        return rows.select(_cleaned(rows["text"].to_list()).alias("text"), pl.exclude("id", "text"))


def _cleaned(tweets: list[str]) -> pl.Series:
    escape = re.compile(r"\\u([0-9a-fA-F]{4})")
    decoded = [escape.sub(lambda found: chr(int(found[1], 16)), html.unescape(tweet)) for tweet in tweets]
    texts = (
        as_strings(decoded, "tweets").str.replace_all(r"https?://\S+", "").str.replace_all(r"@\w+", "@user")
    )
    return texts.str.replace_all("\t", " ").str.strip_chars()


def _keys(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(r"\W", "")
