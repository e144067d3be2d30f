"""`moodbag serve [RUN]`: pages to try a text and search a query, and the JSON API."""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from moodbag.commands.failures import exit_on_user_error
from moodbag.commands.reading import add_reading, reading
from moodbag.commands.web_options import add_address, add_language

if TYPE_CHECKING:
    from moodbag.scoring.predictor import Predictor
    from moodbag.web.search import Searchable

LIVE_PATIENCE = 5  # seconds; someone is looking at the page


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("moodbag serve", description="Serve a model's pages and its JSON API.")
    parser.add_argument(
        "run",
        metavar="RUN",
        nargs="?",
        default="sentiment",
        help="a run's folder, a model file, sentiment (the default) or sentiment-contextual",
    )
    posts = parser.add_mutually_exclusive_group()
    posts.add_argument("--posts", metavar="FILE", help="the posts to search (default: embedded film reviews)")
    posts.add_argument("--live", action="store_true", help="search Bluesky; see moodbag collect --help")
    parser.add_argument(
        "--time", metavar="COLUMN", help="the posts' dates (default: date, created_at or alike)"
    )
    parser.add_argument("--time-format", metavar="FORMAT", help="of the day, such as %%d/%%m/%%Y")
    add_language(parser)
    add_address(parser, 8000)
    add_reading(parser)
    options = parser.parse_args(arguments)
    with exit_on_user_error():
        from moodbag.web.server import listen, run

        with listen(options.host, options.port) as listener:
            from moodbag.scoring.predictor import Predictor
            from moodbag.web.api import model_app

            predictor = Predictor.load(options.run)
            predictor.prepare()
            source = _source(options, predictor)
            app = model_app(predictor, Path(options.run).resolve().name, source)
            run(app, listener, [options.host, *options.allow_host], f"Serving {options.run}")


def _source(options: argparse.Namespace, predictor: "Predictor") -> "Searchable":
    from moodbag.paths import shipped
    from moodbag.web.posts import read_posts
    from moodbag.web.search import Archive, Live

    tell = partial(print, file=sys.stderr)
    if options.live:
        from moodbag.collecting.bluesky import Bluesky
        from moodbag.collecting.collector import latest

        return Live(partial(latest, Bluesky(tell, LIVE_PATIENCE), lang=options.lang))
    if not options.posts:
        archive = Archive.of(read_posts(shipped("polarity")), "the embedded film reviews")
        return replace(archive, why_undated="Serve dated posts with --posts FILE.")
    posts = read_posts(options.posts, predictor.inputs.get("text"), **reading(options))
    archive = Archive.of(posts, Path(options.posts).name, options.time, options.time_format)
    if archive.why_undated:
        tell(f"There will be no course over time: {archive.why_undated}")
    return archive.scored(predictor, tell)
