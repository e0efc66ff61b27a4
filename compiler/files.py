"""Reading and writing whole files."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from gbnc.compiler.reporter import Reporter
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import Source, Span

STANDARD_INPUT = "-"


def whole_file(name: str) -> Span:
    """The place of a mistake that concerns a file, not a line of it."""
    return Span(Source(name, ""), 0, 0)


def read_bytes(path: Path, reporter: Reporter, named_at: Span | None = None) -> bytes:
    """The file's content, unzipped if its name ends in .gz."""
    span = named_at or whole_file(str(path))
    most = reporter.limits.file_size
    try:
        if str(path) == STANDARD_INPUT:
            data = sys.stdin.buffer.read(most + 1)
        else:
            if named_at and path.exists() and not path.is_file():
                raise OSError(0, "it is not a regular file")
            reporter.require("file_size", path.stat().st_size, f"`{path}`", span)
            with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
                data = file.read(most + 1)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        advice = "a path in a spec starts from that spec's folder" if named_at else "check the path"
        raise Mistake("unreadable-file", f"cannot read `{path}`: {cause}", span, advice) from None
    reporter.require("file_size", len(data), f"the start of `{path}` alone", span)
    return data


def decode(name: str, data: bytes) -> Source:
    try:
        return Source(name, data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode("utf-8")
        shown = Source(name, error.object.decode("utf-8", "replace"))
        raise Mistake(
            "encoding",
            "this file is not in the UTF-8 encoding",
            Span(shown, len(before), len(before) + 1),
            'save it as UTF-8 (in a spreadsheet, as "CSV UTF-8")',
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A stream that becomes the file only if the block ends well."""
    try:
        if path.exists() and not path.is_file():  # a device or pipe cannot be swapped
            with path.open("w", encoding="utf-8", newline="") as stream:
                yield stream
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with draft.open("x", encoding="utf-8", newline="") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Mistake(
            "unwritable-file",
            f"cannot write `{path}`: {error.strerror}",
            whole_file(str(path)),
            "check that the folder exists and that you may write to it",
        ) from None
