"""What TensorBoard shows of a run besides its curves: the HParams tab, and the confusion matrix."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from lightning.pytorch.loggers import TensorBoardLogger
from PIL import Image, ImageDraw, ImageFont
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams import api_pb2, metadata, plugin_data_pb2, summary_v2

from moodbag import presets
from moodbag.evaluation.diagnostics import Confusion, confusion
from moodbag.evaluation.findings import Findings

CELL, MARGIN = 44, 120
FONT = ImageFont.load_default(12)
RIGHT, WRONG = np.array([70, 150, 220]), np.array([235, 130, 70])
GROUPS = ("data", "task", "features", "text", "selection", "model", "solver", "trainer")
FIRST_VIEW = ("c", "model", "features", "task", "seed")  # as far as the swept keys leave room


def settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """A config's single values, under the keys that set them on a command line."""
    return {
        key: value
        for key, value in presets.walk(config)
        if not isinstance(value, Mapping | list)
        and not {"_target_", "named", "out", "logger"}.intersection(key.split("."))
    }


def log_hparams(
    logger: TensorBoardLogger, run: Findings, hparams: dict[str, Any], sweep: Sequence[dict[str, str]]
) -> None:
    """TensorBoard takes its columns from any one run, so each declares those of its sweep and of every preset.

    The tab opens with the first five figures and the first five columns, led by those marked as `differs`.
    """
    # Without `auto`, a column such as model.c holds only numbers.
    hparams = {key: value for key, value in hparams.items() if value != "auto" or key in GROUPS}
    values: dict[str, list[Any]] = {}
    for example in (*_preset_settings(), hparams, *map(_parsed, sweep)):
        for key, value in example.items():
            values.setdefault(key, []).append(value)
    swept = dict.fromkeys(key for job in sweep for key in job)
    leading = list(swept | dict.fromkeys(FIRST_VIEW))[: max(len(swept), len(FIRST_VIEW))]
    columns = [
        api_pb2.HParamInfo(name=key, type=_type(values[key]), differs=key in leading) for key in values
    ]
    first = [f"{part}/{name}" for name in (run.metric, "accuracy", "macro_f1") for part in ("val", "test")]
    names = [api_pb2.MetricName(tag=f"final/{key}") for key in dict.fromkeys([*first, *run.figures])]
    experiment = api_pb2.Experiment(
        hparam_infos=columns, metric_infos=[api_pb2.MetricInfo(name=name) for name in names]
    )
    declared = metadata.create_summary_metadata(plugin_data_pb2.HParamsPluginData(experiment=experiment))
    writer = logger.experiment.file_writer
    writer.add_summary(Summary(value=[Summary.Value(tag=metadata.EXPERIMENT_TAG, metadata=declared)]))
    writer.add_summary(summary_v2.hparams_pb(hparams, trial_id=""))  # the row is then named after the run


@cache
def _preset_settings() -> list[dict[str, Any]]:
    files = [{group: presets.read(f"{group}/{o}")} for group in GROUPS for o in presets.options(group)]
    return [*map(settings, files), {"c": 1.0, "model.c": 1.0}]


def _parsed(swept: dict[str, str]) -> dict[str, Any]:
    def parsed(text: str) -> Any:
        try:
            return float(text)
        except ValueError:
            return text

    return {key: parsed(text) for key, text in swept.items()}


def _type(values: list[Any]) -> Any:
    """A column is of numbers if it has some, and nothing else but values that are left open. Text shows anything."""
    given = [value for value in values if value not in (None, "null", "auto") and "${" not in str(value)]
    numbers = given and all(type(value) in (int, float) for value in given)
    return api_pb2.DATA_TYPE_FLOAT64 if numbers else api_pb2.DATA_TYPE_STRING


def log_confusion(logger: TensorBoardLogger, run: Findings) -> None:
    matrix = confusion(run.test)
    logger.experiment.add_image("test/confusion_matrix", _picture(matrix), dataformats="HWC")
    # Indented, since TensorBoard reads any other text as Markdown.
    key = (f"    #{number} {' '.join(name.split())}" for number, name in enumerate(matrix.rows, 1))
    logger.experiment.add_text("test/confusion_labels", "\n".join(key))


def _picture(matrix: Confusion) -> np.ndarray:
    colours = 255 + matrix.shares[..., None] * (np.where(matrix.right[..., None], RIGHT, WRONG) - 255)
    cells = colours.astype(np.uint8).repeat(CELL, axis=0).repeat(CELL, axis=1)
    picture = Image.fromarray(np.pad(cells, ((MARGIN, 0), (MARGIN, 0), (0, 0)), constant_values=255))

    def middle(index: int) -> int:
        return MARGIN + CELL * index + CELL // 2

    # Column names are written as row names of the picture turned on its side.
    picture = picture.rotate(-90, expand=True)
    for column, name in enumerate(matrix.columns):
        place = picture.width - MARGIN + 6, middle(column)
        ImageDraw.Draw(picture).text(place, _short(name, column), "black", FONT, "lm")
    picture = picture.rotate(90, expand=True)
    draw = ImageDraw.Draw(picture)
    draw.text((6, 6), "rows: true label", "grey", FONT)
    for row, name in enumerate(matrix.rows):
        draw.text((MARGIN - 6, middle(row)), _short(name, row), "black", FONT, "rm")
    for row, column in np.argwhere(matrix.counts):
        draw.text((middle(column), middle(row)), str(matrix.counts[row, column]), "black", FONT, "mm")
    return np.asarray(picture)


def _short(name: str, index: int) -> str:
    """A name that is cut, or that Pillow's font cannot write, goes by its number in the key."""
    name, number = " ".join(name.split()), f"#{index + 1}"
    if not name.isascii():
        return number
    if FONT.getlength(name) <= MARGIN - 6:
        return name
    name = name[:MARGIN]
    while FONT.getlength(f"{number} {name}...") > MARGIN - 6:
        name = name[:-1]
    return f"{number} {name}..."
