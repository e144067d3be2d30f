"""The default recipe on twelve texts of 1 MB, beside the same bytes as short texts.

    python -m benchmarks.long_texts --data DIR

The texts are Sentiment140's tweets, as they are or respelled, and a long text joins tweets of one class. `Classifier`
fits, predicts the same texts, and explains the first (or the first 1,000 short ones); `train.py` reads them from a
CSV file. Each runs in a fresh process. Time is after the imports, except for `train.py`. Memory is the
process's peak so far.
"""

import argparse
import csv
import json
import re
import sys
import tempfile
import zlib
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from benchmarks.corpora import POLARITY, columns, records, tweets, write
from benchmarks.measuring import measure, peak, table, timed

TEXTS, EXPLAINED = 12, 1000
HAN = range(0x4E00, 0x4E00 + 5000)
HEAD = ["kind", "texts", "fit, s", "MB", "predict, s", "MB", "explain, s a MB", "MB", "train.py, s", "MB"]


def in_han(text: str) -> str:
    """Each word becomes one or two Chinese characters, always the same."""
    codes = [(zlib.crc32(word.encode()), word) for word in text.lower().split()]
    return "".join(chr(HAN[code % len(HAN)]) + chr(HAN[code % 997]) * (len(word) > 3) for code, word in codes)


KINDS: dict[str, Callable[[str], str]] = {
    "words": lambda text: text.strip() + " ",
    "no_spaces": lambda text: "".join(text.split()),
    "one_word": lambda text: re.sub("[^a-z]", "", text.lower()),
    "chinese": in_han,
}


def write_rows(data: Path, kind: str, size: int, short: Path, long: Path) -> None:
    """Two files with the same bytes of text. No long text has more than `size`."""
    labels, groups = [POLARITY["0"], POLARITY["4"]], []
    for label in labels:
        source = cycle(KINDS[kind](text) for text, given in tweets(data, "train") if given == label)
        for _ in range(TEXTS // len(labels)):
            texts, room = [], size
            while (room := room - len((text := next(source)).encode())) >= 0:
                texts.append(text)
            groups.append((list(filter(None, texts)), label))
    write(short, [("text", "label"), *((text, label) for texts, label in groups for text in texts)])
    write(long, [("text", "label"), *(("".join(texts), label) for texts, label in groups)])


def work(file: Path) -> list[float]:
    """The number of texts, then the seconds and megabytes of each step."""
    from moodbag import Classifier, fitting, presets  # noqa: F401 (fit would import them while it is timed)

    csv.field_size_limit(sys.maxsize)
    (_, *texts), (_, *labels) = columns(records(file))
    model, explained = Classifier(trainer="cpu"), texts[: 1 if len(texts) == TEXTS else EXPLAINED]
    figures = [timed(model.fit, texts, labels)[0], peak(), timed(model.predict, texts)[0], peak()]
    seconds = sum(timed(model.explain, text)[0] for text in explained)
    return [len(texts), *figures, seconds * 1e6 / len("".join(explained).encode()), peak()]


def compared(data: Path, kind: str, megabytes: float) -> list[list[str]]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        *files, out = (Path(scratch, name) for name in ("short.csv", "long.csv", "out"))
        write_rows(data, kind, int(1e6 * megabytes), *files)
        for file in files:
            measure([sys.executable, "-m", "benchmarks.long_texts", "--data", data, "--file", file], out)
            count, *figures = json.loads(out.read_text())
            keys = ["data=file", f"data.train='{file}'", "trainer=cpu", f"out='{file.with_suffix('')}'"]
            figures += measure([sys.executable, "train.py", *keys], out)
            rows.append([kind, f"{count:,}", *map(format, figures, cycle([".2f", ",.0f"]))])
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.long_texts", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds sentiment140/")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--megabytes", type=float, default=1, help="of each long text")
    parser.add_argument("--file", type=Path, help="measure only `Classifier` on this file, in this process")
    given = parser.parse_args()
    if given.file:
        print(json.dumps(work(given.file)))
    else:
        print(
            table(HEAD, [row for kind in given.kinds for row in compared(given.data, kind, given.megabytes)])
        )
