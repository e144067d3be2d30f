"""Self-contained HTML pages from the templates. Everything put into them is escaped."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from moodbag.evaluation.ordinal import MAE
from moodbag.reports.charts import COLOURS

FIGURE_NAMES = {
    "accuracy": "accuracy",
    "macro_precision": "macro precision",
    "macro_recall": "macro recall",
    "macro_f1": "macro F1",
}
HEADINGS = FIGURE_NAMES | {MAE: "mean abs. error"}
BASELINE = "the majority rule, which gives every test row the commonest answer in training"
CONSTANT = "for each figure, the most that one answer given to every test row can score"


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def points(difference: float) -> str:
    return f"{100 * difference:+z.1f}"


def between(interval: tuple[float, float]) -> str:
    return "–".join(map(percent, interval))


def figure(value: float, name: str) -> str:
    """In percent, but for the mean absolute error, which is in the labels' own unit."""
    return f"{value:.3f}" if name == MAE else percent(value)


def gap(difference: float, name: str) -> str:
    return f"{difference:+z.3f}" if name == MAE else points(difference)


def bounds(interval: tuple[float, float], name: str) -> str:
    return "–".join(figure(end, name) for end in interval)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("moodbag.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "percent": percent,
        "points": points,
        "between": between,
        "figure": figure,
        "gap": gap,
        "bounds": bounds,
        "p_value": p_value,
        "commas": "{:,}".format,
    }
    templates.globals |= {"FIGURE_NAMES": FIGURE_NAMES, "BASELINE": BASELINE, "CONSTANT": CONSTANT}
    templates.globals |= {"COLOURS": COLOURS, "HEADINGS": HEADINGS}
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)
