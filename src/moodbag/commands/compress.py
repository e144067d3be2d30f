"""`moodbag compress`: a copy of a model whose file is about a tenth the size."""

import argparse
from pathlib import Path

from moodbag.errors import MoodbagError
from moodbag.paths import model_path, starts_as_a_model
from moodbag.runs.overwriting import refuse_overwriting


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "moodbag compress",
        description="Write a model without its least useful features, and with weights of a few bits.",
    )
    parser.add_argument(
        "run", metavar="RUN", help="a run's folder, a model file, sentiment or sentiment-contextual"
    )
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", required=True, help="the new model file")
    parser.add_argument(
        "--tolerance",
        type=float,
        metavar="T",
        help="more gives a smaller and less exact model; default: 0.01",
    )
    options = parser.parse_args(arguments)

    from moodbag.scoring.compression import TOLERANCE
    from moodbag.scoring.predictor import Predictor, model_file

    refuse_overwriting(out := model_file(options.out), [], options.run)
    if out.is_file() and out.stat().st_size and not starts_as_a_model(out):
        raise MoodbagError(f"--out {out} exists and is not a model. Name another file.")
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    Predictor.load(options.run).compressed(tolerance).save(out)
    before, after = (file.stat().st_size / 1e6 for file in (model_file(model_path(options.run)), out))
    print(f"Wrote {out}: {after:.2f} MB, from {before:.2f} MB.")
