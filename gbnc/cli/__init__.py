"""The command line. A command is a module with `run(options, invocation)`, imported when used."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from gbnc.cli.options import parser
from gbnc.version import __version__

FINE, FAILED_CHECK, BAD_INPUT, BUG = range(4)
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals


def main(arguments: Sequence[str] | None = None) -> int:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # closed by whoever started us
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Its threads cost more to start and to wake than they save on matrices of our sizes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    options = parser().parse_args(arguments)
    try:
        from gbnc.cli.invocation import Invocation

        status = Invocation(options).run(import_module(f"gbnc.cli.{options.command}").run)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        silence_output()
        return _PIPE_CLOSED
    except Exception:
        import traceback

        traceback.print_exc()
        print(
            f"\nThis is a bug in gbnc {__version__}. Please report it, with your input.",
            file=sys.stderr,
        )
        return BUG
    return status


def silence_output() -> None:
    """Once standard output has failed, Python's last flush of it would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
