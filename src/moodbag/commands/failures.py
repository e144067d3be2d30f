"""How a command ends when the user has something to fix: one message and no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from moodbag.errors import MoodbagError

USER_ERRORS = (MoodbagError, OSError)


def message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path, or name another."
    return str(error)


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    try:
        yield
    except USER_ERRORS as error:
        print(f"Error: {message(error)}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
