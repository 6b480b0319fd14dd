"""The `daskproto` command."""

import logging
import re
import signal
import sys
import warnings
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress

from ..errors import for_command_line
from ..flags import as_flag
from .arguments import FLAGS, parser

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
KEYWORD = re.compile(rf"\b({'|'.join(FLAGS)})=([\[{{](?:{QUOTED}|[^\]}}'\"])*[\]}}]|{QUOTED}|\w+)?")


def respelt(keyword: re.Match[str]) -> str:
    with suppress(ValueError, SyntaxError):
        return as_flag(keyword[1], literal_eval(keyword[2] or ""))
    return keyword[0] if keyword[2] else f"--{keyword[1].replace('_', '-')}"


def one_line(message: object) -> str:
    """Put a message on one line, with Python's keywords as the command line spells them."""
    line = KEYWORD.sub(respelt, " ".join(for_command_line(message).splitlines()))
    return re.sub(r"[\0-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], line)


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(one_line(record.getMessage() if record.args else record.msg), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 1 after an error, 2 after wrong usage, and 3 on drift if asked."""
    options = vars(parser().parse_args(argv))
    log, notices = logging.getLogger("daskproto"), Notices()
    level, on_terminate = log.level, signal.signal(signal.SIGTERM, signal.default_int_handler)
    log.addHandler(notices)
    log.setLevel(logging.INFO)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning(message)
            from .commands import run

            return run(options)
    except KeyboardInterrupt:
        print("daskproto: stopped", file=sys.stderr)
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        expected = isinstance(error, ValueError | OSError | ImportError)
        print(f"daskproto: error: {one_line(error if expected else repr(error))}", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(notices)
        log.setLevel(level)
        signal.signal(signal.SIGTERM, on_terminate)
