"""From a command line to the config of each of its jobs.

This takes the place of Hydra's basic sweeper, which writes into the folder before any guard runs, composes
every job twice, and gives up on all jobs when one cannot be composed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, product

from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, ListConfig, OmegaConf

from moodbag.commands.composer import Composer
from moodbag.commands.jobs import CONFIG_ERRORS, explained, job_config
from moodbag.commands.overrides import choices, parse
from moodbag.errors import MoodbagError


@dataclass(frozen=True)
class Plan:
    """One job: its config as Hydra composed it, or why it has none."""

    arguments: list[str]
    settings: dict[str, str]  # the swept keys
    cfg: DictConfig = field(default_factory=lambda: DictConfig({}))
    error: str = ""


def plans(config_name: str, overrides: list[Override]) -> list[Plan]:
    """Each combination of the swept values, and of the config's own grids for the keys not given.

    A sweeper plug-in chooses its own jobs, so then there is only the first, which shows that the config is sound.
    """
    unique = {}
    for plan in _expand(Composer(config_name), overrides):
        if not plan.error and uses_plugin(plan.cfg, "sweeper"):
            return [plan]
        unique[frozenset(plan.arguments)] = plan
    return list(unique.values())


def uses_plugin(cfg: DictConfig, kind: str) -> bool:
    """Whether the sweeper or the launcher is other than Hydra's basic one."""
    return str(cfg.hydra[kind]._target_).startswith("hydra_plugins.")


def _expand(composer: Composer, overrides: list[Override], outer: Plan | None = None) -> Iterator[Plan]:
    """The jobs of the command line's overrides, or of a grid's within `outer`, one of the command line's jobs."""
    keys = list(map(_key, overrides))
    for combination in product(*map(choices, overrides)):
        own = [argument for argument, _ in combination]
        values = {key: argument.partition("=")[2] for key, argument in zip(keys, own, strict=True)}
        swept = {key: value for key, (_, value) in zip(keys, combination, strict=True) if value is not None}
        # A grid's single values are shown too, since they tell its jobs from another grid's.
        arguments, settings = (
            (own + outer.arguments, outer.settings | values | swept) if outer else (own, swept)
        )
        try:
            cfg = composer.config(arguments)
            _check_sweeper(cfg, overrides)
            grids = [] if outer or uses_plugin(cfg, "sweeper") else _grids(cfg, values)
            if any(grids):
                for grid in grids:
                    # An override of a key that only some grids sweep applies only to those grids.
                    applies = [key in grid or not any(key in other for other in grids) for key in keys]
                    shown = {key: swept[key] for key in compress(keys, applies) if key in swept}
                    further = [override for key, override in grid.items() if key not in keys]
                    yield from _expand(composer, further, Plan(list(compress(own, applies)), shown))
            else:
                _check_job(cfg, bool(settings))
                yield Plan(arguments, settings, cfg)
        except CONFIG_ERRORS as error:
            yield Plan(arguments, settings, error=explained(error))


def _check_job(cfg: DictConfig, in_sweep: bool) -> None:
    """Resolve the config as the job will, with stand-ins for what is known only once it starts."""
    cfg.hydra.job.id, cfg.hydra.job.num, cfg.hydra.runtime.output_dir = "0", 0, ""
    HydraConfig.instance().set_config(cfg)
    job_config(cfg)
    if in_sweep:
        OmegaConf.select(cfg, "hydra.sweep.subdir")


def _check_sweeper(cfg: DictConfig, overrides: list[Override]) -> None:
    if uses_plugin(cfg, "sweeper"):
        if "grids" in cfg:
            raise MoodbagError("A sweeper plug-in chooses its own jobs. Leave out the grids with '~grids'.")
    elif interval := next((override for override in overrides if override.is_interval_sweep()), None):
        raise MoodbagError(
            f"{interval.input_line} has no list of values. Write them out, such as 0.1,1,10, "
            "or choose a plug-in that searches intervals with hydra/sweeper=NAME."
        )


def _grids(cfg: DictConfig, given: dict[str, str]) -> list[dict[str, Override]]:
    """Each of `grids` with `hydra.sweeper.params`, by key.

    If some grids list a value that the command line gives, the grids that list only other values are left out.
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
