"""ARFF as Weka writes it. The library reads all of it but dates, row weights and capitals in \\uXXXX."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from moodbag.io.chunk import Chunk
from moodbag.io.header import fold, names_from
from moodbag.io.strings import as_strings

_DATE = re.compile(r"""(\s*@attribute\s+(?:'(?:\\.|[^'\\])*'|"[^"]*"|\S+))\s+date\b""", re.IGNORECASE)
_WEIGHT = re.compile(r"(?<=[,\s}])\{\s*([\d.eE+-]+)\s*\}\s*$")
_ESCAPE = re.compile(r"\\(?:\\|u[0-9A-Fa-f]{4})")


def read(lines: Iterable[str], wanted: Sequence[str]) -> Chunk:
    import arff

    dates: set[int] = set()
    weights: list[str | None] = []
    table = arff.load(_plain(lines, dates, weights))
    names, types = map(list, zip(*table["attributes"], strict=True))
    # Weka's convention: the text is the string attribute, and the class comes last.
    unmet = set(map(fold, wanted)) - set(map(fold, names))
    strings = [at for at, kind in enumerate(types) if kind == "STRING" and at not in dates]
    if "text" in unmet and len(strings) == 1:
        names[strings[0]] = "text"
    if "label" in unmet and isinstance(types[-1], list):
        names[-1] = "label"
    *names, weight = names_from([*names, "row weight"])
    columns = dict(zip(names, zip(*table["data"], strict=True), strict=False))
    if any(weights):
        columns[weight] = tuple(given or "1" for given in weights)
    frame = pl.DataFrame({name: as_strings(values, name) for name, values in columns.items()})
    return Chunk(frame, 1, weight=weight if any(weights) else None)


def _plain(lines: Iterable[str], dates: set[int], weights: list[str | None]) -> Iterator[str]:
    """The lines as the library knows them. The dates' positions and the rows' weights are noted on the way."""
    attributes, in_data = 0, False
    for line in lines:
        start = line.lstrip()[:10].lower()
        if not in_data:
            if date := _DATE.match(line):
                dates.add(attributes)
                line = f"{date[1]} string"
            attributes += start == "@attribute"
            in_data = start.startswith("@data")
        elif start and not start.startswith("%"):
            weight = _WEIGHT.search(line) if "{" in line else None
            weights.append(weight and weight[1])
            line = line[: weight.start()].rstrip().removesuffix(",") if weight else line
        yield _ESCAPE.sub(lambda found: found[0].lower(), line) if "\\u" in line else line
