"""From a command line to the config of each of its jobs.

Hydra composes the configs and its launchers run them. Its own sweeper is not used: that writes into the
folder before any guard runs, composes every job twice, and gives up on all jobs when one cannot be composed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import compress, product
from typing import Any, cast

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, MissingMandatoryValue, OmegaConfBaseException
from yaml import YAMLError

from moodbag.commands.overrides import choices, command_line, parse
from moodbag.errors import MoodbagError, check_choice

NEEDED = (
    "data",
    "task",
    "features",
    "model",
    "seed",
    "metric",
    "calibrate",
    "cv",
    "arff",
    "lexicon",
    "noisy_labels",
    "out",
)


@dataclass(frozen=True)
class Plan:
    """One job: its resolved config, or why it has none."""

    arguments: list[str]
    settings: dict[str, str]  # the swept keys
    config: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)  # the option of each config group
    out: str = ""
    launched: bool = False  # by a launcher other than Hydra's basic one
    gridded: bool = False  # its config has `grids`, which would add other jobs to its command
    error: str = ""

    def command(self, program: str) -> str:
        """Trains the same model again, into a fresh folder."""
        return command_line(program, repeatable(self.arguments) + ["~grids"] * self.gridded)


def repeatable(arguments: Sequence[str]) -> list[str]:
    return [
        argument for argument in arguments if not re.match(r"\+*(out|hydra\.(run|sweep)\.dir)=", argument)
    ]


def plans(overrides: list[Override]) -> list[Plan]:
    """Each combination of the swept values, and of the config's own grids for the keys not given."""
    return list({frozenset(plan.arguments): plan for plan in _expand(overrides)}.values())


def _expand(overrides: list[Override], outer: Plan | None = None) -> Iterator[Plan]:
    """The command line's overrides, or those of a grid within one `outer` combination of them."""
    keys = list(map(_key, overrides))
    for combination in product(*map(choices, overrides)):
        arguments = [argument for argument, _ in combination]
        values = {key: argument.partition("=")[2] for key, argument in zip(keys, arguments, strict=True)}
        swept = {key: value for key, (_, value) in zip(keys, combination, strict=True) if value is not None}
        # A grid's single values are shown too, since they tell its jobs from another grid's.
        plan = (
            Plan(arguments + outer.arguments, outer.settings | values | swept)
            if outer
            else Plan(arguments, swept)
        )
        try:
            cfg = compose("config", plan.arguments, return_hydra_config=True)
            grids = [] if outer else _grids(cfg, values)
            if any(grids):
                for grid in grids:
                    # A given key that grids list is for those alone: the others' jobs may lack it.
                    mine = [key in grid or not any(key in other for other in grids) for key in keys]
                    shown = {key: swept[key] for key in compress(keys, mine) if key in swept}
                    further = [override for key, override in grid.items() if key not in keys]
                    yield from _expand(further, Plan(list(compress(arguments, mine)), shown))
            else:
                yield _plan(cfg, plan.arguments, plan.settings)
        except (
            ValueError,
            YAMLError,
            HydraException,
            OmegaConfBaseException,
        ) as error:  # ValueError: model=1
            yield replace(plan, error=explained(error))


def _grids(cfg: DictConfig, given: dict[str, str]) -> list[dict[str, Override]]:
    """Each of `grids` with `hydra.sweeper.params`, by key.

    A given value that some grids list leaves out those that list only others for its key.
    """
    listed = cfg.get("grids") or OmegaConf.create([{}])
    if not isinstance(listed, ListConfig) or not all(isinstance(grid, DictConfig) for grid in listed):
        raise MoodbagError("grids is not a list of maps. Write each as - {model: 'nb,svm', features: bow}.")
    params, loader = cfg.hydra.sweeper.get("params") or {}, GlobalHydra.instance().config_loader()
    lines = [[f"{k}={'null' if v is None else v}" for k, v in {**params, **grid}.items()] for grid in listed]
    grids = [{_key(o): o for o in parse("The experiment:", grid, True, loader)} for grid in lines]
    for key, value in given.items():
        having = [grid for grid in grids if key in grid and value in _values(grid[key])]
        grids = [grid for grid in grids if not having or key not in grid or grid in having]
    return grids


def _key(override: Override) -> str:
    return override.get_key_element().lstrip("+~")


def _values(override: Override) -> list[str]:
    return [argument.partition("=")[2] for argument, _ in choices(override)]


def _plan(cfg: DictConfig, arguments: list[str], settings: dict[str, str]) -> Plan:
    if not cfg.hydra.sweeper._target_.endswith(".BasicSweeper"):
        raise MoodbagError("moodbag sweeps over listed values only. Leave hydra/sweeper as it is.")
    task = OmegaConf.masked_copy(cfg, [str(key) for key in cfg if key not in ("hydra", "grids")])
    config = cast(dict[str, Any], OmegaConf.to_container(task, resolve=True, throw_on_missing=True))
    _check(config)
    chosen = {
        group: str(option)
        for group, option in cfg.hydra.runtime.choices.items()
        if option and group in (*config, "experiment", "without")
    }
    out = str(config["out"] or cfg.hydra.run.dir or cfg.hydra.sweep.dir)
    launched = not cfg.hydra.launcher._target_.endswith(".BasicLauncher")
    return Plan(arguments, settings, config, chosen, out, launched, "grids" in cfg)


def _check(config: dict[str, Any]) -> None:
    if missing := [key for key in NEEDED if key not in config]:
        raise MoodbagError(f"The config lacks {', '.join(missing)}, which every run needs. Do not remove it.")
    if type(config["seed"]) is not int or not 0 <= config["seed"] < 2**32:
        raise MoodbagError(f"seed={config['seed']} is not a seed. Use a whole number from 0, such as 1.")
    if config["cv"] is not None and (type(config["cv"]) is not int or config["cv"] < 2):
        raise MoodbagError(f"cv={config['cv']} is not a number of folds. Use 2 or more, such as cv=10.")
    check_choice("arff", config["arff"], (True, False))
    check_choice("lexicon", config["lexicon"], (True, False))
    if config["noisy_labels"] is not None:
        check_choice("noisy_labels", config["noisy_labels"], ("list", "drop"))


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
