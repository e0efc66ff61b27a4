"""Reads BIF, the Bayesian Interchange Format.

It is read a block at a time with string methods. A parser that takes one token at a time needs
longer to start than this needs for most networks, and fifty times as long for a large one.
"""

import math
import re
import unicodedata

import numpy as np

from gbnc.compiler.files import decode
from gbnc.compiler.formats.importer import Importer, Shape, numbers
from gbnc.compiler.formats.messages import excerpt, malformed, unknown_state
from gbnc.compiler.reporter import declared_twice
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import Source, Span
from gbnc.runtime.arrays import Floats
from gbnc.runtime.distributions import Probabilities
from gbnc.runtime.model import States
from gbnc.runtime.spelling import counted, spell

_COMMENT_OR_STRING = re.compile(r'//[^\r\n]*|/\*.*?(?:\*/|\Z)|"[^"\r\n]*"', re.DOTALL)
_HEAD = re.compile(r"[\s;]*+(network|variable|probability)\b\s*+([^{};]*+)\{")
_TYPE = re.compile(r"type\s++discrete\s*+\[\s*+([0-9]{1,9})\s*+\]\s*+\{([^}]*)\}")
_KEYWORD_ENTRY = re.compile(r"(?:^|(?<=;))\s*+(table|default|property)\b([^;]*);?")
_LABEL = re.compile(r"\bproperty\s++label\s*+=([^;\r\n]*)")

# Inside quotes, punctuation is swapped for lone surrogates, which no decoded text holds. The rest
# of the reader can then split at punctuation without looking for quotes, and places stay true.
_MASK = {ord(mark): 0xD800 + ord(mark) for mark in ' \t,;|(){}"'}
_UNMASK = {masked: None if plain == ord('"') else plain for plain, masked in _MASK.items()}


def read(importer: Importer, data: bytes) -> None:
    source = decode(importer.file, data)
    source.text = unicodedata.normalize("NFC", source.text)
    _Reader(importer, source).read()


def _mask(match: re.Match[str]) -> str:
    text = match[0]
    return text[:-1].translate(_MASK) + " " if text[0] == '"' else " " * len(text)


def _unmasked(text: str) -> str:
    return text.strip() if text.isascii() else text.strip().translate(_UNMASK)


def _names(text: str, expected: int) -> list[str]:
    """Commas between names are optional; with them, some tools let a name hold spaces."""
    words = text.replace(",", " ").split()
    if len(words) > expected == text.count(",") + 1:
        words = [word.strip() for word in text.split(",")]
    return words if text.isascii() else [word.translate(_UNMASK) for word in words]


def _grid(text: str, rows: int, width: int) -> list[str] | None:
    """The words of that many rows, each ended by `;`, if every row has `width` of them."""
    words = text.replace(",", " ").replace(";", " ; ").split()
    if len(words) != rows * (width + 1) or words[width :: width + 1] != [";"] * rows:
        return None
    del words[width :: width + 1]
    return words


