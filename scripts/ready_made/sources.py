"""The texts that the ready-made models learn from. Each reader returns the columns text and label."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import polars as pl

SCHEMA = {"text": pl.String, "label": pl.String}


def labelled_csv(path: str) -> pl.DataFrame:
    return pl.read_csv(path, columns=list(SCHEMA), infer_schema=False)


def emotions(path: str, groups: dict[str, list[str]]) -> pl.DataFrame:
    """GoEmotions' rows whose emotions all lie in one of these groups."""
    names = Path(path).with_name("labels.txt").read_text("utf-8").split()
    group_of = {str(names.index(name)): group for group, listed in groups.items() for name in listed}
    frame = pl.read_csv(path, separator="\t", has_header=False, infer_schema=False)
    found = [{group_of.get(number) for number in cell.split(",")} for cell in frame[:, 1]]
    labels = [each.pop() if len(each) == 1 else None for each in found]
    return pl.DataFrame({"text": frame[:, 0], "label": labels}).drop_nulls()


def pros_and_cons(path: str) -> pl.DataFrame:
    """Less the cons that say that there are none, and likewise the pros."""
    matches = (re.search(r"<(Pros|Cons)>(.+)</", line) for line in _lines(path))
    rows = [(m[2].strip(), "positive" if m[1] == "Pros" else "negative") for m in matches if m]
    frame = pl.DataFrame(rows, SCHEMA, orient="row")
    return frame.filter(~pl.col("text").str.contains(r"(?i)\b(none|nothing|n/a|any|yet)\b"))


def rated_features(path: str) -> pl.DataFrame:
    """The sentences whose product features, as in `battery[-2]##Text`, are all rated on the same side."""
    rows = []
    for ratings, _, text in (line.partition("##") for line in _lines(path)):
        if text and len(signs := set(re.findall(r"\[([+-])\d\]", ratings))) == 1:
            rows.append((text.strip(), "positive" if signs == {"+"} else "negative"))
    return pl.DataFrame(rows, SCHEMA, orient="row")


def sentences(path: str) -> pl.DataFrame:
    """Unlabelled lines of up to 40 words, without the spaces that a tokenizer has put around punctuation."""
    lines = (re.sub(r" (?=[.,:;!?)])|(?<=\() ", "", line.strip()) for line in _lines(path))
    return pl.DataFrame(
        [(line, None) for line in lines if 3 <= len(line.split()) <= 40], SCHEMA, orient="row"
    )


def _lines(path: str) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        for name in sorted(archive.namelist()):
            if name.endswith(".txt") and "README" not in name:
                yield from archive.read(name).decode("utf-8", "replace").split("\n")
