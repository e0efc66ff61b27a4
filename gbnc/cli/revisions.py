"""Files as they stood in a git revision."""

import io
import os
import subprocess
from pathlib import Path

from gbnc.compiler.files import read_stream
from gbnc.compiler.reporter import Reporter
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import Span, whole_file


class Revision:
    def __init__(self, name: str, path: Path) -> None:
        """The revision of the repository that holds the path."""
        self.name, self._place = name, whole_file(f"{name}:{path}")
        self._folder = next(filter(os.path.isdir, Path(os.path.realpath(path)).parents), Path())
        if (root := self._git("rev-parse", "--show-toplevel")) is None:
            message = f"`{path}` is not in a git repository"
            raise Mistake("git", message, self._place, "name two files, as `gbnc diff OLD NEW`")
        self._folder = self.root = Path(os.fsdecode(root.rstrip(b"\n")))
        # An empty name, as in `:model.gbn`, is git's word for the index.
        if (
            name
            and self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{tree}}") is None
        ):
            advice = "name a commit, branch or tag; `git log --oneline` lists commits"
            raise Mistake("git", f"git knows no revision `{name}`", self._place, advice)

    def has(self, path: Path) -> bool:
        return self._blob("-s", path) is not None

    def read(self, path: Path, reporter: Reporter, named_at: Span | None = None) -> bytes:
        span, size = named_at or self._place, self._blob("-s", path)
        if size is not None:
            reporter.require("file_size", int(size), f"`{path}`", span)
        if (data := self._blob("blob", path)) is None:
            message = f"`{path}` is not a file in {f'`{self.name}`' if self.name else 'the index'}"
            raise Mistake("git", message, span, "check the path, or commit the file first")
        return read_stream(path, io.BytesIO(data), reporter, span)

    def _blob(self, question: str, path: Path) -> bytes | None:
        inside = Path(os.path.relpath(os.path.realpath(path), self.root)).as_posix()
        return self._git("cat-file", question, "--end-of-options", f"{self.name}:{inside}")

    def _git(self, *arguments: str) -> bytes | None:
        try:
            done = subprocess.run(["git", *arguments], cwd=self._folder, capture_output=True)
        except OSError:
            raise Mistake(
                "git", "git could not be run", self._place, "install it, or name two files"
            ) from None
        return None if done.returncode else done.stdout
