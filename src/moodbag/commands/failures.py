"""How a command ends when the user has something to fix: one message and no traceback."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from moodbag.errors import MoodbagError
from moodbag.io.hints import NeedsOptions

USER_ERRORS = (MoodbagError, OSError)
_command: ContextVar[Sequence[str]] = ContextVar("command", default=())


def message(error: Exception) -> str:
    if isinstance(error, NeedsOptions):
        return error.advice(_command.get())
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path, or name another."
    return str(error)


@contextmanager
def exit_on_user_error(command: Sequence[str] = ()) -> Iterator[None]:
    """`command` is what the user typed, for hints to repeat: by default an outer call's, or the process's."""
    token = _command.set(command or _command.get() or sys.orig_argv)
    try:
        yield
    except USER_ERRORS as error:
        print(f"Error: {message(error)}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    finally:
        _command.reset(token)
