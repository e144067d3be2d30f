"""`analyze`: what do they feel, about what, and is it changing?"""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from moodbag.analysis.breakdown import Breakdown
from moodbag.analysis.dating import parse_dates
from moodbag.analysis.groups import Periods, groups_of
from moodbag.analysis.page import render_page, statements
from moodbag.analysis.quoting import Phrase, phrases_of
from moodbag.analysis.reading import AnalysisFlags, FileRows, is_path
from moodbag.analysis.truth import Truth
from moodbag.errors import MoodbagError
from moodbag.evaluation.shares import ALPHA
from moodbag.io.fields import listed
from moodbag.io.files import matching
from moodbag.io.hints import as_flag
from moodbag.io.writers import write
from moodbag.replacing import replacing
from moodbag.runs.lineage import Lineage
from moodbag.runs.overwriting import refuse_overwriting
from moodbag.scoring.predictor import Predictor

FILES = ("shares.csv", "phrases.csv", "analysis.html")
PERIODS = (12, 36)  # bounds on the most periods that a chart gets by default
ROWS_A_PERIOD = 50  # on average, for a share that is more than noise
SAMPLE = 200  # the labels that the page suggests
_PHRASE_TYPES = (*[pl.String] * 4, pl.Int64, *[pl.Float64] * 3, pl.String)


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A notebook shows it as its page. `shares` and `phrases` are the rows of the CSV files."""

    name: str  # of the file
    model: str
    labels: list[str]
    exclusive: bool
    breakdowns: list[Breakdown]  # the whole file first
    periods: Periods | None
    distinctive: list[Phrase]
    labelled: int  # the rows of the sample; 0 without one
    labelling: str  # the command that would label a sample
    warnings: list[str]
    notes: list[str]
    inputs: list[Path]  # which `save` never replaces

    @property
    def shares(self) -> pl.DataFrame:
        return pl.concat(breakdown.frame for breakdown in self.breakdowns)

    @property
    def phrases(self) -> pl.DataFrame:
        rows = [(*phrase[:-1], " ".join("".join(phrase.quote).split())) for phrase in self.distinctive]
        frame = pl.DataFrame(rows, dict(zip(Phrase._fields, _PHRASE_TYPES, strict=True)), orient="row")
        return frame.with_columns(pl.col("share", "share_elsewhere").round(6), pl.col("z").round(2))

    @property
    def differences(self) -> list[str]:
        """Those that chance does not explain, as sentences, the clearest first."""
        return [f"{subject}: {finding}" for subject, finding, _ in statements(self)]

    def html(self) -> str:
        return render_page(self)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write shares.csv, phrases.csv and analysis.html."""
        shares, phrases, page = (Path(folder).expanduser() / name for name in FILES)
        for path in (shares, phrases, page):
            refuse_overwriting(path, self.inputs)
        html = self.html().encode(errors="replace")
        page.parent.mkdir(parents=True, exist_ok=True)
        write(self.shares, shares)
        write(self.phrases, phrases)
        with replacing(page) as stream:
            stream.write(html)

    def __repr__(self) -> str:
        whole, width = self.breakdowns[0], max(map(len, self.labels))
        corrected = f"Corrected by {self.labelled:,} labels, with 95% intervals"
        kind = corrected if self.labelled else "The model's answers"
        lines = [f"{kind}, for {whole.shares.rows[0]:,} texts:"]
        for *_, label, _, share, low, high in whole.frame.head(len(self.labels)).rows():
            interval = f"  ({low:.1%} to {high:.1%})" if self.labelled else ""
            lines.append(f"  {label:<{width}} {share:6.1%}{interval}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style stays out of the notebook."""
        style = "width:100%;height:720px;border:0"
        return f'<iframe sandbox title="Analysis" style="{style}" srcdoc="{escape(self.html())}"></iframe>'


def analyze(
    model: Any,
    data: Any,
    *,
    by: str | Sequence[str] = (),
    time: str | None = None,
    truth: Any = None,
    period: str | None = None,
    time_format: str | None = None,
    **reading: Any,
) -> Analysis:
    """Each label's share overall, by group and over time, and the phrases that set them apart.

    `model` is a fitted `Classifier`, a run or a model file. `data` and `truth` are paths, data frames or dicts of
    columns, and `data` may be a list of texts. The keywords are the flags of `moodbag analyze`; see docs/analyze.md.
    """
    predictor = Predictor.load(model) if is_path(model) else getattr(model, "predictor_", None)
    if not isinstance(predictor, Predictor):
        raise MoodbagError(
            "The model is not fitted. Pass a fitted Classifier, a run's folder or a model file."
        )
    if not time and (period or time_format):
        raise MoodbagError("--period and --time-format need the column of dates. Name it with --time.")
    by = list(dict.fromkeys(listed(by)))
    flags = AnalysisFlags.for_model(predictor.inputs, by=by, time=time, **reading)
    file, periods = FileRows.read(data, flags), None
    notes = [f"Left out the rows without a text: {file.blank:,}."] if file.blank else []
    if predictor.link.vote_shares and predictor.exclusive:
        notes.append("These are shares of the texts, not of the votes: a text counts for its top reaction.")
    groupings = [groups_of(file.columns[name], file.holder) for name in flags.by]
    if time:
        dates = parse_dates(file.columns[time], f'{file.holder}, column "{time}",', time_format)
        most = int(np.clip(len(dates) // ROWS_A_PERIOD, *PERIODS))
        if not (periods := Periods.of(dates, period, most)):
            notes.append(f'There is no course over time, since "{time}" has no two different dates.')
        elif undated := dates.null_count():
            notes.append(f"The course over time leaves out the rows without a date: {undated:,}.")
    sample = None if truth is None else Truth.read(truth, file, flags, predictor)
    if sample and is_path(model):
        sample.check_unlearned(Lineage.of(model), file)

    answered, labels = file.answered(predictor), predictor.labels
    # The page as a whole has a 5% chance of a false finding. Each column is tested between its groups and over time.
    alpha = ALPHA / max(2 * len(by) + 1 if periods else len(by), 1)
    return Analysis(
        name=Path(data).name if is_path(data) else "Texts",
        model=Path(model).resolve().name if is_path(model) else "Classifier",
        labels=labels,
        exclusive=predictor.exclusive,
        breakdowns=[
            Breakdown.of(answered, groups, periods, sample, labels, predictor.exclusive, alpha)
            for groups in [None, *groupings]
        ],
        periods=periods,
        distinctive=phrases_of(answered, labels, groupings),
        labelled=len(sample.rows) if sample else 0,
        labelling=_labelling_command(model, data, reading),
        warnings=sample.doubts(answered, groupings, periods) if sample else [],
        notes=notes + (sample.notes if sample else []),
        inputs=[path.absolute() for source in (data, truth) if is_path(source) for path in matching(source)],
    )


def _labelling_command(model: Any, data: Any, reading: dict[str, Any]) -> str:
    words = ["moodbag", "label", str(data) if is_path(data) and Path(data).expanduser().exists() else "FILE"]
    words += ["--sample", str(SAMPLE), "--run", str(model) if is_path(model) else "RUN"]
    for key, value in reading.items():
        if value and key not in ("target", "strip"):  # `label` has no such flags
            for each in listed(value) if key == "text" else [value]:
                words += as_flag(key, each)
    return shlex.join(words)
