"""`features=contextual` beside SetFit, which fine-tunes the same encoder, on few labelled tweets.

    python -m benchmarks.few_shot --data DIR [--rows 64 1000] [--steps 500]

The sides run as in encoders.py. On a CPU, SetFit needs about a quarter of an hour of one core for each size.
"""

from benchmarks.encoders import HEAD, line, parser, run, speeds
from benchmarks.measuring import table

if __name__ == "__main__":
    arguments = parser("few_shot", __doc__)
    arguments.add_argument("--rows", type=int, nargs="+", default=[64, 1000])
    arguments.add_argument("--steps", type=int, default=500, help="SetFit's max_steps")
    options, lines = arguments.parse_args(), []
    for rows in options.rows:
        given = options.data.resolve(), rows, options.test_rows
        ours, peer = run("moodbag", *given), run("SetFit", *given, steps=options.steps)
        lines += [line("moodbag", ours), line("SetFit", peer), speeds(ours, peer)]
    print(table(HEAD, lines))
