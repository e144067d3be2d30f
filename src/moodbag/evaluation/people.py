"""People beside a model: a blind sample of its test rows, and the scores of those who filled it in."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from moodbag.corpus.corpus import Corpus
from moodbag.errors import MoodbagError
from moodbag.evaluation.answers import Answers
from moodbag.evaluation.comparison import Standing, against_first
from moodbag.evaluation.scored import Scored
from moodbag.evaluation.sheets import EXAMPLE, Answer, Question, Sheet
from moodbag.evaluation.uncertainty import DRAWS, Interval


@dataclass(frozen=True)
class Agreement:
    alpha: float
    interval: Interval
    rows: int


@dataclass(frozen=True)
class Comparison:
    standings: list[Standing]  # the model, each judge, the baseline
    with_model: dict[str, Agreement | None]  # by the judge's name
    agreement: Agreement | None  # among the people
    notes: list[str]


def row_ids(corpus: Corpus) -> list[str]:
    """From the text and the query alone: a row's number would betray its class in a sorted file.

    The letter in front keeps a spreadsheet from reading a number or a date.
    """
    pairs = zip(corpus.texts, _queries(corpus), strict=True)
    return [
        "r" + blake2b(f"{text}\0{query or ''}".encode(), digest_size=6).hexdigest() for text, query in pairs
    ]


def blind_sheet(train: Scored, test: Scored, rows: int, examples: int, seed: int) -> tuple[Sheet, list[str]]:
    """Training rows with their answers, then test rows without, each in a random order; and notes."""
    random, labels = np.random.default_rng(seed), test.corpus.labels
    test_keys, train_keys = test.corpus.keys, train.corpus.keys
    # Of copies of a text only the first is asked, since that is the row that its id will find.
    distinct = np.sort(np.unique(test_keys, return_index=True)[1])
    distinct = distinct[test.corpus.texts[distinct].str.contains(r"\S").to_numpy()]
    asked = _sample(test.truth, distinct, rows, test.exclusive, random)
    unasked = np.flatnonzero(~np.isin(train_keys, test_keys[asked]))
    shown = _sample(train.truth, unasked, examples, train.exclusive, random)

    notes = []
    if len(asked) < rows:
        notes.append(f"The run has only {len(asked):,} distinct test texts, and all are on the sheet.")
    if test.exclusive and len(asked) >= len(labels) and np.ptp(counts := test.truth[asked].sum(0)) > 1:
        notes.append(
            f"The sample is not quite balanced: {labels[counts.argmin()]} has only {counts.min()} test texts."
        )
    first, rest = train.corpus.take(shown), test.corpus.take(asked)
    answers: list[Answer] = [[labels[column] for column in row.nonzero()[0]] for row in train.truth[shown]]
    sheet = Sheet(
        Question(labels, test.exclusive),
        [EXAMPLE] * len(first) + row_ids(rest),
        [*first.texts, *rest.texts],
        _queries(first) + _queries(rest),
        answers + [None] * len(rest),
    )
    return sheet, notes


def _queries(corpus: Corpus) -> list[str | None]:
    return [None] * len(corpus) if corpus.queries is None else corpus.queries.to_list()


def _sample(
    truth: np.ndarray, rows: np.ndarray, size: int, balanced: bool, random: np.random.Generator
) -> np.ndarray:
    rows = random.permutation(rows)
    if balanced:  # every class's first row, then every class's second, and so on
        classes = truth[rows].argmax(1)
        order = classes.argsort(kind="stable")
        turns = np.empty(len(rows), int)
        turns[order] = np.arange(len(rows)) - classes[order].searchsorted(classes[order])
        rows = rows[turns.argsort(kind="stable")]
    return random.permutation(rows[:size])


def compare(sheets: Mapping[str, Sheet], test: Scored, baseline: Scored, metric: str) -> Comparison:
    """The model and the baseline are scored on the rows that anyone answered."""
    ids, labels = row_ids(test.corpus), test.corpus.labels
    row_of = {name: row for row, name in reversed(list(enumerate(ids)))}
    given, notes = {}, []
    for name, sheet in sheets.items():
        answers, asked = _answers(name, sheet, row_of), len({sheet.ids[row] for row in sheet.asked})
        if answers:
            given[name] = answers
        if len(answers) < asked:
            notes.append(f"{name} leaves {asked - len(answers)} of {asked} rows unanswered.")
    if not given:
        raise MoodbagError(f'There is no answer in {", ".join(sheets)}. Fill in the column "answer" first.')
    rows = sorted({row for answers in given.values() for row in answers})
    answered = np.array([[row in answers for row in rows] for answers in given.values()])
    marks = np.array([[np.isin(labels, answers.get(row, [])) for row in rows] for answers in given.values()])
    exclusive, model = test.exclusive, test.predicted[rows]
    judges = {name: (said, on) for name, said, on in zip(given, marks, answered, strict=True)}
    everything = np.ones(len(rows), bool)
    if len(given) > 2:
        judges["people's vote"] = _vote(marks, answered, exclusive), everything
    lines = [
        ("model", (model, everything)),
        *judges.items(),
        ("baseline", (baseline.predicted[rows], everything)),
    ]
    standings = [
        Standing(name, [Answers(np.array(rows), test.truth[rows], said, exclusive).take(on)])
        for name, (said, on) in lines
    ]
    with_model = {
        name: agreement(np.stack([said, model]), np.stack([on, on])) for name, (said, on) in judges.items()
    }
    # Each person is a question of their own, so p is not corrected for their number.
    return Comparison(against_first(standings, metric), with_model, agreement(marks, answered), notes)


def _answers(name: str, sheet: Sheet, row_of: dict[str, int]) -> dict[int, list[str]]:
    answers: dict[int, list[str]] = {}
    for row in sheet.asked:
        if (row_id := sheet.ids[row]) not in row_of:
            raise MoodbagError(
                f'{name} has the id "{row_id[:40]}", which is none of this run\'s test rows. '
                "Name the run that the sheet came from, or restore the id."
            )
        if (answer := sheet.answers[row]) is not None and answers.setdefault(
            row_of[row_id], answer
        ) != answer:
            raise MoodbagError(f"{name} answers {row_id} twice, differently. Keep one sheet for each person.")
    return answers


def _vote(marks: np.ndarray, answered: np.ndarray, exclusive: bool) -> np.ndarray:
    """The answer of most people. A seeded coin decides a tie."""
    counts = marks.sum(0) + np.random.default_rng(0).uniform(-0.25, 0.25, marks.shape[1:])
    return counts == counts.max(1, keepdims=True) if exclusive else counts > answered.sum(0)[:, None] / 2


def agreement(marks: np.ndarray, answered: np.ndarray) -> Agreement | None:
    """Krippendorff's alpha, with a 95% bootstrap interval over rows. None where it is undefined.

    `marks` is bool [judges, rows, labels], and `answered` bool [judges, rows]. Two answers are as far apart
    as the number of labels on which they differ, which for one label a row gives the nominal alpha.
    With m answers in a row, c of them marking a label, and n and C their sums over the rows with m > 1:

        alpha = 1 - (n - 1) * sum over rows and labels of c (m - c) / (m - 1) / sum over labels of C (n - C)
    """
    paired = answered.sum(0) > 1
    m, c = answered.sum(0)[paired], (marks & answered[..., None]).sum(0)[paired]
    if not len(m):
        return None
    disagreements = (c * (m[:, None] - c)).sum(1) / (m - 1)
    resampled = np.random.default_rng(0).multinomial(len(m), np.full(len(m), 1 / len(m)), DRAWS)
    weights = np.vstack([np.ones(len(m)), resampled])
    n, totals = weights @ m, weights @ c
    expected = (totals * (n[:, None] - totals)).sum(1)
    if not expected[0]:
        return None
    alphas = 1 - ((n - 1) * (weights @ disagreements))[expected > 0] / expected[expected > 0]
    low, high = np.quantile(alphas[1:], [0.025, 0.975]).tolist()
    return Agreement(float(alphas[0]), (low, high), len(m))
