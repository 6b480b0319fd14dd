"""The `daskproto` command."""

import signal
import sys
from collections.abc import Sequence

from .arguments import parser
from .terminal import print_error, printing_notices

FAILED = 1  # the status after an error; argparse gives 2 after wrong usage
STOPPED = 130  # 128 + SIGINT, as a shell reports Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 1 after an error, 2 after wrong usage, and 3 on drift if asked."""
    options = vars(parser().parse_args(argv))
    if hasattr(sys.stdout, "reconfigure"):  # a name that the terminal cannot show should not end a fit
        sys.stdout.reconfigure(errors="backslashreplace")
    # A request to terminate acts as Ctrl-C does, so that scratch files are cleared on the way out.
    earlier_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with printing_notices():
            from .commands import run  # only now, so that --help does without it

            return run(options)
    except KeyboardInterrupt:
        print("daskproto: stopped", file=sys.stderr)
        return STOPPED
    except BrokenPipeError:  # the reader has gone, as `head` does
        return FAILED
    except Exception as error:
        print_error(error)
        return FAILED
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
