"""A table as Markdown or LaTeX. Whatever its cells hold stays text."""

import re
import unicodedata
from itertools import groupby

from moodbag.io.profiles import shortened
from moodbag.reports.standings import Grid

LONGEST_CELL = 100  # characters; TeX refuses a line that is wider than 5 metres

# A backslash would do for most of these, but not in every dialect. An entity is text in all.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$^{}@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)

_TEX = {character: "\\" + character for character in "#$%&_{}"} | {
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\, they would be its options
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}"},
    **{"<": "$<$", ">": "$>$", "|": "$|$", '"': "''", "-": "-{}", "–": "--", "—": "---"},
    **{"‘": "{`}", "’": "'", "“": "{``}", "”": "''", "ß": r"\ss{}", "ı": r"\i{}"},
    **{"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
    **{"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"},
}
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvc", strict=True))


def markdown(grids: list[Grid], caption: str) -> str:
    return "\n".join([*map(_pipe_table, grids), _in_markdown(shortened(caption, 1000))]) + "\n"


def _pipe_table(cells: Grid) -> str:
    rows = [[_in_markdown(shortened(cell, LONGEST_CELL)) for cell in row] for row in cells]
    rows.insert(1, [":--"] + ["--:"] * (len(cells[0]) - 1))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _in_markdown(text: str) -> str:
    escaped = _MARKDOWN.sub(lambda found: f"&#{ord(found[0])};", text)
    return escaped.replace("&#60;0.001", "<0.001")  # no tag starts with a digit


def latex(grids: list[Grid], caption: str) -> str:
    """A `table` that needs no package."""
    lines = [
        r"\begin{table}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        *(line for cells in grids for line in _tabular(cells)),
        rf"\caption[Comparison of systems]{{{_in_tex(shortened(caption, 1000))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _tabular(cells: Grid) -> list[str]:
    """If it is wider than the text, it shrinks where the document loads graphicx, and else takes both margins."""
    heading, *rows = (" & ".join(map(_cell_in_tex, row)) + r" \\" for row in cells)
    return [
        rf"\sbox0{{\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
        *(r"\hline", heading, r"\hline", *rows, r"\hline"),
        r"\end{tabular}}",
        r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\centerline{\usebox0}\medskip",
    ]


def _cell_in_tex(cell: str) -> str:
    return f"${cell}$" if re.fullmatch(r"[-+<]\d+\.\d+", cell) else _in_tex(shortened(cell, LONGEST_CELL))


def _in_tex(text: str) -> str:
    """pdfLaTeX stops at characters that it has no font for, so it gets their code points. XeLaTeX and LuaLaTeX,
    which alone define \\Umathchar, get the characters."""
    pieces = []
    for is_known, run in groupby(unicodedata.normalize("NFC", text), lambda one: _spelled(one) is not None):
        characters = "".join(run)
        if is_known:
            pieces += [_spelled(character) or "" for character in characters]
        else:
            points = " ".join(f"U+{ord(character):04X}" for character in characters)
            pieces.append(rf"{{\ifdefined\Umathchar{{}}{characters}\else[{points}]\fi}}")
    return "".join(pieces)


def _spelled(character: str) -> str | None:
    """The character in LaTeX's basic fonts, if they have it."""
    if character in _TEX or character.isascii():
        return _TEX.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return None
