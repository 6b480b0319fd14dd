"""Messages on the terminal: one line each, with their remedies spelt as flags."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import Message, for_command_line

# All but the line break. A table's text may hold these, and a terminal would obey them.
CONTROL_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def escaped(text: str) -> str:
    r"""Show each control character as Python writes it, such as \x1b."""
    return CONTROL_CHARACTER.sub(lambda found: repr(found[0]).strip("'"), text)


def one_line(message: object) -> str:
    """Give a message, an error or a warning as one line for the terminal."""
    lines = for_command_line(message).splitlines()
    return escaped(" ".join(lines))


def print_error(error: Exception) -> None:
    """Print an error. One that was not worded for users makes sense only with its type, so that shows too."""
    is_expected = isinstance(error, ValueError | OSError | ImportError)
    has_message = any(isinstance(argument, Message) for argument in error.args)
    shown = error if is_expected or has_message else repr(error)
    print(f"daskproto: error: {one_line(shown)}", file=sys.stderr)


class NoticePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # getMessage gives plain text, which has lost the options of a Message.
        message = record.getMessage() if record.args else record.msg
        print(one_line(message), file=sys.stderr)


@contextmanager
def printing_notices() -> Iterator[None]:
    """Print the library's log and all warnings to stderr, for the length of a command."""
    log = logging.getLogger("daskproto")
    printer = NoticePrinter()
    earlier_level = log.level

    def show_warning(message: Warning | str, *_: object, **__: object) -> None:
        log.warning(message)

    log.addHandler(printer)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = show_warning
            yield
    finally:
        log.removeHandler(printer)
        log.setLevel(earlier_level)
