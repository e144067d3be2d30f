"""report.html: one run's findings on one page."""

from dataclasses import replace
from typing import NamedTuple

from moodbag.evaluation import diagnostics
from moodbag.evaluation.findings import Feature, Findings, Mistake
from moodbag.evaluation.scored import Scored
from moodbag.reports.charts import Chart, Point, loss_axis, number_axis, percent_axis
from moodbag.reports.forest import forest
from moodbag.reports.heatmap import Cell, Heatmap, headings
from moodbag.reports.pages import FIGURE_NAMES, render
from moodbag.scoring.explanation import quoted
from moodbag.text.markup import decode_entities

EXCERPT = 500
FEATURES_SHOWN = 12
MISTAKES_SHOWN = 12


class Fragment(NamedTuple):
    text: str
    strength: float = 0  # -1 to 1, against or towards the answer
    hint: str = ""


def report(findings: Findings) -> str:
    test = findings.test
    calibration = diagnostics.calibration(test)
    features: dict[str, list[Feature]] = {
        test.corpus.labels[i]: [] for i in diagnostics.commonest(test.truth)
    }
    for feature in findings.features:
        if feature.label in features and len(features[feature.label]) < FEATURES_SHOWN:
            features[feature.label].append(feature)
    mistakes = findings.mistakes[:MISTAKES_SHOWN]
    shares = [share for m in mistakes for share in (m.bias, *(span.share for span in m.spans))]
    scale = max(map(abs, shares), default=0) or 1
    return render(
        "report.html",
        run=findings,
        confusion=_confusion_matrix(test),
        calibration_error=calibration.error,
        calibration=_calibration_chart(calibration, test.vote_shares),
        coverage=_coverage_chart(test),
        path=_path_chart(findings),
        forest=forest(findings),
        features={label: top for label, top in features.items() if top},
        mistakes=[(mistake, highlighted(mistake, scale)) for mistake in mistakes],
        scale=scale,
        decode_entities=decode_entities,
    )


def highlighted(mistake: Mistake, scale: float) -> list[Fragment]:
    """The text in fragments, one for each word that scored; of a long text, the part around the main cause.

    A word whose share is `scale` has full strength.
    """
    text, spans = mistake.text, sorted(mistake.spans)
    main = max(spans, key=lambda span: span.share).start if spans else 0
    at = max(0, min(main - EXCERPT // 2, len(text) - EXCERPT))
    stop = at + EXCERPT
    fragments = [Fragment("…")] if at else []
    for span in spans:
        if span.share and at <= span.start and span.end <= stop:
            hint = f"{', '.join(map(quoted, span.features))}: {span.share:+.3f}"
            fragments += [
                Fragment(text[at : span.start]),
                Fragment(text[span.start : span.end], span.share / scale, hint),
            ]
            at = span.end
    return [*fragments, Fragment(text[at:stop] + "…" * (stop < len(text)))]


def _confusion_matrix(test: Scored) -> Heatmap:
    confusion = diagnostics.confusion(test)
    columns, names = headings(confusion.columns), confusion.rows
    if columns != confusion.columns:
        names = [f"{number} {name}" for number, name in zip(columns, names, strict=True)]
    cells = [
        [Cell(f"{count:,}" if count else "", right, share) for count, right, share in zip(*row, strict=True)]
        for row in zip(confusion.counts, confusion.right, confusion.shares, strict=True)
    ]
    return Heatmap(columns, list(zip(names, cells, strict=True)))


def _calibration_chart(calibration: diagnostics.Calibration, vote_shares: bool) -> Chart:
    x_title, y_title, hint = (
        (
            "expected share of the votes",
            "real share",
            "{:,} expected about {:.0%} of the votes and got {:.0%}",
        )
        if vote_shares
        else ("stated probability", "came true", "{:,} at about {:.0%}; {:.0%} came true")
    )
    points = [
        Point(stated, observed, hint.format(size, stated, observed))
        for stated, observed, size in zip(*calibration[:3], strict=True)
    ]
    axis = percent_axis(x_title, [*calibration.stated, *calibration.observed, 1])
    return Chart(axis, replace(axis, title=y_title), {"": points}, diagonal=True)


def _coverage_chart(test: Scored) -> Chart:
    measure = "expected share" if test.vote_shares else "confidence"
    points = [
        Point(share, accuracy, f"{measure} {least:.2f} or more: {share:.0%} answered, {accuracy:.1%} right")
        for least, share, accuracy in zip(*diagnostics.coverage(test), strict=True)
    ]
    return Chart(
        percent_axis("coverage", [0, 1]), percent_axis("accuracy", [p.y for p in points]), {"": points}
    )


def _path_chart(findings: Findings) -> Chart | None:
    if len(findings.path) < 2:
        return None
    tried, values = zip(*findings.path, strict=True)
    if findings.path_measure in FIGURE_NAMES:
        axis, form = percent_axis(FIGURE_NAMES[findings.path_measure], values), ".1%"
    else:
        axis, form = loss_axis("log loss", values), ".4f"
    points = [
        Point(c, value, f"c = {c:.3g}: {value:{form}}", mark=f"chosen: {c:.3g}" if c == findings.c else "")
        for c, value in sorted(findings.path)
    ]
    return Chart(replace(number_axis("c", tried), log=True), axis, {"": points})
