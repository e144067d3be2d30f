"""Explanations and top features as HTML, for a notebook. It takes the page's own text colour, light or dark."""

from html import escape

from moodbag.scoring.top_features import TopFeature

BLUE, ORANGE = "47,127,208", "226,110,44"


def framed(*parts: str) -> str:
    """The two classes keep MathJax from reading the text between two dollar signs as a formula."""
    style = "line-height:1.7;overflow-wrap:anywhere"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'


def shaded(text: str, strength: float, hint: str = "") -> str:
    """Blue for a strength up to 1, and orange down to -1."""
    colour = f"rgba({BLUE if strength > 0 else ORANGE},{0.6 * abs(strength):.2f})"
    style = f"background:{colour};border-radius:3px;padding:1px"
    return f'<span style="{style}" title="{escape(hint)}">{escape(text)}</span>'


def line(*parts: str, small: bool = False) -> str:
    """The parts are HTML already. Line breaks and spaces stay as they are."""
    style = "white-space:pre-wrap;margin:4px 0" + ";font-size:85%" * small
    return f'<div dir="auto" style="{style}">{"".join(parts)}</div>'


def model(title: str, top: dict[str, list[TopFeature]], caption: str) -> str:
    """A line for each label, with its top features shaded by their effect."""
    largest = max((feature.effect for features in top.values() for feature in features), default=1)

    def shown(feature: TopFeature) -> str:
        hint = f"{feature.effect:+.2f}, in {feature.documents:,} texts"
        return f"  <bdi>{shaded(feature.name, 0.25 + 0.75 * feature.effect / largest, hint)}</bdi>"

    lines = (line(f"<b>{escape(label)}</b>", *map(shown, features)) for label, features in top.items())
    return framed(line(f"<b>{escape(title)}</b>"), *lines, line(escape(caption), small=True))
