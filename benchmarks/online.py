"""fastText and Vowpal Wabbit on words and bigrams, with the cleaning, shuffling and files that they need."""

import random
from pathlib import Path
from typing import Any, Self

_SPACED = [(bytes([mark]), b" %c " % mark) for mark in b'.,!?()"']
_PLAIN = bytes.maketrans(b":|\r\t\0", b";/   ")  # the first two are syntax to Vowpal Wabbit


def cleaned(texts: list[str]) -> list[bytes]:
    """Lower case, with punctuation set apart. All texts go through each step at once, for speed."""
    joined = "\n".join([text.replace("\n", " ") for text in texts]).lower().encode().translate(_PLAIN)
    for mark, spaced in _SPACED:
        joined = joined.replace(mark, spaced)
    return joined.split(b"\n")


def write_shuffled(file: Path, texts: list[str], labels: list[str], prefixes: dict[str, bytes]) -> str:
    """Both learn online, and would forget the first class of a sorted file."""
    lines = [prefixes[label] + line for label, line in zip(labels, cleaned(texts), strict=True)]
    random.Random(0).shuffle(lines)
    file.write_bytes(b"\n".join(lines) + b"\n")
    return str(file)


class FastText:
    def __init__(self, folder: Path, **options: Any) -> None:
        import fasttext

        self.train, self.folder, self.options = fasttext.train_supervised, folder, options

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        prefixes = {label: f"__label__{label} ".encode() for label in set(labels)}
        file = write_shuffled(self.folder / "train.txt", texts, labels, prefixes)
        self.model = self.train(file, wordNgrams=2, thread=2, verbose=0, **self.options)
        return self

    def predict(self, texts: list[str]) -> list[str]:
        found, _ = self.model.predict([line.decode() for line in cleaned(texts)])
        return [labels[0].removeprefix("__label__") for labels in found]


class VowpalWabbit:
    """Two classes. It parses in one thread and learns in another.

    It predicts from a file, which is faster than a call a text even though it must load the model.
    """

    def __init__(self, folder: Path, options: str) -> None:
        from vowpalwabbit import Workspace

        self.workspace, self.folder, self.options = Workspace, folder, options.split()

    def fit(self, texts: list[str], labels: list[str]) -> Self:
        self.classes = sorted(set(labels))
        prefixes = dict(zip(self.classes, (b"-1 | ", b"1 | "), strict=True))
        file = write_shuffled(self.folder / "train.vw", texts, labels, prefixes)
        self.model = self.workspace(arg_list=["--quiet", "-d", file, "--ngram", "2", *self.options])
        return self

    def save(self) -> None:
        """Not timed, since no other side has to save its model."""
        self.model.save(str(self.folder / "model.vw"))

    def predict(self, texts: list[str]) -> list[str]:
        model, asked, answers = (self.folder / name for name in ("model.vw", "test.vw", "answers.txt"))
        asked.write_bytes(b"| " + b"\n| ".join(cleaned(texts)) + b"\n")
        self.workspace(
            arg_list=list(map(str, ["--quiet", "-t", "-i", model, "-d", asked, "-p", answers]))
        ).finish()
        return [self.classes[float(margin) > 0] for margin in answers.read_text().split()]
