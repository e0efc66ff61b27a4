"""Writing files, whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO

from gbnc.compiler.files import decode, read_bytes
from gbnc.compiler.reporter import Reporter
from gbnc.grammar import syntax
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import whole_file


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A stream that becomes the file only if the block ends well."""
    try:
        target = Path(os.path.realpath(path))
        if path.exists() and not path.is_file():  # a device or pipe cannot be swapped
            with _opened(path, "w") as stream:
                yield stream
            return
        draft = target.with_name(f".gbnc-{os.getpid()}-{id(path):x}.tmp")
        try:
            with _opened(draft, "x") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise unwritable(
            path,
            f"cannot write `{path}`: {error.strerror}",
            "check that the folder exists and that you may write to it",
        ) from None


def _opened(path: Path, mode: Literal["w", "x"]) -> TextIO:
    return path.open(mode, encoding="utf-8", errors="backslashreplace", newline="")


def unwritable(path: Path, message: str, advice: str) -> Mistake:
    return Mistake("unwritable-file", message, whole_file(str(path)), advice)


def protect_handwork(path: Path, text: str, reporter: Reporter) -> None:
    """Refuse to put a model's text over a spec that holds what only a person writes."""
    from gbnc.grammar.parser import parse

    if path.suffix.lower() == ".gbn" and os.path.isfile(path):
        old = parse(decode(str(path), read_bytes(path, Reporter(reporter.limits))))
        has_directives = any(isinstance(each, syntax.Directive) for each in old.statements)
        if (old.comments or has_directives) and old.source.text != text:
            message = f"`{path}` has comments or directives, which would be lost"
            raise unwritable(path, message, "choose another name, or delete that file first")
