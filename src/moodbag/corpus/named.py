"""Named sets: shipped, found under a root folder, or downloaded once and prepared into the same layout."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from moodbag.corpus.corpus import Corpus
from moodbag.corpus.splits import PARTS, split_off
from moodbag.errors import MoodbagError
from moodbag.paths import cache_folder, shipped

Preparation = Callable[[list[Path], Path], None]  # (downloaded files, the folder to fill)


@dataclass(frozen=True, kw_only=True)
class NamedSet:
    folder: str
    train: str = "train.csv"
    val: str | None = None
    test: str | None = None
    extra_tests: dict[str, str] = field(default_factory=dict)
    encoding: str = "utf-8"
    embedded: bool = False
    url: str | None = None
    sha256: dict[str, str] = field(default_factory=dict)  # by path under `url`
    recipe: Preparation | None = None

    def __post_init__(self) -> None:
        for name in self.extra_tests:
            if name in PARTS:
                raise MoodbagError(
                    f"data.named.extra_tests: {name}/* names other figures. Rename that test set."
                )

    def locate(self, root: str | None) -> Path:
        if self.embedded:
            return shipped(self.folder)
        if root is not None:
            folder = Path(str(root)).expanduser() / self.folder
            if not folder.is_dir():
                download = ", or leave data.root out to download it" if self.url else ""
                raise MoodbagError(f"There is no folder {folder}. Correct data.root{download}.")
            return folder
        if not self.url:
            raise MoodbagError(
                f"This set has no download. Set data.root to the folder that holds {self.folder}/."
            )
        folder = cache_folder() / "sets" / self.folder
        if not folder.is_dir():
            self._prepare([self._download(name) for name in sorted(self.sha256)], folder)
        return folder

    def _download(self, name: str) -> Path:
        import pooch

        url = f"{str(self.url).rstrip('/')}/{name}"
        try:
            folder = cache_folder() / "downloads" / self.folder
            checksum, file = f"sha256:{self.sha256[name]}", name.rpartition("/")[2]
            return Path(pooch.retrieve(url, checksum, file, folder, progressbar=True))
        except (OSError, ValueError) as error:
            why = error if isinstance(error, OSError) else "its checksum is not the published file's"
            raise MoodbagError(
                f"Cannot download {url} ({why}). Try again, or set data.root to where {self.folder}/ is."
            ) from error

    def _prepare(self, files: list[Path], folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (partial := Path(scratch) / self.folder).mkdir()
            (self.recipe or _copy)(files, partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.is_dir():  # else a parallel job was quicker
                    raise


def _copy(files: list[Path], folder: Path) -> None:
    for file in files:
        shutil.copy(file, folder)


@dataclass(frozen=True, kw_only=True)
class Unzip:
    """Unpack an archive of headerless CSV files, and move a fixed sample of one to a test file."""

    members: dict[str, str]  # the name in the folder, and the name in the archive
    divide: str
    test: str
    test_share: float
    label: int  # column numbers
    text: int

    def __call__(self, files: list[Path], folder: Path) -> None:
        with zipfile.ZipFile(files[0]) as archive:
            for name, member in self.members.items():
                (folder / name).write_bytes(archive.read(member))
        # Latin-1 carries every byte through unchanged.
        frame = pl.read_csv(folder / self.divide, has_header=False, infer_schema=False, encoding="latin-1")
        votes = frame[:, self.label].to_dummies()
        corpus = Corpus(frame[:, self.text].fill_null(""), tuple(votes.columns), votes.to_numpy(), "label")
        for name, rows in zip((self.divide, self.test), split_off(corpus, self.test_share, 0), strict=True):
            text = frame[rows].fill_null("").write_csv(include_header=False, quote_style="always")
            (folder / name).write_bytes(text.encode("latin-1"))


@dataclass(frozen=True, kw_only=True)
class MergePosts:
    """Merge a CSV file for each page into train.csv and test.csv, divided by date."""

    text: list[str]
    votes: dict[str, str]  # the label, and its column upstream
    time: str
    since: str
    longer_than: int
    train_share: float

    def __call__(self, files: list[Path], folder: Path) -> None:
        text = pl.concat_str(self.text, separator=" ", ignore_nulls=True).str.replace_all(r"\s+", " ")
        pages = [
            pl.read_csv(file, infer_schema=False, glob=False).select(
                text.str.strip_chars().alias("text"),
                *(pl.col(name).cast(pl.Int64).alias(label) for label, name in self.votes.items()),
                page=pl.lit(file.stem.partition("_")[0]),
                published=self.time,
            )
            for file in files
        ]
        posts = (
            pl.concat(pages)
            .filter(
                pl.col("published") >= self.since,
                pl.sum_horizontal(list(self.votes)) > 0,
                pl.col("text").str.len_chars() > self.longer_than,
            )
            .filter(pl.col("text").str.to_lowercase().str.replace_all(r"\W", "").is_first_distinct())
            .sort("published", maintain_order=True)
        )
        cut = int(len(posts) * self.train_share)
        posts[:cut].write_csv(folder / "train.csv")
        posts[cut:].write_csv(folder / "test.csv")
