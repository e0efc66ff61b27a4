"""XML elements that know their place. Entities are refused, so nothing expands or is fetched."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NoReturn
from xml.parsers import expat

import numpy as np

from gbnc.compiler.formats.importer import Importer, Shape, numbers
from gbnc.compiler.formats.messages import malformed, too_deep
from gbnc.compiler.reporter import Reporter, declared_twice
from gbnc.grammar.diagnostics import Mistake, excerpt
from gbnc.grammar.source import Source, Span, whole_file
from gbnc.runtime.distributions import Probabilities

_WORD = re.compile(r"\S+")
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def escaped(text: str) -> str:
    return text.translate(_ESCAPES)


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    source: Source
    line: int
    column: int
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def span(self) -> Span:
        """The opening bracket and the tag."""
        return _span(self.source, self.line, self.column, len(self.tag) + 1)

    @property
    def text(self) -> str:
        return unicodedata.normalize("NFC", "".join(self.pieces).strip())

    def all(self, *tags: str) -> list[Element]:
        """The children with any of these lower-case tags, however the file writes them."""
        return [child for child in self.children if child.tag.lower() in tags]

    def optional(self, *tags: str) -> Element | None:
        found = self.all(*tags)
        if len(found) > 1:
            raise declared_twice(f"`<{found[0].tag}>`", found[1].span, found[0].span)
        return found[0] if found else None

    def one(self, tag: str) -> Element:
        if (found := self.optional(tag)) is None:
            shown = tag.upper() if self.tag.isupper() else tag
            raise malformed(f"this `<{self.tag}>` has no `<{shown}>`", self.span, "add one")
        return found

    def attribute(self, name: str) -> str:
        """Its value, or else the empty text."""
        values = (value for key, value in self.attributes.items() if key.lower() == name)
        return unicodedata.normalize("NFC", next(values, "").strip())

    def descendants(self) -> Iterator[Element]:
        pending = [self]
        while pending:
            yield (element := pending.pop())
            pending += reversed(element.children)

    def numbers(self) -> list[float]:
        return numbers("".join(self.pieces).split(), self.word_span)

    def table(
        self, importer: Importer, node: str, parents: Sequence[str], shape: Shape
    ) -> Probabilities:
        """The text as a node's probabilities, its own state running fastest."""
        cells = self.numbers()
        importer.require_count(node, len(cells), math.prod(shape), "number", self.span)
        typed = np.reshape(cells, shape)
        return importer.probabilities(typed, parents, lambda row: self.word_span(row * shape[-1]))

    def word_span(self, at: int) -> Span:
        """The nth word of the text, or the element if markup comes before that word."""
        text = self.source.text
        start = text.find(">", self.span.start) + 1
        word = next(islice(_WORD.finditer(text, start, text.find("<", start)), at, None), None)
        return Span(self.source, *word.span()) if word else self.span


def parse_xml(name: str, data: bytes, reporter: Reporter, root_tag: str) -> Element:
    root = _Builder(name, data, reporter).build()
    if root.tag.lower() != root_tag.lower():
        raise malformed(
            f"expected the root element `<{root_tag}>`, not {excerpt(f'<{root.tag}>')}",
            root.span,
            "check that the file's extension names its format",
        )
    return root


def _span(source: Source, line: int, column: int, length: int) -> Span:
    starts, size = source.line_starts, len(source.text)
    start = min(starts[min(line, len(starts)) - 1] + column, size)
    return Span(source, start, min(start + length, size))


class _Builder:
    def __init__(self, name: str, data: bytes, reporter: Reporter) -> None:
        self.data = data
        self.reporter = reporter
        # expat does the decoding that counts. This text is only shown in messages.
        self.source = Source(name, data.decode("utf-8-sig", "replace"))
        self.open = [Element("", {}, self.source, 1, 0)]
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.specified_attributes = True  # a DTD's defaults could multiply like entities
        parser.XmlDeclHandler = self.declaration
        parser.StartElementHandler = self.start
        parser.EndElementHandler = lambda _: self.open.pop()
        parser.CharacterDataHandler = lambda text: self.open[-1].pieces.append(text)
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self.entity

    def build(self) -> Element:
        try:
            self.parser.Parse(self.data, True)
        except expat.ExpatError as error:
            raise malformed(
                f"this is not valid XML: {expat.ErrorString(error.code)}",
                _span(self.source, error.lineno, error.offset, 1),
                "check the tags here, that the file is complete, "
                "and that it is saved in the encoding that it declares (UTF-8 if none)",
            ) from None
        except (LookupError, ValueError):
            message = "the encoding that this file declares cannot be read"
            advice = 'save it as UTF-8, and declare `encoding="UTF-8"`'
            raise Mistake("encoding", message, whole_file(self.source.name), advice) from None
        return self.open[0].children[0]

    def here(self) -> Span:
        return _span(self.source, self.parser.CurrentLineNumber, self.parser.CurrentColumnNumber, 1)

    def declaration(self, _version: str, encoding: str | None, _standalone: int) -> None:
        if encoding and encoding.lower() != "utf-8":
            self.source = Source(self.source.name, self.data.decode(encoding, "replace"))

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.open) > self.reporter.limits.nesting:
            raise too_deep(self.reporter, self.here())
        line, column = self.parser.CurrentLineNumber, self.parser.CurrentColumnNumber
        element = Element(tag, attributes, self.source, line, column)
        self.open[-1].children.append(element)
        self.open.append(element)

    def entity(self, name: str, *_: object) -> NoReturn:
        message = f"gbnc does not expand XML entities such as {excerpt(name)}"
        raise Mistake("xml-entity", message, self.here(), "write its text where it is used")
