"""The configs of a sweep's jobs. Hydra takes 60 ms for each, so one that differs only in numbers is a copy."""

import re
from copy import deepcopy
from functools import cache

from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

_NUMBER = re.compile(r"(?!hydra\.)[\w.]+=-?\d+(\.\d+)?(e-?\d+)?")


class Composer:
    def __init__(self, config_name: str) -> None:
        self._name = config_name
        self._composed: dict[tuple[str, ...], DictConfig] = {}  # by the arguments, less their numbers
        self._options = cache(GlobalHydra.instance().config_loader().get_group_options)

    def config(self, arguments: list[str]) -> DictConfig:
        """What `hydra.compose` gives, with the `hydra` key."""
        keys = [argument.partition("=")[0].lstrip("+~") for argument in arguments]
        value_keys = [key for key in keys if not self._options(key.partition("@")[0])]
        numbers = [argument for argument in arguments if _only_sets_a_number(argument, value_keys)]
        shape = tuple(
            argument.partition("=")[0] if argument in numbers else argument for argument in arguments
        )
        if shape not in self._composed:
            self._composed[shape] = compose(self._name, arguments, return_hydra_config=True)
        cfg = deepcopy(self._composed[shape])
        for override in OverridesParser.create().parse_overrides(numbers):
            OmegaConf.update(cfg, override.key_or_group, override.value())
        task = [
            (key, line) for key, line in zip(keys, arguments, strict=True) if not re.match("hydra[./]", key)
        ]
        naming = cfg.hydra.job.config.override_dirname
        named = sorted(line for key, line in task if key.partition("@")[0] not in naming.exclude_keys)
        cfg.hydra.overrides.task = [line for _, line in task]
        cfg.hydra.job.override_dirname = naming.item_sep.join(named).replace("=", naming.kv_sep)
        return cfg


def _only_sets_a_number(argument: str, keys: list[str]) -> bool:
    """`keys` are those of all arguments that choose no group's option. No other may be above or below its own."""
    key = argument.partition("=")[0]
    related = [other for other in keys if f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.")]
    return bool(_NUMBER.fullmatch(argument)) and related == [key]
