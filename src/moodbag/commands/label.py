"""`moodbag label FILE`: a page on which to label posts by keyboard."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from moodbag.commands.failures import exit_on_user_error
from moodbag.commands.reading import add_reading, reading
from moodbag.commands.web_options import add_address
from moodbag.errors import MoodbagError
from moodbag.runs.overwriting import refuse_overwriting

if TYPE_CHECKING:
    from moodbag.web.answers import TrainingFile

SENTIMENTS = ("negative", "neutral", "positive")
SENTIMENT_GUIDELINES = """\
Label the feeling that the author expresses. If the post has a topic, label the feeling towards that.
A post that could be a newspaper headline or an encyclopedia sentence is neutral.
Skip a post that you cannot read or decide."""
OTHER_GUIDELINES = """\
Judge the post by its own words. If it has a topic, answer with respect to that.
Skip a post that you cannot read or decide."""
BLIND_GUIDELINES = """\
Predict how other people answered for this text, which may differ from what you feel yourself.
The examples show their real answers. Look nothing up."""


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("moodbag label", description="Label posts in the browser, by keyboard.")
    parser.add_argument("file", type=Path, metavar="FILE", help="the posts; it is never changed")
    parser.add_argument(
        "--out",
        type=Path,
        help="default: NAME.labelled.jsonl beside FILE, NAME.sample.jsonl or NAME.filled.csv",
    )
    parser.add_argument("--labels", metavar="A,B", help=f"default: the run's, or {','.join(SENTIMENTS)}")
    parser.add_argument("--several", action="store_true", help="any number of labels a post")
    parser.add_argument("--guidelines", type=Path, metavar="FILE", help="a text to show beside the posts")
    parser.add_argument("--run", help="show first the posts of which this model is least certain")
    parser.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="only N random rows, for analyze --truth; --run gives only its labels",
    )
    parser.add_argument("--seed", type=int, default=0, help="another number draws another sample")
    parser.add_argument("--blind", action="store_true", help="FILE is a sheet from moodbag people export")
    parser.add_argument(
        "--query", metavar="COLUMN", help="each post's topic (default: query, if there is one)"
    )
    add_address(parser, 8001)
    add_reading(parser)
    options = parser.parse_args(arguments)
    if options.blind and (options.run or options.labels or options.several or options.sample):
        parser.error(
            "--blind takes its labels and order from the sheet: leave out --run, --labels, --several and --sample"
        )
    if options.sample is not None and options.sample < 1:
        parser.error(f"--sample {options.sample} is no number of rows: use 1 or more, such as 200")
    with exit_on_user_error():
        _label(options)


def _label(options: argparse.Namespace) -> None:
    from moodbag.io.journal import claimed
    from moodbag.web.answers import AnswerFile, FilledSheet
    from moodbag.web.labelling import labelling_app
    from moodbag.web.server import listen, run

    source = options.file.expanduser().absolute()
    if not source.exists():
        raise MoodbagError(
            f"There is no file {options.file}. Check the path, which starts from {Path.cwd()}."
        )
    ending = "filled.csv" if options.blind else "sample.jsonl" if options.sample else "labelled.jsonl"
    default = source.parent / f"{source.stem}.{ending}"
    out = (options.out or default).expanduser()
    refuse_overwriting(out, [source, options.guidelines], options.run)
    with listen(options.host, options.port) as listener, claimed(out, default.suffix) as path:
        store: AnswerFile
        if options.blind:
            store = FilledSheet(source, path, options.encoding or "utf-8")
            guidelines, examples = BLIND_GUIDELINES, store.examples()
        else:
            store, examples = _training_file(options, source, path), []
            has_neutral = "neutral" in map(str.lower, store.question.labels)
            guidelines = SENTIMENT_GUIDELINES if has_neutral else OTHER_GUIDELINES
        if options.guidelines:
            guidelines = options.guidelines.read_text("utf-8-sig", errors="replace")
        app = labelling_app(store, source.name, out.name, guidelines, examples)
        run(app, listener, [options.host, *options.allow_host], f"Labelling {options.file} into {out}")


def _training_file(options: argparse.Namespace, source: Path, out: Path) -> "TrainingFile":
    import numpy as np

    from moodbag.evaluation.sheets import Question
    from moodbag.web.answers import TrainingFile
    from moodbag.web.labelling import least_certain_first
    from moodbag.web.posts import read_posts

    question, predictor = Question(SENTIMENTS, not options.several), None
    if options.run:
        from moodbag.scoring.predictor import Predictor

        predictor = Predictor.load(options.run)
        question = Question(tuple(predictor.labels), predictor.exclusive and not options.several)
    if options.labels is not None:
        question = Question(_labels(options.labels), not options.several)
    trained_on = predictor.inputs.get("text") if predictor else None
    posts = read_posts(source, trained_on, query=options.query, **reading(options))
    if {"id", "answer", "choices"} <= {*posts.columns.columns}:
        raise MoodbagError(f"{options.file} is a sheet for the comparison with people. Add --blind.")
    if options.sample:
        # A restart must draw the same rows, and NumPy never changes RandomState. A larger sample extends a smaller.
        order = np.random.RandomState(options.seed % 2**32).permutation(len(posts.texts))[: options.sample]
    else:
        order = least_certain_first(predictor, posts) if predictor else np.arange(len(posts.texts))
    return TrainingFile(posts, order, question, out, is_sample=bool(options.sample))


def _labels(listed: str) -> tuple[str, ...]:
    from moodbag.corpus.labels import key, tidy

    labels = tuple(filter(None, map(tidy, listed.split(","))))
    if len(labels) < 2 or len(set(map(key, labels))) < len(labels):
        raise MoodbagError(
            f'--labels "{listed}" must name two or more different labels, as in --labels calm,angry.'
        )
    return labels
