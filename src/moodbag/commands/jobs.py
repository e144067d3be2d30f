"""One job under Hydra: its plain, checked config, and the hooks that Hydra calls around it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import run_job
from hydra.errors import HydraException, MissingConfigException
from hydra.types import HydraContext, TaskFunction
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import (
    ConfigAttributeError,
    ConfigKeyError,
    MissingMandatoryValue,
    OmegaConfBaseException,
)
from yaml import YAMLError

from moodbag import presets
from moodbag.commands.overrides import command_line, repeatable
from moodbag.errors import MoodbagError, check_choice
from moodbag.evaluation.metrics import METRICS

CONFIG_ERRORS = (ValueError, YAMLError, HydraException, OmegaConfBaseException)  # ValueError: model=1
OPTIONAL_KEYS = {"init", "cache_gb", "compress", "effects", "logger", "callbacks"}


@dataclass(frozen=True)
class Program:
    name: str  # with its --config-* flags
    implied: list[str]  # the overrides that those flags stand for

    def command(self, cfg: DictConfig) -> str:
        """Trains the running job's model again, alone and into a fresh folder."""
        given = presets.as_dict(HydraConfig.get().overrides)
        arguments = [a for a in repeatable(given["task"] + given["hydra"]) if a not in self.implied]
        return command_line(self.name, arguments + ["~grids"] * ("grids" in cfg))


def job_config(cfg: DictConfig) -> dict[str, Any]:
    """The running job's config: resolved, and checked as far as it can be without the slow imports."""
    task = OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key not in ("hydra", "grids")])
    if missing := sorted(_top_level_keys() - OPTIONAL_KEYS - set(task)):
        raise MoodbagError(
            f"The config lacks {', '.join(missing)}, which every run needs. "
            "A config of your own gets every key with `defaults: [config, _self_]`."
        )
    unresolved = presets.as_dict(task) | {"hydra": presets.as_dict(HydraConfig.get())}
    presets.refuse_ignored_keys(unresolved, declared_keys(job_choices(cfg)))
    config = presets.as_dict(task, resolve=True)
    if type(config["seed"]) is not int or not 0 <= config["seed"] < 2**32:
        raise MoodbagError(f"seed={config['seed']} is not a seed. Use a whole number from 0, such as 1.")
    if config["cv"] is not None and (type(config["cv"]) is not int or config["cv"] < 2):
        raise MoodbagError(f"cv={config['cv']} is not a number of folds. Use 2 or more, such as cv=10.")
    check_choice("metric", config["metric"], ("auto", *METRICS))
    check_choice("calibrate", config["calibrate"], (True, False))
    check_choice("arff", config["arff"], (True, False))
    check_choice("lexicon", config["lexicon"], (True, False))
    if config["noisy_labels"] is not None:
        check_choice("noisy_labels", config["noisy_labels"], ("list", "drop"))
    return config


def targets(config: Any) -> Iterator[str]:
    """The `_target_` of every part in a plain config."""
    if isinstance(config, dict) and "_target_" in config:
        yield str(config["_target_"])
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from targets(value)


def is_distributed(config: dict[str, Any]) -> bool:
    """Whether a plain config asks for more than one process."""
    return any(config["trainer"].get(key, 1) != 1 for key in ("devices", "nodes"))


def job_choices(cfg: DictConfig) -> dict[str, str]:
    """The running job's option of each config group."""
    chosen = HydraConfig.get().runtime.choices.items()
    groups = (*cfg, "experiment", "without")
    return {group: str(option) for group, option in chosen if option and group in groups}


def declared_keys(choices: dict[str, str]) -> set[str]:
    """The keys that conf/ has for these options, in the groups that are not one part each."""
    in_groups = (_preset_keys(group, choices.get(group)) for group in ("features", "logger", "callbacks"))
    return _top_level_keys().union(*in_groups)


@cache
def _top_level_keys() -> set[str]:
    root = presets.read("config")
    entries = [entry for entry in root["defaults"] if entry != "_self_"]
    groups = {group for entry in entries for group, option in entry.items() if option and "/" not in group}
    return groups | set(root) - {"defaults", "hydra"}


@cache
def _preset_keys(group: str, option: str | None) -> set[str]:
    """An option of the user's own may build on any of the presets."""
    options = presets.options(group)
    merged = OmegaConf.merge(
        *(presets.preset(group, o) for o in ([option] if option in options else options))
    )
    return {key for key, _ in presets.walk({group: presets.as_dict(merged)})}


def start_in(folder: Path, cfg: DictConfig) -> dict[str, Any]:
    """The running job's config, now that it has its folder: `out`, and `${hydra:runtime.output_dir}`."""
    runtime: Any = HydraConfig.get().runtime
    with read_write(runtime):
        runtime.output_dir = str(folder)
    return job_config(cfg) | {"out": str(folder)}


class Hooks:
    """Calls the hooks of `hydra.callbacks`. Hydra's own class for this is not public."""

    def __init__(self, cfg: DictConfig) -> None:
        with config_errors():
            self._callbacks = [instantiate(callback) for callback in cfg.hydra.callbacks.values()]

    def call(self, hook: str, **arguments: Any) -> None:
        for callback in reversed(self._callbacks) if hook.endswith("_end") else self._callbacks:
            getattr(callback, hook)(**arguments)

    def on_job_start(self, **arguments: Any) -> None:
        self.call("on_job_start", **arguments)

    def on_job_end(self, **arguments: Any) -> None:
        self.call("on_job_end", **arguments)

    def context(self) -> HydraContext:
        return HydraContext(GlobalHydra.instance().config_loader(), self)  # type: ignore[arg-type]


def run_once(task: TaskFunction, cfg: DictConfig, folder: Path) -> None:
    """A run that is no part of a sweep, as `hydra.main` would start it."""
    with read_write(cfg.hydra):
        cfg.hydra.run.dir = str(folder)
    hooks, about = Hooks(cfg), {"config": cfg, "config_name": cfg.hydra.job.config_name}
    hooks.call("on_run_start", **about)
    returned = run_job(task, cfg, "hydra.run.dir", None, hooks.context())
    hooks.call("on_run_end", **about, job_return=returned)
    _ = returned.return_value  # raises the task's error, if it had one


@contextmanager
def config_errors() -> Iterator[None]:
    try:
        yield
    except CONFIG_ERRORS as error:
        raise MoodbagError(explained(error)) from error


def explained(error: Exception) -> str:
    """Hydra's and OmegaConf's errors in the user's terms."""
    text = str(error)
    if isinstance(error, MoodbagError):
        return text
    if text.startswith("Config group override must be"):
        return "A config group takes the name of an option, such as model=svm. --help lists them."
    if isinstance(error, MissingConfigException) and error.options and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        return f"{group}={option} is not an option. Use one of: {', '.join(error.options)}."
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} has no value. Give it one with {error.full_key}=..."
    if (
        isinstance(cause := error.__cause__, ConfigAttributeError | ConfigKeyError)
        and cause.parent_node is not None
    ):
        return presets.unknown_key(str(cause.full_key), list(cause.parent_node))
    return " ".join(f"{text.split('    full_key')[0]} {str(cause or '').split('    full_key')[0]}".split())
