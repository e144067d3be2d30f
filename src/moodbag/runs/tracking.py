"""A run's Lightning loggers: fitting logs the curves, and this the settings and the final figures."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger, TensorBoardLogger

from moodbag import parts
from moodbag.errors import MoodbagError
from moodbag.evaluation.findings import Findings
from moodbag.reports import board


class Tracker:
    def __init__(
        self,
        config: dict[str, Any],
        choices: dict[str, str],
        folder: Path,
        sweep: Sequence[dict[str, str]] = (),
    ) -> None:
        """`sweep` has the swept values of every job of the run's sweep."""
        self._settings, self._sweep, self._status = board.settings(config) | choices, sweep, "failed"
        named = config.get("logger") or {}
        loggers = [named] if "_target_" in named else named.values()
        self.loggers = [_logger(logger, folder) for logger in loggers if logger]

    def log(self, findings: Findings, c: float | None) -> None:
        hparams = findings.swept | self._settings | {"c": c}
        hparams = {key: value for key, value in hparams.items() if value is not None}
        # Under their own tags, since a last point at step 0 would fold the validation curves back.
        figures = {f"final/{key}": value for key, value in findings.figures.items()}
        for logger in self.loggers:
            logger.log_metrics(figures, 0)
            if isinstance(logger, TensorBoardLogger):
                board.log_hparams(logger, findings, hparams, self._sweep or [findings.swept])
                board.log_confusion(logger, findings)
            else:
                # Keys may hold users' labels, and MLflow makes a file name of each key.
                logger.log_hyperparams({re.sub(r"[^\w.-]", "_", key): v for key, v in hparams.items()})
        self._status = "finished"

    def close(self) -> None:
        for logger in self.loggers:
            logger.save()
            logger.finalize(self._status)


def _logger(config: dict[str, Any], folder: Path) -> Logger:
    if config["_target_"].endswith(".MLFlowLogger"):
        config = _for_mlflow(config, folder)
    try:
        logger = parts.build(config)
    except ModuleNotFoundError as error:
        raise MoodbagError(f"{config['_target_']} needs a package that is not installed. {error}") from error
    if not isinstance(logger, Logger):
        raise MoodbagError(f"{config['_target_']} is not a Lightning logger. Name a subclass of Logger.")
    return logger


def _for_mlflow(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    os.environ.setdefault("MLFLOW_ALLOW_FILE_STORE", "true")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # it would report its use to its makers
    # Lightning would put save_dir into a URI unescaped, where # and % change the path.
    local = Path(config["save_dir"]).absolute().as_uri() if config.get("save_dir") else None
    defaults = {"run_name": folder.name, "tracking_uri": local}
    return config | {key: value for key, value in defaults.items() if value and not config.get(key)}
