"""The config that a command starts from: conf/config.yaml, one of the user's own, or a run's config.yaml."""

import json
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from moodbag import presets
from moodbag.commands.jobs import declared_keys
from moodbag.commands.overrides import quoted
from moodbag.errors import MoodbagError

# The name of a run's config in Hydra's store, and of any option that its run.json does not name.
SAVED = "saved"


@dataclass(frozen=True)
class PrimaryConfig:
    folder: str
    name: str
    overrides: list[str]  # that put the other folders on Hydra's search path


def find(
    conf: Path, path: str | None, extra: str | None, name: str | None, given: Collection[str]
) -> PrimaryConfig:
    """From --config-path, --config-dir and --config-name. `given` has the keys that the command line sets."""
    for flag, folder in (("--config-path", path), ("--config-dir", extra)):
        if folder and not Path(folder).is_dir():
            raise MoodbagError(f"{flag} {folder} is not a folder. Check the path.")
    folders = [Path(folder).resolve() for folder in (path, conf, extra) if folder]
    filename = f"{(name or 'config').removesuffix('.yaml')}.yaml"
    if path or not name:
        places = folders[:1]
    elif name == filename and Path(name).is_file():
        places = [Path.cwd()]
    else:
        places = folders[::-1]
    file = next((place / filename for place in places if (place / filename).is_file()), None)
    if file is None:
        raise MoodbagError(f"There is no {filename} in {' or '.join(map(str, places))}. Check --config-name.")
    searched = []
    if name or path:
        config = presets.as_dict(OmegaConf.load(file))
        if not isinstance(config, dict):
            raise MoodbagError(f"{file} is not a config. Write it as lines of key: value.")
        if "defaults" not in config and {"data", "features", "model"} <= set(config):
            ConfigStore.instance().store(SAVED, _reopened(config, file.with_name("run.json"), given))
            file = conf.resolve() / f"{SAVED}.yaml"
        searched = config.get("hydra", {}).get("searchpath", [])
    searched += [f"file://{folder}" for folder in folders if folder != file.parent]
    overrides = [f"hydra.searchpath=[{','.join(map(quoted, searched))}]"] if searched else []
    return PrimaryConfig(str(file.parent), file.stem, overrides)


def _reopened(saved: dict[str, Any], record: Path, given: Collection[str]) -> DictConfig:
    """A run's resolved config, made to take overrides as the run's own command did.

    conf/config.yaml supplies the keys that it lacks, and the groups that the command line chooses anew.
    """
    root = presets.read("config")
    defaults = root.pop("defaults")
    groups = {group for entry in defaults if entry != "_self_" for group in entry}
    chosen = json.loads(record.read_bytes())["choices"] if record.is_file() else {}
    choices = {group: chosen.get(group, SAVED) for group in saved if group in groups}
    cfg = OmegaConf.create(root | saved | {"out": None})
    for group, option in choices.items():
        if option in presets.options(group):
            _restore_interpolations(cfg, group, option)
    # Loggers and callbacks must write into the new run's folder.
    for key, value in presets.walk({group: saved.get(group) for group in ("logger", "callbacks")}):
        if isinstance(value, str) and saved.get("out") and Path(value).is_relative_to(saved["out"]):
            OmegaConf.update(cfg, key, "${hydra:runtime.output_dir}" + value.removeprefix(saved["out"]))
    # The user's own keys fed interpolations that are now resolved. Refusing them would refuse the run's own file.
    for key in presets.ignored_keys(presets.as_dict(cfg), declared_keys(choices)):
        print(f"The saved config's {key} is left out, since nothing reads it.", file=sys.stderr)
        parent, _, last = key.rpartition(".")
        del OmegaConf.select(cfg, parent)[last]
    for group in choices.keys() & given:
        del cfg[group], choices[group]
    cfg.hydra.runtime = {"choices": choices}
    cfg.defaults = [entry for entry in defaults if not choices.keys() & entry]
    return cfg


def _restore_interpolations(cfg: DictConfig, group: str, option: str) -> None:
    """Put back each of the preset's interpolations that gives the saved value, so that model.c reaches a blend."""
    preset = presets.as_dict(OmegaConf.create({group: presets.preset(group, option)}))
    saved = dict(presets.walk(presets.as_dict(cfg)))
    for key, written in presets.walk(preset):
        if isinstance(written, str) and "${" in written and key in saved:
            OmegaConf.update(cfg, key, written)
            with suppress(OmegaConfBaseException):
                if OmegaConf.select(cfg, key) == saved[key]:
                    continue
            OmegaConf.update(cfg, key, saved[key])