class _Reader:
    def __init__(self, importer: Importer, source: Source) -> None:
        self.importer = importer
        self.source = source
        self.text = source.text
        if '"' in self.text or "/" in self.text:
            self.text = _COMMENT_OR_STRING.sub(_mask, self.text)
        self.positions: dict[str, dict[str, int]] = {}  # of each node's states
        self.seen: dict[str, tuple[States, dict[str, int]]] = {}  # by the text of a `type`

    def read(self) -> None:
        text, importer = self.text, self.importer
        tables = []
        end = 0
        while head := _HEAD.match(text, end):
            keyword, name = head.groups()
            start, name = head.end(), name.rstrip()
            close = text.find("}", start)
            if keyword == "variable" and text.find("{", start, close) > 0:
                close = text.find("}", close + 1)
            body = text[start:close]
            if close < 0 or body.count("{") != body.count("}"):
                break
            end = close + 1
            span = Span(self.source, at := head.start(2), at + len(name))
            if keyword == "probability":
                tables.append((name, span, body, start))
            elif keyword == "variable":
                with importer.reporter:
                    self.variable(_unmasked(name), span, body)
            elif name != "unknown":
                importer.title = _unmasked(name) or None
        if rest := text[end:].lstrip("; \t\r\n"):
            raise self.broken_block(len(text) - len(rest))
        for table in tables:
            with importer.reporter:
                self.probability(*table)

    def broken_block(self, start: int) -> Mistake:
        span = Span(self.source, start, self.source.line(self.source.position(start)[0]).end)
        return malformed(
            f"expected a `network`, `variable` or `probability` block at {excerpt(span.text)}",
            span,
            "check the keyword, and that each `{` has its `}`",
        )

    def variable(self, name: str, span: Span, body: str) -> None:
        label = _LABEL.search(body) if "label" in body else None
        self.importer.declare_node(name, span, _unmasked(label[1]) if label else None)
        if body in self.seen:
            self.importer.states[name], self.positions[name] = self.seen[body]
            return
        kind = _TYPE.search(body)
        if kind is None:
            advice = "list them as in `type discrete [ 2 ] { yes, no };`"
            raise malformed(f"`{spell(name)}` has no states", span, advice)
        size = int(kind[1])
        states = _names(kind[2], size)
        if len(states) != size:
            message = f"`{spell(name)}` announces {counted(size, 'state')}, but lists {len(states)}"
            raise malformed(message, span, "make the number in `[ ]` that of the states")
        self.importer.set_states(name, states)
        self.positions[name] = {state: at for at, state in enumerate(states)}
        self.seen[body] = self.importer.states[name], self.positions[name]

    def probability(self, head: str, span: Span, body: str, start: int) -> None:
        if head[:1] != "(" or head[-1:] != ")":
            advice = "write `probability ( Child | Parent, Parent )`"
            raise malformed("the nodes of a table belong in brackets", span, advice)
        family = head[1:-1].replace("|", ",")
        names = [_unmasked(name) for name in family.split(",")]
        if not all(map(self.importer.places.__contains__, names)):
            names = _names(family, 0) or [""]
        node, *parents = names
        shape = self.importer.define_table(node, parents, span)
        if "function" in body and re.search(r"\bproperty\s+function\b", body):
            # Tools disagree on whether such a row already includes the leak, and BIF does not say.
            what = "tables that leave their rows to a `function` (noisy-MAX)"
            way_out = "write out every row, or save the model from GeNIe as `.xdsl`"
            self.importer.refuse(node, what, way_out, span)
        else:
            self.importer.add_table(
                node, _Body(self, node, parents, shape, span, start).table(body)
            )


