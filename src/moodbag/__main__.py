"""`python -m moodbag`, the same as `moodbag`."""

import sys

from moodbag.commands.cli import main

if __name__ == "__main__":
    sys.exit(main())
