"""The formatter as the command line and the language server use it."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from gbnc.compiler.reporter import Reporter
from gbnc.grammar import syntax
from gbnc.grammar.formatter import Rewrite, rewrites
from gbnc.grammar.source import Span

_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # as `patch` counts them
_CONTEXT = 3


def formatted(file: syntax.File, reporter: Reporter) -> list[Rewrite]:
    def check_depth(depth: int, span: Span) -> None:
        reporter.require("nesting", depth, "this expression", span)

    return list(rewrites(file, check_depth))


def unified_diff(name: str, changes: Iterable[Rewrite]) -> Iterator[str]:
    """`difflib.unified_diff` takes quadratic time over a file with many changes."""
    runs = groupby((line for change in changes for line in _marked(change)), _is_kept)
    lines = [line for _, run in runs for line in sorted(run, key=lambda line: line[0] == "+")]
    shown = {
        near
        for at, line in enumerate(lines)
        if not _is_kept(line)
        for near in range(at - _CONTEXT, at + _CONTEXT + 1)
    }
    if shown:
        yield f"--- {name}\n+++ {name}\n"
    old = new = 0
    for is_shown, run in groupby(range(len(lines)), shown.__contains__):
        hunk = [lines[at] for at in run]
        olds, news = (sum(line[0] != other for line in hunk) for other in "+-")
        if is_shown:
            yield f"@@ -{old + bool(olds)},{olds} +{new + bool(news)},{news} @@\n"
            for line in hunk:
                yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        old, new = old + olds, new + news


def _is_kept(line: str) -> bool:
    return line[0] == " "


def _marked(change: Rewrite) -> Iterator[str]:
    """Formatting keeps the order of lines, so one pass finds those that it left alone."""
    new = _LINE.findall(change.text)
    unique: dict[str, int] = {}
    for at, line in enumerate(new):
        unique[line] = -1 if line in unique else at
    done = 0
    for line in _LINE.findall(change.span.text):
        at = done if new[done : done + 1] == [line] else unique.get(line, -1)
        if at < done:
            yield f"-{line}"
        else:
            yield from (f"+{added}" for added in new[done:at])
            yield f" {line}"
            done = at + 1
    yield from (f"+{added}" for added in new[done:])