class _Body:
    """The entries of one `probability` block. All its rows are converted at once."""

    __slots__ = ("head", "importer", "node", "parents", "parts", "reader", "shape", "start")

    def __init__(
        self, reader: _Reader, node: str, parents: list[str], shape: Shape, head: Span, start: int
    ) -> None:
        self.reader = reader
        self.importer = reader.importer
        self.node = node
        self.parents = parents
        self.shape = shape
        self.head = head
        self.start = start
        self.parts: list[str] = []  # what precedes the rows, then each one's label and numbers

    def table(self, body: str) -> Probabilities:
        keyed: dict[str, tuple[str, Span]] = {}
        if "table" in body or "default" in body or "property" in body:
            body = _KEYWORD_ENTRY.sub(lambda entry: self.set_aside(entry, keyed), body)
        self.parts = parts = body.replace(")", "(").split("(")
        if parts[0].strip() or len(parts) % 2 == 0:
            start = self.start + len(body) - len(body.lstrip())
            advice = "a row is the parents' states in brackets, then numbers, then `;`"
            span = Span(self.head.source, start, start + 1)
            raise malformed(f"the rows of `{spell(self.node)}` cannot be read", span, advice)
        if "table" in keyed:
            return self.whole_table(*keyed["table"], alone=len(keyed) + len(parts) == 2)
        width = self.shape[-1]
        order = self.order(parts[1::2])
        cells = self.cells(parts[2::2], width)
        if "default" in keyed:
            cells += self.numbers(*keyed["default"], width)
        elif -1 in order:
            raise self.missing_row(order.index(-1), order.count(-1))
        typed: Floats = np.array(cells).reshape(-1, width).take(order, 0).reshape(self.shape)
        return self.importer.probabilities(
            typed,
            self.parents,
            lambda row: keyed["default"][1] if order[row] < 0 else self.place(order[row]),
        )

    def set_aside(self, entry: re.Match[str], keyed: dict[str, tuple[str, Span]]) -> str:
        keyword, text = entry.groups()
        span = Span(self.head.source, self.start + entry.start(1), self.start + entry.end())
        if keyword in keyed:
            raise declared_twice(f"`{keyword}`", span, keyed[keyword][1])
        if keyword != "property":
            keyed[keyword] = text, span
        return " " * len(entry[0])

    def place(self, row: int) -> Span:
        start = self.start + sum(map(len, self.parts[: 2 * row + 1])) + 2 * row
        label, text = self.parts[2 * row + 1 : 2 * row + 3]
        return Span(self.head.source, start, start + len(label) + 2 + len(text.rstrip()))

    def whole_table(self, text: str, span: Span, alone: bool) -> Probabilities:
        if not alone:
            message = f"`{spell(self.node)}` has both a `table` and rows"
            raise malformed(message, span, "keep one or the other")
        typed = np.array(self.numbers(text, span, math.prod(self.shape)))
        if self.parents:  # the node's own state runs slowest
            typed = typed.reshape(self.shape[-1], -1).T.copy().reshape(self.shape)
        return self.importer.probabilities(typed, self.parents, lambda _: span)

    def numbers(self, text: str, span: Span, needed: int) -> list[float]:
        values = numbers(text.replace(",", " ").split(), lambda _: span)
        self.importer.require_count(self.node, len(values), needed, "number", span)
        return values

    def cells(self, texts: list[str], width: int) -> list[float]:
        words = _grid("".join(texts), len(texts), width)
        if words is not None:
            return numbers(words, lambda at: self.place(at // width))
        row = next(at for at, text in enumerate(texts) if _grid(text, 1, width) is None)
        self.numbers(texts[row].partition(";")[0], self.place(row), width)
        advice = "start the next row with the parents' states in brackets"
        raise malformed("this row must end with one `;`", self.place(row), advice)

    def order(self, labels: list[str]) -> list[int]:
        """For each combination of the parents' states, the row that names it, or else -1."""
        size = len(self.parents)
        text = ";".join(labels) + ";"
        words = _grid(text, len(labels), size) if text.isascii() else None
        if words is None:
            words = [word for row, label in enumerate(labels) for word in self.states(label, row)]
        combinations = [0] * len(labels)
        for axis, parent in enumerate(self.parents):
            position, states = self.reader.positions[parent], words[axis::size]
            count = len(position)
            try:
                combinations = [c * count + position[s] for c, s in zip(combinations, states)]  # noqa: B905
            except KeyError as missing:
                span = self.place(states.index(missing.args[0]))
                raise unknown_state(parent, missing.args[0], list(position), span) from None
        order = [-1] * math.prod(self.shape[:-1])
        for row, combination in enumerate(combinations):
            if order[combination] >= 0:
                raise declared_twice("this row", self.place(row), self.place(order[combination]))
            order[combination] = row
        return order

    def states(self, label: str, row: int) -> list[str]:
        states = _names(label, len(self.parents))
        if len(states) != len(self.parents):
            message = (
                f"this row names {counted(len(states), 'state')}, "
                f"but `{spell(self.node)}` has {counted(len(self.parents), 'parent')}"
            )
            raise malformed(message, self.place(row), "name one state of each parent, in order")
        return states

    def missing_row(self, row: int, missing: int) -> Mistake:
        at = np.unravel_index(row, self.shape[:-1])
        states = (self.importer.states[p].names[i] for p, i in zip(self.parents, at, strict=True))
        first = f"row for `({', '.join(states)})`" if self.parents else "`table`"
        others = f", nor for {counted(missing - 1, 'other combination')}" if missing > 1 else ""
        message = f"`{spell(self.node)}` has no {first}{others}"
        return Mistake("missing-row", message, self.head, "add what is missing, or a `default` row")
