"""Where a labeller's answers are kept: a training file, or a blind sheet. Each write returns once on disk."""

import json
from dataclasses import replace
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moodbag.errors import MoodbagError
from moodbag.evaluation.sheets import Answer, Question, Sheet
from moodbag.io.header import fold
from moodbag.io.journal import Journal, Record
from moodbag.replacing import replacing
from moodbag.web.posts import Posts

SAMPLED_ROW = "sampled_row"  # in a sample's lines: the place among the source's posts, from 1
Answers = dict[str, Answer]  # by post id, oldest first; None is a skip


class AskedPost(NamedTuple):
    text: str
    query: str | None


class TrainingFile:
    """A line an answer: `text`, `label`, perhaps `query`, and the source's other columns.

    Copies of a post are asked once. In a sample they are not, since it must hold each text as often as it was drawn.
    """

    def __init__(
        self, posts: Posts, order: np.ndarray, question: Question, path: Path, is_sample: bool = False
    ) -> None:
        self.question, self.path, self._journal, self._posts = question, path, Journal(path), posts
        self._is_sample = is_sample
        self._rows: dict[str, int] = {}
        pairs = zip(order.tolist(), posts.texts[order], posts.queries[order], strict=True)
        for row, text, query in pairs:
            self._rows.setdefault(_post_id(text, query, row + 1 if is_sample else None), row)
        self.ids = self._rows.keys()
        self._others = _other_columns(posts)
        self._journal.append([])  # a place that cannot be written fails now

    def post(self, name: str) -> AskedPost:
        return AskedPost(self._posts.texts[self._rows[name]], self._posts.queries[self._rows[name]])

    def load(self) -> Answers:
        """Answers to posts that the source no longer has stay in the file, and are not counted."""
        records = self._journal.read(["label"])
        answers = {_record_id(record): self._answer(record["label"]) for record in records}
        if self._is_sample and answers.keys() - self.ids:
            raise MoodbagError(
                f"{self.path} holds answers that are not of this sample: --sample is smaller, or --seed or the "
                "posts have changed. Ask for the same sample again, or name another file with --out."
            )
        return {name: answer for name, answer in answers.items() if name in self.ids}

    def add(self, name: str, answer: Answer) -> None:
        text, query = self.post(name)
        label = answer[0] if answer and self.question.exclusive else answer
        record: dict[str, Any] = {"text": text, "label": label}
        record |= {"query": query} if query else {}
        record |= {SAMPLED_ROW: self._rows[name] + 1} if self._is_sample else {}
        record |= {kept: self._posts.columns[self._rows[name], own] for kept, own in self._others.items()}
        self._journal.append([record])

    def remove(self, names: set[str]) -> None:
        records = self._journal.read(["label"])
        self._journal.rewrite([record for record in records if _record_id(record) not in names])

    def _answer(self, label: Any) -> Answer:
        if label is None:
            return None
        path, labels = self.path, label if isinstance(label, list) else [label]
        if isinstance(label, list) == self.question.exclusive:
            held, fix = ("several labels", "Add") if self.question.exclusive else ("one label", "Leave out")
            raise MoodbagError(f"{path} has {held} a post. {fix} --several, or name another file with --out.")
        if strangers := [name for name in labels if name not in self.question.labels]:
            raise MoodbagError(
                f'{path} has the label "{strangers[0]}". List it in --labels, or name another file with --out.'
            )
        return labels


class FilledSheet:
    """A copy of a blind sheet, saved whole at each answer. A skipped row stays empty.

    A sheet does not show which row was answered last, so a hidden file beside it lists the ids in that order.
    """

    def __init__(self, source: Path, path: Path, encoding: str) -> None:
        self._sheet, self.path = Sheet.read(source, encoding=encoding), path
        if path.exists():
            blank, self._sheet = self._sheet, Sheet.read(path)
            if sorted(blank.ids) != sorted(self._sheet.ids):
                raise MoodbagError(f"{path} is not a copy of {source}. Name another file with --out.")
        self.question = self._sheet.question
        self._rows = {self._sheet.ids[row]: row for row in self._sheet.asked}
        self.ids = self._rows.keys()
        self._order_file = path.with_name(f".{path.name}.order")
        self._order: list[str] = (
            json.loads(self._order_file.read_bytes()) if self._order_file.exists() else []
        )

    def examples(self) -> list[dict[str, Any]]:
        sheet, asked = self._sheet, set(self._sheet.asked)
        rows = (row for row in range(len(sheet.ids)) if row not in asked)
        return [
            {"text": sheet.texts[r], "query": sheet.queries[r], "labels": sheet.answers[r] or []}
            for r in rows
        ]

    def post(self, name: str) -> AskedPost:
        return AskedPost(self._sheet.texts[self._rows[name]], self._sheet.queries[self._rows[name]])

    def load(self) -> Answers:
        answers, ranks = self._sheet.answers, {name: rank for rank, name in enumerate(self._order)}
        rows = sorted(self._rows.items(), key=lambda pair: ranks.get(pair[0], -1))
        return {name: answers[row] for name, row in rows if answers[row] is not None}

    def add(self, name: str, answer: Answer) -> None:
        self._order = [*(other for other in self._order if other != name), name]
        with replacing(self._order_file, durable=True) as stream:
            stream.write(json.dumps(self._order).encode())
        self._save({name: answer})

    def remove(self, names: set[str]) -> None:
        self._save(dict.fromkeys(names))

    def _save(self, changes: Answers) -> None:
        cells = zip(self._sheet.ids, self._sheet.answers, strict=True)
        sheet = replace(self._sheet, answers=[changes.get(name, answer) for name, answer in cells])
        sheet.save(self.path)
        self._sheet = sheet


AnswerFile = TrainingFile | FilledSheet


def _other_columns(posts: Posts) -> dict[str, str]:
    """The source's columns by their names in the result. Its own `label` becomes `source_label`."""
    written = {"text": posts.texts, "query": posts.queries}
    taken, others = set(map(fold, posts.columns.columns)), {}
    for cells in posts.columns:
        name, role = cells.name, fold(cells.name)
        if role in written and (cells.str.strip_chars() == written[role].str.strip_chars()).all():
            continue
        while role in ("label", fold(SAMPLED_ROW), *written) and fold(name) in taken:
            name = f"source_{name}"
        others[name] = cells.name
    return others


def _post_id(text: str, query: str | None, sampled_row: int | None) -> str:
    """From the content, so that answers outlast a source that grows or is sorted."""
    content = f"{text}\0{query or ''}\0{sampled_row or ''}".encode(errors="replace")
    return blake2b(content, digest_size=12).hexdigest()


def _record_id(record: Record) -> str:
    return _post_id(record["text"], record.get("query"), record.get(SAMPLED_ROW))
