"""A run's TensorBoard events: fitting logs the curves, and this the settings, figures and confusions."""

from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch.loggers import TensorBoardLogger
from PIL import Image, ImageDraw, ImageFont

from moodbag.evaluation.diagnostics import Confusion, confusion
from moodbag.evaluation.findings import Findings

CELL, MARGIN, NAME_LENGTH = 44, 120, 16
RIGHT, WRONG = np.array([70, 150, 220]), np.array([235, 130, 70])


class Board:
    def __init__(self, folder: Path) -> None:
        # Lightning would read a relative path such as s3:/x or ~x as something else.
        self.logger = TensorBoardLogger(folder.absolute(), name="", version="", default_hp_metric=False)

    def log(self, run: Findings, settings: dict[str, Any]) -> None:
        # Under their own tags, since a last point at step 0 would fold the validation curves back.
        self.logger.log_hyperparams(settings, {f"final/{key}": value for key, value in run.figures.items()})
        matrix = confusion(run.test)
        self.logger.experiment.add_image("test/confusion_matrix", _picture(matrix), dataformats="HWC")
        # Indented, since TensorBoard reads any other text as Markdown.
        key = (f"    #{number} {' '.join(name.split())}" for number, name in enumerate(matrix.rows, 1))
        self.logger.experiment.add_text("test/confusion_labels", "\n".join(key))

    def close(self) -> None:
        self.logger.finalize("finished")


def _picture(matrix: Confusion) -> np.ndarray:
    colours = 255 + matrix.shares[..., None] * (np.where(matrix.right[..., None], RIGHT, WRONG) - 255)
    cells = colours.astype(np.uint8).repeat(CELL, axis=0).repeat(CELL, axis=1)
    picture = Image.fromarray(np.pad(cells, ((MARGIN, 0), (MARGIN, 0), (0, 0)), constant_values=255))
    font = ImageFont.load_default(12)

    def middle(index: int) -> int:
        return MARGIN + CELL * index + CELL // 2

    # Column names are written as row names of the picture turned on its side.
    picture = picture.rotate(-90, expand=True)
    for column, name in enumerate(matrix.columns):
        place = picture.width - MARGIN + 6, middle(column)
        ImageDraw.Draw(picture).text(place, _short(name, column), "black", font, "lm")
    picture = picture.rotate(90, expand=True)
    draw = ImageDraw.Draw(picture)
    draw.text((6, 6), "rows: true label", "grey", font)
    for row, name in enumerate(matrix.rows):
        draw.text((MARGIN - 6, middle(row)), _short(name, row), "black", font, "rm")
    for row, column in np.argwhere(matrix.counts):
        draw.text((middle(column), middle(row)), str(matrix.counts[row, column]), "black", font, "mm")
    return np.asarray(picture)


def _short(name: str, index: int) -> str:
    """Pillow's own font has little but ASCII, so any other name goes by its number in the key."""
    return " ".join(name.split())[:NAME_LENGTH] if name.isascii() else f"#{index + 1}"
