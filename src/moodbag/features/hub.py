"""The files of a pretrained model, on the Hugging Face hub or in a folder."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from moodbag.errors import MoodbagError

WEIGHTS = "model.safetensors"
SHARD_INDEX = f"{WEIGHTS}.index.json"


@dataclass(frozen=True)
class ModelFiles:
    """`name` is a folder, or a model on the hub: OWNER/MODEL or OWNER/MODEL@REVISION."""

    name: str
    advice: str  # what else the user can do if the files cannot be had

    @property
    def pinned(self) -> str:
        """The name under which the same files can be found again: a whole path, or a model at a commit."""
        if self._folder.is_dir():
            return str(self._folder.resolve())
        # The hub's cache keeps a commit's files in a folder that is named after it.
        return f"{self.name.partition('@')[0]}@{self.file('tokenizer.json').parent.name}"

    def file(self, name: str) -> Path:
        if not (path := self._find(name)):
            raise MoodbagError(f"{self.name} has no {name}. Name a model that has it, {self.advice}.")
        return path

    def weights(self) -> list[Path]:
        """One safetensors file, or its shards. Pickled weights could run code, and are never read."""
        if self._find(WEIGHTS) or not (index := self._find(SHARD_INDEX)):
            return [self.file(WEIGHTS)]
        try:
            shards = {Path(shard).name for shard in json.loads(index.read_bytes())["weight_map"].values()}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise MoodbagError(f"{index} is damaged. Download it again.") from error
        return [self.file(shard) for shard in sorted(shards)]

    def check_folder(self) -> None:
        """Refuses a name that can only be a folder's, if there is none."""
        if not self._folder.is_dir() and (self._folder.is_absolute() or self.name.startswith(".")):
            raise MoodbagError(f"There is no folder {self.name}. Put the model there, {self.advice}.")

    @property
    def _folder(self) -> Path:
        return Path(self.name).expanduser()

    def _find(self, name: str) -> Path | None:
        if self._folder.is_dir():
            return path if (path := self._folder / name).is_file() else None
        self.check_folder()
        try:
            return _downloaded(self.name, name)
        except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's
            raise MoodbagError(
                f"Cannot get {name} of {self.name} from the Hugging Face hub ({type(error).__name__}). "
                f"Check the name and the network, {self.advice}."
            ) from error


@lru_cache
def _downloaded(model: str, name: str) -> Path | None:
    """None if the hub says that the model has no such file."""
    import huggingface_hub as hub  # slow to import, and predicting with a plain table never needs it
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    repository, _, revision = model.partition("@")
    try:
        return Path(hub.hf_hub_download(repository, name, revision=revision or None))
    except LocalEntryNotFoundError:
        if hub.try_to_load_from_cache(repository, name, revision=revision or None) is None:
            raise
        return None  # out of reach now, but it said so before
    except EntryNotFoundError:
        return None
