"""Bad input, and how it reaches the user."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path


class InputError(Exception):
    """A problem that the user can mend. The message names the file and the cause."""


def stop(error: InputError) -> None:
    """For a caller who wants no work to go on past an error."""
    raise error


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote in a message."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Any fault is this file's, and stops no other. Decoders raise all kinds on odd files."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        number = error.errno if isinstance(error, OSError) else None
        cause = os.strerror(number) if number else f"cannot be read ({first_line(error)})"
        raise InputError(f"{path}: {cause}") from None


def one_line(error: Exception) -> str:
    named_file = isinstance(error, OSError) and error.filename
    message = f"{error.filename}: {error.strerror}" if named_file else str(error)  # type: ignore[attr-defined]
    return " ".join(message.splitlines())


def print_error(error: Exception) -> None:
    print("error:", one_line(error), file=sys.stderr)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Turn bad input into one line and exit status 1. Only bugs keep a traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (InputError, OSError) as error:
        print_error(error)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def print_warning(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


warn_once = cache(print_warning)
