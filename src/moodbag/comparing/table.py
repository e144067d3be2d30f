"""Systems to their standings on the rows that they share, and the rows on which they differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import polars as pl

from moodbag.comparing.entries import Entry, first_run
from moodbag.comparing.files import read_truth, unmatched_labels
from moodbag.comparing.rows import Asked, LabelSet, Reply
from moodbag.comparing.systems import StoredRun, System
from moodbag.corpus.corpus import Corpus
from moodbag.corpus.tasks import Task
from moodbag.errors import MoodbagError
from moodbag.evaluation.answers import Answers
from moodbag.evaluation.comparison import Standing, against_first, corrected
from moodbag.evaluation.diagnostics import listed
from moodbag.evaluation.uncertainty import MIN_ROWS
from moodbag.io.hints import Options
from moodbag.reports.files import named

OTHER_CLASS = "whose true label is not among the table's"


@dataclass(frozen=True, eq=False)
class _Round:
    """One seed's rows, with a reply from each line of the table."""

    seed: str
    asked: Asked
    replies: list[Reply]

    def left_out(self) -> dict[str, np.ndarray]:
        """Each row that is left out, under the first reason that applies."""
        reasons = {OTHER_CLASS: ~self.asked.truth.any(axis=1) & self.asked.labels.exclusive}
        for reason, rows in (pair for reply in self.replies for pair in reply.left_out.items()):
            reasons[reason] = reasons.get(reason, False) | rows
        taken = np.logical_or.accumulate([np.zeros(len(self.asked), bool), *reasons.values()])
        return {
            reason: rows & ~before for (reason, rows), before in zip(reasons.items(), taken, strict=False)
        }

    def shared(self) -> np.ndarray:
        return np.flatnonzero(~np.any(list(self.left_out().values()), axis=0))

    def answers(self) -> list[Answers]:
        asked, shared = self.asked, self.shared()
        order, exclusive = shared[asked.identities[shared].argsort()], asked.labels.exclusive
        return [
            Answers(asked.identities, asked.truth, reply.predicted, exclusive, reply.folds).take(order)
            for reply in self.replies
        ]


@dataclass(frozen=True)
class Compared:
    standings: list[Standing]
    labels: tuple[str, ...]
    metric: str
    notes: list[str]
    first_round: _Round

    def differences(self) -> pl.DataFrame:
        """The rows with different answers. First come those where one system is right and another surely wrong."""
        asked, replies, rows = self.first_round.asked, self.first_round.replies, self.first_round.shared()
        rows = rows[
            np.any([(one.predicted[rows] != replies[0].predicted[rows]).any(1) for one in replies], 0)
        ]
        truth = asked.truth[rows]
        wrong = [(reply.predicted[rows] != truth).sum(axis=1) for reply in replies]
        distance = [abs(reply.probabilities[rows] - truth.astype(float)).sum(axis=1) for reply in replies]
        rows = rows[np.lexsort([-np.ptp(distance, axis=0), -np.ptp(wrong, axis=0)])]
        columns = {"text": asked.texts[rows]}
        if asked.queries is not None and asked.queries.is_not_null().any():
            columns["query"] = asked.queries[rows]
        columns["truth"] = named(asked.truth[rows], self.labels)
        for standing, reply in zip(self.standings, replies, strict=True):
            name = standing.name
            while name in columns:
                name += "'"
            columns[name] = named(reply.predicted[rows], self.labels)
        return pl.DataFrame(columns)


def compare(
    entries: Sequence[Entry],
    truth: str | None,
    flags: Options,
    renamed: Mapping[str, str],
    metric: str | None,
) -> Compared:
    """On the rows of the file `truth`, or else on the first run's test rows."""
    run, notes = first_run(entries), list[str]()
    task = _task(entries, run)
    if truth:
        corpus, notes = read_truth(truth, flags, run.source if run else None)
        task = task.resolve(corpus)
        corpus = task.usable(corpus)[0]
    elif run:
        corpus = run.test.corpus
    else:
        raise MoodbagError(
            "None of these is a run, so no true labels are known. Name a labelled file with --truth."
        )
    labels = _shared_labels(LabelSet.of(corpus.labels, task.exclusive, renamed), entries, notes)
    in_file = _asked(corpus, task.targets(corpus), labels, None) if truth else None
    rounds = _fullest(_rounds(entries, in_file, labels, notes), entries, notes)
    notes += _on_rows(rounds, entries) + _on_systems(rounds, entries)

    metric = metric or (run.config["metric"] if run else "accuracy" if task.exclusive else "macro_f1")
    by_entry = zip(*(one.answers() for one in rounds), strict=True)
    standings = [Standing(entry.name, repeats) for entry, repeats in zip(entries, by_entry, strict=True)]
    standings = against_first(standings, metric, partial(corrected, chosen=entries[0].ranked))
    if standings[0].rows < MIN_ROWS:
        notes.append(f"With fewer than {MIN_ROWS} shared rows, there are no intervals.")
    return Compared(standings, labels.names, metric, notes, rounds[0])


