"""Texts, and places in them."""

import re
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

LINE_END = re.compile(r"\r\n?|\n")


class Source:
    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column, both counted from 1."""
        line = bisect_right(self.line_starts, offset)
        return line, offset - self.line_starts[line - 1] + 1

    def line(self, number: int) -> "Span":
        """That line, without its ending."""
        starts = self.line_starts
        start, end = starts[number - 1], starts[number] if number < len(starts) else len(self.text)
        return Span(self, start, start + len(self.text[start:end].rstrip("\r\n")))


class Span(NamedTuple):
    """The characters `start:end` of a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    def to(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)


def whole_file(name: str) -> Span:
    """The place of a mistake that concerns a file, not a line of it."""
    return Span(Source(name, ""), 0, 0)
