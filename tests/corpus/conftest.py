from importlib.resources import files

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from moodbag.parts import build


@pytest.fixture(scope="session")
def configured():
    """Build a data config as the command line would."""

    def source(name, *overrides):
        with initialize_config_dir(str(files("moodbag.conf")), version_base="1.3"):
            config = compose(overrides=[f"+data={name}", *overrides])
        return build(OmegaConf.to_container(config.data, resolve=True))

    return source


@pytest.fixture
def saved(tmp_path):
    def save(content, name="posts.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save