def _task(entries: Sequence[Entry], run: StoredRun | None) -> Task:
    tasks = {system.exclusive: entry.name for entry in entries for system in entry.seeds.values()}
    if True in tasks and False in tasks:
        raise MoodbagError(
            f"{tasks[True]} gives a text one label (max_label), and {tasks[False]} any number (presence). "
            "Compare systems of one task at a time; of a sweep, with --only task=max_label."
        )
    return run.task if run else Task("max_label" if True in tasks else "presence" if False in tasks else None)


def _shared_labels(labels: LabelSet, entries: Sequence[Entry], notes: list[str]) -> LabelSet:
    """Those of the rows' labels that every model can answer."""
    for name, own in ((entry.name, system.labels) for entry in entries for system in entry.seeds.values()):
        if own is None or (known := labels.translation(own).any(axis=0)).all():
            continue
        if known.sum() < 1 + labels.exclusive:
            raise unmatched_labels(name, own, labels.names)
        names = np.array(labels.names, object)
        notes.append(f"The table leaves out the labels that {name} lacks: {listed(list(names[~known]))}.")
        labels = replace(labels, names=tuple(names[known]))
    return labels


def _asked(corpus: Corpus, truth: np.ndarray, labels: LabelSet, run: StoredRun | None) -> Asked:
    truth, strip = truth @ labels.translation(corpus.labels), run.source.strip if run else None
    return Asked(corpus.texts, corpus.queries, truth, labels, run is not None, strip)


def _rounds(
    entries: Sequence[Entry], in_file: Asked | None, labels: LabelSet, notes: list[str]
) -> list[_Round]:
    """Sweeps meet on the seeds that all have, or else seed by seed in their order. Other systems join every round."""
    seeded = [list(entry.seeds) for entry in entries if len(entry.seeds) > 1] or [[""]]
    common = [seed for seed in seeded[0] if all(seed in others for others in seeded)]
    count = len(common) or min(map(len, seeded))
    if count < max(map(len, seeded)):
        notes.append(f"The settings differ in their seeds, so {count} of each are compared.")
    distinct: dict[bytes, Asked] = {}  # so that a system answers the same rows only once

    @cache
    def reply(system: System, asked: Asked) -> Reply:
        return system.reply(asked)

    rounds = []
    for at in range(count):
        seeds = [
            next(iter(entry.seeds)) if len(entry.seeds) == 1 else (common or list(entry.seeds))[at]
            for entry in entries
        ]
        systems = [entry.seeds[seed] for entry, seed in zip(entries, seeds, strict=True)]
        if (asked := in_file) is None:
            run = next(system for system in systems if isinstance(system, StoredRun))
            asked = _asked(run.test.corpus, run.test.truth, labels, run)
            asked = distinct.setdefault(asked.identities.tobytes(), asked)
        rounds.append(_Round((common or seeded[0])[at], asked, [reply(system, asked) for system in systems]))
    return rounds


def _fullest(rounds: list[_Round], entries: Sequence[Entry], notes: list[str]) -> list[_Round]:
    """Beside a run with one split, a sweep's other splits share few rows, which would only add noise."""
    sizes = [len(one.shared()) for one in rounds]
    if not max(sizes):
        advice = "Name labelled rows that none has learned from with --truth."
        advice += " Or keep part of the sweep, with --only KEY=VALUE." * any(one.ranked for one in entries)
        raise MoodbagError(" ".join(["They share no row.", *_on_rows(rounds, entries), advice]))
    if few := [one.seed for one, size in zip(rounds, sizes, strict=True) if size < max(sizes) / 2]:
        notes.append(f"Left out the seeds whose splits share few rows with the other systems: {listed(few)}.")
    return [one for one in rounds if one.seed not in few]


def _on_rows(rounds: Sequence[_Round], entries: Sequence[Entry]) -> list[str]:
    def count(rows: Sequence[np.ndarray]) -> int:
        return len(
            np.unique(
                np.concatenate([one.asked.identities[at] for one, at in zip(rounds, rows, strict=True)])
            )
        )

    notes, left_out = [], [one.left_out() for one in rounds]
    for reason in left_out[0]:
        if some := count([reasons[reason] for reasons in left_out]):
            names = [
                entry.name
                for at, entry in enumerate(entries)
                if any(np.any(one.replies[at].left_out.get(reason)) for one in rounds)
            ]
            total = count([np.arange(len(one.asked)) for one in rounds])
            notes.append(f"Left out {some:,} of {total:,} rows, {reason.format(listed(names, 3))}.")
    return notes


def _on_systems(rounds: Sequence[_Round], entries: Sequence[Entry]) -> list[str]:
    about: dict[str, dict[str, None]] = {}
    for one in rounds:
        for entry, reply in zip(entries, one.replies, strict=True):
            for note in reply.notes:
                about.setdefault(note, {})[entry.name] = None
    return [f"{listed(list(names), 3)}: {note}" for note, names in about.items()]
