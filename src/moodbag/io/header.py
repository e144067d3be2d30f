"""Column names: finding them in a file, whatever their case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from moodbag.errors import MoodbagError

SEARCHED_ROWS = 50


def fold(name: object) -> str:
    """Equal for names that differ in case, Unicode form, or spaces against underscores."""
    return re.sub(r"[\s_\ufeff\u200b]+", " ", unicodedata.normalize("NFKC", str(name)).casefold()).strip()


def find_header(rows: Iterable[Sequence[str | None]], wanted: Sequence[str]) -> tuple[tuple[int, int], int]:
    """((wanted names in it, its filled cells), its position) for the row that is most like a header."""
    keys = set(map(fold, wanted))
    scores = []
    for row in rows:
        cells = [fold(cell[:200]) for cell in row if cell and cell.strip()]
        scores.append((len(keys.intersection(cells)), len(cells)))
    if not scores:
        return (0, 0), 0
    found = max(scores)[0]
    if found:
        position = next(at for at, score in enumerate(scores) if score[0] == found)
        # A title may be one of the names by chance; the header is wider.
        position = scores.index(max(scores)) if scores[position][1] == 1 else position
    else:
        position = next((at for at, score in enumerate(scores) if score[1] > 1), scores.index(max(scores)))
    return scores[position], position


def names_from(cells: Sequence[str | None]) -> list[str]:
    """Distinct names for a header's cells. A repeated name ends in " (2)", which `column` looks for."""
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = base = (cell or "").strip() or f"column {position}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name] = None
    return list(names)


def column(names: Sequence[str], wanted: str, holder: str) -> str | None:
    """The file's own spelling of a column, if it has it."""
    alike = [name for name in names if fold(name) == fold(wanted)]
    alike = [wanted] if wanted in alike else alike
    if len(alike) > 1 or (alike and f"{alike[0]} (2)" in names):
        raise MoodbagError(f'{holder} has several columns named "{wanted}". Rename all but one.')
    return alike[0] if alike else None
