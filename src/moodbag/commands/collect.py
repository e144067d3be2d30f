"""`moodbag collect QUERY`: append posts from Bluesky's search to a JSON Lines file."""

import argparse
import sys
from functools import partial
from pathlib import Path

from moodbag.commands.failures import exit_on_user_error
from moodbag.commands.web_options import add_language
from moodbag.errors import MoodbagError

ENVIRONMENT = """\
environment:
  BLUESKY_HANDLE    the account, such as name.bsky.social
  BLUESKY_PASSWORD  an app password of that account
  BLUESKY_SERVICE   the account's server (default: https://bsky.social)"""


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "moodbag collect",
        description="Append the posts that match a query on Bluesky to a file. Run it again to go on.",
        epilog=ENVIRONMENT,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("query", metavar="QUERY")
    parser.add_argument(
        "--out", type=Path, default="posts.jsonl", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--limit", type=int, default=1000, metavar="N", help="new posts (default: %(default)s)"
    )
    add_language(parser)
    options = parser.parse_args(arguments)
    with exit_on_user_error():
        if not options.query.strip():
            raise MoodbagError("The query is empty. Name a word, a hashtag or an emoticon.")
        if options.limit < 1:
            raise MoodbagError(f"--limit {options.limit} would collect nothing. Use 1 or more.")
        from moodbag.collecting.bluesky import Bluesky
        from moodbag.collecting.collector import collect
        from moodbag.io.journal import Journal, claimed

        tell = partial(print, file=sys.stderr)
        service = Bluesky(tell)
        with claimed(options.out, ".jsonl") as out:
            added = collect(service, Journal(out), options.query, options.lang, options.limit, tell)
        rest = "Run it again for more." if added == options.limit else "The search has no more."
        print(f"Added {added:,} posts to {options.out}. {rest}")
