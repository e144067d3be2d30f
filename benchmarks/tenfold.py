"""Ten times the tweets, with the vocabulary that so many real tweets would have.

    python -m benchmarks.tenfold DATA OUT

Heaps' law says that n rows hold K n^b distinct words, and likewise bigrams. Each exponent b is measured between
a random quarter of the real rows and all of them. The real rows are then followed by nine altered copies:

1. Words that occur once stand for the words not yet seen. As many as the law asks for get a new ending.
2. Other words trade places within their class, which makes new bigrams and keeps each class's word counts.
   Every row gives up a word; the number of trades follows the bigrams that the law still asks for.
3. A row that equals an earlier one gets words of its class appended until it does not.

A word is a run of letters, digits and underscores, in lower case. The copies hold no new knowledge, so accuracy
on the real test rows compares the sides with each other, and says nothing of 1.7 million real tweets.

Nearly every copy differs from its original in some word, so a split takes them for different texts and leaves none
out. A held-out row then has its other versions in training, which flatters `val/*` and would mislead a search
for c. So every benchmark on this set fixes c, and scores only the real test rows.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.corpora import POLARITY, columns, tweets, write
from benchmarks.measuring import table

COPIES = 10


def vocabulary(texts: pl.Series) -> list[pl.Series]:
    """Hashes of the distinct words, and of the distinct bigrams."""
    frame = texts.str.to_lowercase().str.extract_all(r"\w+").to_frame("word").with_row_index().explode("word")
    word, row = pl.col("word"), pl.col("index")
    frame = frame.drop_nulls().with_columns(word.hash())
    pairs = frame.select(pl.struct(word, before=word.shift()).hash().filter(row == row.shift()))
    return [frame["word"].unique(), pairs.to_series().unique()]


def sizes(found: list[pl.Series]) -> np.ndarray:
    return np.array([len(hashes) for hashes in found])


def grow(texts: list[str], labels: list[str]) -> tuple[list[str], str]:
    """The rows, copy after copy, and a table of their vocabulary beside the law's."""
    random, real, classes = np.random.default_rng(0), pl.Series("piece", texts), np.array(labels)
    pieces = real.str.extract_all(r"\w+|\W+").to_frame().with_row_index("row").explode("piece")
    piece, row = pieces["piece"].fill_null(""), pieces["row"].to_numpy()
    is_word = piece.str.contains(r"^\w").to_numpy()
    words, once = (
        np.flatnonzero(is_word),
        np.flatnonzero(is_word & piece.str.to_lowercase().is_unique().to_numpy()),
    )
    pools = {label: words[classes[row[words]] == label] for label in sorted(set(labels))}

    subsets = {share: real.sample(fraction=share, seed=0) for share in (1 / 16, 1 / 4, 1 / 2)}
    counts = {share: sizes(vocabulary(subset)) for share, subset in subsets.items()}
    counts[1] = sizes(found := vocabulary(real))
    exponents = np.log(counts[1] / counts[1 / 4]) / np.log(4)

    rows, seen, bigrams_a_trade = list(texts), set(texts), 1.0
    for copy in range(2, COPIES + 1):
        new_words, new_bigrams = np.maximum(counts[1] * copy**exponents - sizes(found), 0).astype(int)
        coined = random.permutation(once)[:new_words]
        free = random.permutation(np.setdiff1d(words, coined))
        trades = int(max(new_bigrams - 2 * len(coined), 0) / bigrams_a_trade)
        first_of_row = np.unique(row[free], return_index=True)[1]
        traded = np.concatenate([free[first_of_row], np.delete(free, first_of_row)])
        traded, source = traded[: max(trades, len(first_of_row))], np.arange(len(piece))
        for label in pools:
            places = traded[classes[row[traded]] == label]
            source[places] = random.permutation(places)
        altered = piece.gather(source).scatter(coined, piece.gather(coined) + "q" + chr(ord("a") + copy))
        made = (
            pieces.with_columns(altered).group_by("row", maintain_order=True).agg(pl.col("piece").str.join())
        )
        for text, label in zip(made["piece"], labels, strict=True):
            while text in seen:
                text += " " + piece[int(random.choice(pools[label]))]
            seen.add(text)
            rows.append(text)
        before, added = sizes(found), vocabulary(pl.Series(rows[-len(texts) :]))
        found = [pl.concat(pair).unique() for pair in zip(found, added, strict=True)]
        counts[copy] = sizes(found)
        bigrams_a_trade = max((counts[copy][1] - before[1] - 2 * len(coined)) / len(traded), 0.1)

    head = ["tweets", "rows", "distinct words", "Heaps' law", "distinct bigrams", "Heaps' law"]
    lines = []
    for share in (*subsets, 1, 2, 5, COPIES):
        law = counts[1] * share**exponents
        figures = (share * len(texts), counts[share][0], law[0], counts[share][1], law[1])
        lines.append(["real" if share <= 1 else "made", *(f"{figure:,.0f}" for figure in figures)])
    return rows, table(head, lines)


def build(data: Path, out: Path) -> None:
    texts, labels = columns(tweets(data, "train"))
    rows, growth = grow(texts, labels)
    codes = {label: code for code, label in POLARITY.items()}
    made = (
        [codes[label], "", "", "NO_QUERY", "", text]
        for text, label in zip(rows, labels * COPIES, strict=True)
    )
    write(out / "sentiment140" / "train.csv", made)
    for file in (data / "sentiment140").glob("test*.csv"):
        shutil.copyfile(file, out / "sentiment140" / file.name)
    (out / "growth.md").write_text(growth, "utf-8")  # last, so that it marks a finished set


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
