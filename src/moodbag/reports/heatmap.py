"""A table of shaded numbers, which `templates/tables.html` draws so that all of it shows at any width."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

LONGEST_HEADING = 16  # characters
ROOMY_COLUMNS = 8  # with more, the type is smaller and the headings stand upright
NAME_WIDTH = 100  # pixels, for the rows' names, which wrap


class Cell(NamedTuple):
    text: str  # empty for a count of zero
    right: bool  # blue, or else orange
    share: float  # 0 to 1


def headings(names: Sequence[str]) -> list[str]:
    """The names, or their numbers if any is too long for a column. Names cut short could look alike."""
    if max(map(len, names)) <= LONGEST_HEADING:
        return list(names)
    return [f"#{number}" for number in range(1, len(names) + 1)]


@dataclass(frozen=True)
class Heatmap:
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]

    @property
    def dense(self) -> bool:
        return len(self.columns) > ROOMY_COLUMNS

    @property
    def width(self) -> int:
        """The pixels that the table needs, in a font as wide as DejaVu Sans. With fewer, its rows are stacked."""
        width = NAME_WIDTH
        for index, heading in enumerate(self.columns):
            digits = max(len(cells[index].text) for _, cells in self.rows)
            word = max(map(len, heading.split()), default=0)
            width += max(21, 7 * digits + 5) if self.dense else max(9 * digits, 7 * word, 24) + 14
        return width
