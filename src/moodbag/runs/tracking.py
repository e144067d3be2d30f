"""A run's Lightning loggers: fitting logs the curves, and this the settings and the final figures."""

from pathlib import Path
from typing import Any

from moodbag.evaluation.findings import Findings
from moodbag.reports.board import Board


class Tracker:
    def __init__(self, config: dict[str, Any], choices: dict[str, str], folder: Path) -> None:
        self._settings, self._board = _settings(config) | choices, Board(folder / "tensorboard")
        self.loggers = [self._board.logger]

    def log(self, findings: Findings, c: float | None) -> None:
        self._board.log(findings, self._settings | {"c": c})

    def close(self) -> None:
        self._board.close()


def _settings(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The config's single values, under the keys that set them on a command line."""
    settings: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict) and key != "named":
            settings |= _settings(value, f"{prefix}{key}.")
        elif isinstance(value, str | int | float) and key not in ("_target_", "out"):
            settings[f"{prefix}{key}"] = value
    return settings
