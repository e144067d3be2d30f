"""From a command line to the config of each of its jobs.

Hydra composes the configs and its launchers run them. Its own sweeper is not used: that writes into the
folder before any guard runs, composes every job twice, and gives up on all jobs when one cannot be composed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import product
from typing import Any, cast

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, MissingMandatoryValue, OmegaConfBaseException

from moodbag.commands.overrides import choices, command_line, parse
from moodbag.errors import MoodbagError, check_choice

NEEDED = ("data", "task", "features", "model", "seed", "metric", "calibrate", "cv", "arff", "out")


@dataclass(frozen=True)
class Plan:
    """One job: its resolved config, or why it has none."""

    arguments: list[str]
    settings: dict[str, str]  # the swept keys
    config: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)  # the option of each config group
    out: str = ""
    launched: bool = False  # by a launcher other than Hydra's basic one
    error: str = ""

    def command(self, program: str) -> str:
        """Trains the same model again, into a fresh folder."""
        return command_line(program, repeatable(self.arguments))


def repeatable(arguments: Sequence[str]) -> list[str]:
    return [
        argument for argument in arguments if not re.match(r"\+*(out|hydra\.(run|sweep)\.dir)=", argument)
    ]


def plans(overrides: list[Override]) -> list[Plan]:
    """Each combination of the swept values, and of `hydra.sweeper.params` for the keys not given."""
    return list(_expand(overrides, [], {}, with_params=True))


def _expand(
    overrides: list[Override], given: list[str], given_settings: dict[str, str], with_params: bool
) -> Iterator[Plan]:
    keys = [override.get_key_element().lstrip("+~") for override in overrides]
    for combination in product(*map(choices, overrides)):
        arguments = [argument for argument, _ in combination] + given
        swept = {key: value for key, (_, value) in zip(keys, combination, strict=True) if value is not None}
        settings = given_settings | swept
        try:
            cfg = compose("config", arguments, return_hydra_config=True)
            params = cfg.hydra.sweeper.get("params") if with_params else None
            if lines := [f"{k}={v}" for k, v in (params or {}).items() if k.lstrip("+~") not in keys]:
                further = parse("hydra.sweeper.params:", lines, True, GlobalHydra.instance().config_loader())
                yield from _expand(further, arguments, settings, with_params=False)
            else:
                yield _plan(cfg, arguments, settings)
        except (ValueError, HydraException, OmegaConfBaseException) as error:  # model=1 is a ValueError
            yield Plan(arguments, settings, error=explained(error))


def _plan(cfg: DictConfig, arguments: list[str], settings: dict[str, str]) -> Plan:
    if not cfg.hydra.sweeper._target_.endswith(".BasicSweeper"):
        raise MoodbagError("moodbag sweeps over listed values only. Leave hydra/sweeper as it is.")
    task = OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key != "hydra"])
    config = cast(dict[str, Any], OmegaConf.to_container(task, resolve=True, throw_on_missing=True))
    _check(config)
    chosen = {
        group: str(option)
        for group, option in cfg.hydra.runtime.choices.items()
        if option and group in (*config, "experiment")
    }
    out = str(config["out"] or cfg.hydra.run.dir or cfg.hydra.sweep.dir)
    return Plan(
        arguments, settings, config, chosen, out, not cfg.hydra.launcher._target_.endswith(".BasicLauncher")
    )


def _check(config: dict[str, Any]) -> None:
    if missing := [key for key in NEEDED if key not in config]:
        raise MoodbagError(f"The config lacks {', '.join(missing)}, which every run needs. Do not remove it.")
    if type(config["seed"]) is not int or not 0 <= config["seed"] < 2**32:
        raise MoodbagError(f"seed={config['seed']} is not a seed. Use a whole number from 0, such as 1.")
    if config["cv"] is not None and (type(config["cv"]) is not int or config["cv"] < 2):
        raise MoodbagError(f"cv={config['cv']} is not a number of folds. Use 2 or more, such as cv=10.")
    check_choice("arff", config["arff"], (True, False))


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
    if isinstance(cause := error.__cause__, ConfigAttributeError) and cause.parent_node is not None:
        return unknown_key(str(cause.full_key), [key for key in cause.parent_node if key != "hydra"])
    return " ".join(f"{text.split('    full_key')[0]} {str(cause or '').split('    full_key')[0]}".split())


def unknown_key(key: str, known: Sequence[str]) -> str:
    group, dot, _ = key.rpartition(".")
    known = [group + dot + other for other in known if other != "_target_"]
    close = get_close_matches(key, known, 1, cutoff=0.8)
    hint = f"Did you mean {close[0]}? " if close else ""
    return f"There is no setting {key}. {hint}There are: {', '.join(known)}."
