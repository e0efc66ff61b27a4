"""What every command shares: limits, messages, progress and where results go."""

from __future__ import annotations

import errno
import gc
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from gbnc.cli import BAD_INPUT, silence_output
from gbnc.cli.progress import Progress
from gbnc.compiler.files import read_bytes
from gbnc.compiler.reporter import Reporter, in_reading_order, placed
from gbnc.compiler.saving import protect_handwork, replacing, unwritable
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import whole_file
from gbnc.render.screen import Screen
from gbnc.runtime.errors import RunError
from gbnc.runtime.limits import Limits

if TYPE_CHECKING:
    from gbnc.compiler.program import Program
    from gbnc.render.report import Report

_FORMAT_OF = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".gbn": "gbn",
}
_NOT_WRITTEN = (".pdf", ".png", ".svg", ".doc", ".docx", ".xls", ".xlsx", ".ods")


class Invocation:
    def __init__(self, options: Namespace) -> None:
        self.options = options
        self.reporter = Reporter(Limits(**dict(options.limit)))
        self.progress = Progress()
        self.target = (
            Path(options.output) if options.output not in (None, "-", "/dev/stdout") else None
        )
        suffix = self.target.suffix.lower() if self.target and options.command != "sample" else ""
        self.format: str = options.format or _FORMAT_OF.get(suffix, "text")
        self._printed_json = False
        self._messages_shown = 0

    def run(self, command: Callable[[Namespace, Invocation], int]) -> int:
        """The command's exit status. Whatever it reported is shown, however it ends."""
        status = BAD_INPUT
        here = whole_file(getattr(self.options, "file", "gbnc"))
        with self.reporter:
            if self.target and self.target.suffix.lower() in _NOT_WRITTEN:
                message = f"gbnc does not write {self.target.suffix} files"
                advice = "write `.html`, which a browser prints, or `.csv` for a spreadsheet"
                raise Mistake("unknown-format", message, whole_file(str(self.target)), advice)
            try:
                status = command(self.options, self)
                sys.stdout.flush()
            except RunError as error:
                raise placed(error, here) from None
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                silence_output()
                self._printed_json = True
                raise unwritable(
                    Path("<stdout>"), f"cannot write: {error.strerror}", "free some space"
                ) from None
            except MemoryError:
                advice = "free some, or have gbnc refuse sooner with `--limit memory=N`"
                raise Mistake(
                    "out-of-memory", "the machine ran out of memory", here, advice
                ) from None
        if self.format == "json" and self.reporter.errors and not self._printed_json:
            self.target = None  # an earlier run's results are worth more than these messages
            self.write_json({"model": None, "results": []})
        self.show_messages()
        return BAD_INPUT if self.reporter.errors else status

    def load(self, name: str, directives: bool = False) -> Program:
        from gbnc.compiler.program import compile_file

        path, reporter = Path(name), self.reporter
        with self.progress.of(f"reading {name}"):
            data = read_bytes(path, reporter)
            program = compile_file(
                path, data, reporter, directives=directives, network=self.options.network
            )
        gc.freeze()  # the syntax tree lives as long as the command, so collections can skip it
        program.network.progress = self.progress.update
        return program

    def show_messages(self) -> None:
        """Those that have not been shown yet."""
        if fresh := self.reporter.diagnostics[self._messages_shown :]:
            from gbnc.render import messages

            sys.stdout.flush()
            messages.write(
                in_reading_order(fresh), sys.stderr, Screen.of(sys.stderr, self.options.full)
            )
        self._messages_shown = len(self.reporter.diagnostics)

    @contextmanager
    def output(self, target: Path | None) -> Iterator[TextIO]:
        if target is None:
            yield sys.stdout
            return
        inputs = filter(os.path.exists, self.reporter.files_read)
        if os.path.isfile(target) and any(path.samefile(target) for path in inputs):
            message = f"`{target}` is an input, and the output would replace it"
            raise unwritable(target, message, "choose another name")
        with replacing(target) as stream:
            yield stream

    def write_model(self, target: Path, text: str) -> None:
        protect_handwork(target, text, self.reporter)
        with self.output(target) as stream:
            stream.write(text)

    def write_json(self, keys: dict[str, Any]) -> None:
        from gbnc.render import json_object

        def diagnostics() -> Iterator[dict[str, object]]:  # last, when all of them are in
            yield from (each.to_dict() for each in in_reading_order(self.reporter.diagnostics))

        with self.output(self.target) as stream:
            json_object.write({**keys, "diagnostics": diagnostics()}, stream)
        self._printed_json = True

    def write_report(self, report: Report) -> None:
        self.show_messages()
        if self.format == "gbn":
            message, place = "a report is not a spec", whole_file(str(self.target))
            raise Mistake(
                "unknown-format", message, place, "only one `simplify` writes a .gbn file"
            )
        with self.output(self.target) as stream:
            if self.format == "text":
                from gbnc.render import terminal

                terminal.write(report, stream, Screen.of(stream, self.options.full))
            else:
                module = {"csv": "spreadsheet"}.get(self.format, self.format)
                import_module(f"gbnc.render.{module}").write(report, stream)
