"""Time `python train.py` as a whole process beside a bare import of Lightning, and print Markdown tables.

    python -m benchmarks.training --data DIR [--repeats N] [--only runs refusals versions] [--other CHECKOUT]

Every process is fresh and has no cached features. The commands take turns, and a figure is the median.
`versions` times one command here and in another checkout, which has its own .venv.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.measuring import ROOT, measure, table, timed

IMPORT = "import lightning.pytorch"
RUNS = [
    f"data={name}{model}" for name in ("reactions", "tweeteval", "goemotions") for model in ("", " model=svm")
]
REFUSALS = ["model.cc=1", "model=svn", "data=file data.train=missing.csv", "data=tweeteval data.text=body"]
COMPARED = "data=goemotions model=svm features=synset_lexicon"
# Prints the seconds that a checkout's train.py takes once all of its moodbag is imported.
AFTER_IMPORTS = """
import gc, importlib, pkgutil, runpy, sys, time
import moodbag

for module in pkgutil.walk_packages(moodbag.__path__, "moodbag.", onerror=lambda name: None):
    try:
        module.name.endswith("__main__") or importlib.import_module(module.name)
    except Exception:  # it needs an extra
        pass
gc.freeze()
del sys.argv[0]
start = time.perf_counter()
runpy.run_path(sys.argv[0], run_name="__main__")
print(time.perf_counter() - start)
"""


def trained(start: list[object], arguments: str, data: Path, scratch: Path) -> tuple[float, float]:
    """Seconds and peak megabytes. Standard output is left in `scratch`."""
    shutil.rmtree(run := scratch / "run", ignore_errors=True)
    return measure([*start, *arguments.split(), f"data.root='{data}'", f"out='{run}'"], scratch / "log")


def bare_import(scratch: Path) -> tuple[float, float]:
    return measure([sys.executable, "-c", IMPORT], scratch / "log")


def runs(options: argparse.Namespace, scratch: Path) -> str:
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in (IMPORT, *RUNS)}
    for _ in range(options.repeats):
        for number, arguments in enumerate(RUNS):
            if number % 2 == 0:  # every ratio rests on it, so it is measured most often
                found[IMPORT].append(bare_import(scratch))
            found[arguments].append(trained([sys.executable, "train.py"], arguments, options.data, scratch))
    bare, rows = median(seconds for seconds, _ in found[IMPORT]), []
    for name, results in found.items():
        seconds, peaks = zip(*results, strict=True)
        spread = f"{median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"
        command = name if name == IMPORT else f"train.py {name}"
        rows.append([f"`{command}`", spread, f"{median(seconds) / bare:.2f}", f"{median(peaks):,.0f}"])
    return table(["whole process", "seconds", "over the import's", "peak MB"], rows)


def refusals(options: argparse.Namespace, scratch: Path) -> str:
    def refused(arguments: str, *flags: str) -> str:
        given = [*arguments.split(), f"data.root='{options.data}'", f"out='{scratch / 'refused'}'"]
        done = subprocess.run(
            [sys.executable, *flags, "train.py", *given], cwd=ROOT, capture_output=True, text=True
        )
        if done.returncode != 1 or "Error: " not in done.stderr:
            sys.exit(f"train.py {arguments} was not refused.")
        return done.stderr

    rows = []
    for arguments in REFUSALS:
        seconds = median(timed(refused, arguments)[0] for _ in range(options.repeats))
        has_torch = " torch\n" in refused(arguments, "-X", "importtime")
        rows.append([f"`train.py {arguments}`", f"{seconds:.2f}", "yes" if has_torch else "no"])
    return table(["refused", "seconds", "imports torch"], rows)


def versions(options: argparse.Namespace, scratch: Path) -> str:
    checkouts = {"this": (sys.executable, ROOT)}
    if options.other:
        checkouts[options.other.name] = options.other / ".venv" / "bin" / "python", options.other
    found: dict[str, list[float]] = {name: [] for name in checkouts}
    for _ in range(options.repeats):
        for name, (python, folder) in checkouts.items():
            trained([python, "-c", AFTER_IMPORTS, folder / "train.py"], COMPARED, options.data, scratch)
            found[name].append(float((scratch / "log").read_text("utf-8").split()[-1]))
    seconds = {name: median(times) for name, times in found.items()}
    rows = [[name, f"{taken:.2f}", f"{taken / seconds['this']:.2f}"] for name, taken in seconds.items()]
    return table([f"`train.py {COMPARED}`, by checkout", "seconds after imports", "over this one's"], rows)


def main() -> None:
    tables = {each.__name__: each for each in (runs, refusals, versions)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data", type=Path, required=True, help="holds reactions/, tweeteval/ and goemotions/"
    )
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    parser.add_argument(
        "--other", type=lambda path: Path(path).resolve(), help="the checkout to compare with"
    )
    options = parser.parse_args()
    options.data = options.data.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            print(tables[name](options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
