"""report.html: one run's findings on one page."""

from typing import NamedTuple

from moodbag.evaluation import diagnostics
from moodbag.evaluation.findings import Feature, Findings, Mistake
from moodbag.reports.charts import Chart, Point, number_axis, percent_axis
from moodbag.reports.pages import FIGURE_NAMES, render

EXCERPT = 500
FEATURES_SHOWN = 12
MISTAKES_SHOWN = 12


class Piece(NamedTuple):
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
    return render(
        "report.html",
        run=findings,
        confusion=diagnostics.confusion(test),
        calibration_error=calibration.error,
        calibration=_calibration_chart(calibration),
        coverage=_coverage_chart(findings),
        path=_path_chart(findings),
        features={label: top for label, top in features.items() if top},
        mistakes=[(mistake, highlighted(mistake)) for mistake in findings.mistakes[:MISTAKES_SHOWN]],
    )


def highlighted(mistake: Mistake) -> list[Piece]:
    """The text in pieces, one for each word that scored; of a long text, the part around the main cause."""
    text, spans = mistake.text, sorted(mistake.spans)
    main = max(spans, key=lambda span: span.share).start if spans else 0
    at = max(0, min(main - EXCERPT // 2, len(text) - EXCERPT))
    stop, largest = at + EXCERPT, max((abs(span.share) for span in spans), default=0)
    pieces = [Piece("…")] if at else []
    for span in spans:
        if span.share and at <= span.start and span.end <= stop:
            hint = f"{', '.join(span.features)}: {span.share:+.3f}"
            pieces += [
                Piece(text[at : span.start]),
                Piece(text[span.start : span.end], span.share / largest, hint),
            ]
            at = span.end
    return [*pieces, Piece(text[at:stop] + "…" * (stop < len(text)))]


def _calibration_chart(calibration: diagnostics.Calibration) -> Chart:
    points = [
        Point(stated, observed, f"{size:,} at about {stated:.0%}; {observed:.0%} came true")
        for stated, observed, size in zip(*calibration[:3], strict=True)
    ]
    axis = percent_axis("stated probability", [*calibration.stated, *calibration.observed, 1])
    return Chart(axis, {"": points}, "came true", diagonal=True)


def _coverage_chart(findings: Findings) -> Chart:
    points = [
        Point(
            share, accuracy, f"confidence {threshold:.2f} or more: {share:.0%} answered, {accuracy:.1%} right"
        )
        for threshold, share, accuracy in zip(*diagnostics.coverage(findings.test), strict=True)
    ]
    return Chart(percent_axis("coverage", [0, 1]), {"": points}, "accuracy")


def _path_chart(findings: Findings) -> Chart | None:
    if len(findings.path) < 2:
        return None
    points = [Point(c, value, f"c = {c:.3g}: {value:.1%}") for c, value in sorted(findings.path)]
    return Chart(number_axis("c", [point.x for point in points]), {"": points}, FIGURE_NAMES[findings.metric])
