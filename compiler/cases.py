"""Columns of findings, from a file or from Python, checked against the model."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gbnc.compiler.sheets import Names, Sheet, folded
from gbnc.compiler.symbols import Symbols
from gbnc.grammar import syntax
from gbnc.grammar.diagnostics import Diagnostic, Mistake, closest
from gbnc.grammar.source import Span, whole_file
from gbnc.runtime.arrays import Floats, Ints
from gbnc.runtime.cases import UNOBSERVED, Cases
from gbnc.runtime.spelling import counted, listing, spell

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null"})
_ROWS_AT_ONCE = 5000


class StateCodes(dict[Any, int]):
    """A state's index for each spelling met so far. `place` locates a cell that fits none."""

    def __init__(self, symbols: Symbols, node: str) -> None:
        states = symbols.nodes[node]
        assert states is not None
        super().__init__((name, at) for at, name in enumerate(states.names))
        self.symbols, self.node, self.names = symbols, node, Names(states.names)

    def of(self, cells: Sequence[Any], place: Callable[[int], Span]) -> Ints:
        try:
            return np.fromiter(map(self.__getitem__, cells), np.intp, len(cells))
        except (KeyError, TypeError):
            texts = ["" if cell is None else str(cell) for cell in cells]
        for row, text in enumerate(texts):
            if text not in self:
                self[text] = self._index(text, partial(place, row))
        return self.of(texts, place)

    def _index(self, text: str, place: Callable[[], Span]) -> int:
        # A column of whole numbers with gaps comes out of pandas as 1.0, 2.0.
        find = self.names.find
        if name := find(text, place) or find(text.strip().removesuffix(".0"), place):
            return self[name]
        if folded(text) in _MISSING:
            return UNOBSERVED
        return self.symbols.state(self.node, syntax.Name(place(), text.strip(), True))


def match_columns(
    header: Sequence[str], names: Sequence[str], place: Callable[[int], Span]
) -> dict[str, int]:
    """The position of each expected name that the header has."""
    known, found = Names(names), dict[str, int]()
    for at, cell in enumerate(header):
        if (name := known.find(cell, partial(place, at))) is not None and found.setdefault(
            name, at
        ) != at:
            related = [(place(found[name]), "the first")]
            raise Mistake(
                "duplicate", f"`{spell(name)}` has two columns", place(at), "keep one", related
            )
    return found


def _others(
    symbols: Symbols, header: Sequence[str], nodes: Mapping[str, int], place: Callable[[int], Span]
) -> dict[str, int]:
    """The columns that are not nodes, which are named once and carried along."""
    taken, others, last = set(nodes.values()), dict[str, int](), max(nodes.values())
    for at, cell in enumerate(header):
        if at not in taken and (cell.strip() or at < last):
            name = cell.strip() or f"column {at + 1}"
            others[f"{name} (column {at + 1})" if name in others else name] = at
    if named := [name for name, at in others.items() if header[at].strip()]:
        unused = [name for name in symbols.nodes if name not in nodes]
        near = [
            (name, meant)
            for name in named[:20]
            if (meant := closest(re.split(r" [\[(]", name)[0], unused))
        ]
        advice = (
            f"did you mean `{near[0][1]}` by `{near[0][0]}`?"
            if near
            else "they are copied to the output"
        )
        names = listing([f"`{name}`" for name in named])
        message = f"columns that name no node are not findings: {names}"
        span = place(others[near[0][0] if near else named[0]])
        symbols.reporter.add(
            Diagnostic(
                "extra-columns", message, span, advice, severity="warning" if near else "note"
            )
        )
    return others


def read_cases(symbols: Symbols, path: Path, named_at: Span) -> Cases:
    sheet = Sheet(path, named_at, symbols.reporter, symbols.nodes)

    def head(at: int) -> Span:
        return sheet.place(sheet.header_line, at)

    nodes = match_columns(sheet.header, list(symbols.nodes), head)
    others = _others(symbols, sheet.header, nodes, head)
    codes = {name: StateCodes(symbols, name) for name in nodes if symbols.nodes[name] is not None}
    states: dict[str, list[Ints]] = {name: [] for name in codes}
    readings: dict[str, list[Floats]] = {name: [] for name in nodes if name not in codes}
    carried: dict[str, list[str]] = {name: [] for name in others}
    rows, size = sheet.rows(), 0
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        lines, columns = (
            [line for line, _ in chunk],
            list(zip(*(cells for _, cells in chunk), strict=True)),
        )
        size += len(lines)
        for name, at in nodes.items():
            if name in codes:
                states[name].append(codes[name].of(columns[at], partial(_cell, sheet, lines, at)))
                continue
            values = [
                math.nan if cell.strip().lower() in _MISSING else sheet.number(cell, line, at)
                for cell, line in zip(columns[at], lines, strict=True)
            ]
            readings[name].append(np.array(values))
        for name, at in others.items():
            carried[name] += columns[at]
    if not size:
        raise no_rows(sheet)
    sheet.check_decimal_marks()
    if skipped := sheet.empty_rows:  # a spreadsheet's blank rows, or cases with no findings
        message = f"skipped {counted(len(skipped), 'row')} with only empty cells"
        advice, span = (
            "for a case with no findings, write `NA` in a cell",
            sheet.source.line(skipped[0]),
        )
        symbols.reporter.add(Diagnostic("empty-rows", message, span, advice, severity="note"))
    return Cases(
        size,
        {name: np.concatenate(parts) for name, parts in states.items()},
        {name: np.concatenate(parts) for name, parts in readings.items()},
        {
            name: cells
            for name, cells in carried.items()
            if any(cells) or sheet.header[others[name]]
        },
    )


def _cell(sheet: Sheet, lines: Sequence[int], column: int, row: int) -> Span:
    return sheet.place(lines[row], column)


def no_rows(sheet: Sheet) -> Mistake:
    span = sheet.source.line(sheet.header_line)
    return Mistake(
        "no-rows", "there are no rows under this header", span, "add a row for each case"
    )


def cases_from_columns(symbols: Symbols, table: Any) -> Cases:
    """From a mapping of names to columns, or a DataFrame."""
    if not hasattr(table, "keys"):
        message, span = f"cases cannot be a {type(table).__name__}", whole_file("<columns>")
        raise Mistake("unexpected", message, span, 'pass a DataFrame, or `{"X": [1.0, 2.0]}`')
    keys = list(table.keys())
    header = [str(key) for key in keys]

    def place(at: int, row: int | None = None) -> Span:
        return whole_file(f"<column {header[at]!r}{'' if row is None else f', row {row}'}>")

    nodes = match_columns(header, list(symbols.nodes), place)
    if not nodes:
        if header:
            symbols.node(syntax.Name(place(0), header[0], True))
        raise Mistake(
            "no-header",
            "there are no columns",
            whole_file("<columns>"),
            "give one for each node observed",
        )
    _others(symbols, header, nodes, place)
    states, readings, size = {}, {}, None
    for name, at in nodes.items():
        column = table[keys[at]]
        column = list(column.values()) if isinstance(column, Mapping) else column
        if (
            isinstance(column, str | set | frozenset)
            or not hasattr(column, "__len__")
            or size not in (None, len(column))
        ):
            message = f"`{spell(name)}` needs a sequence with a value for each case"
            raise Mistake(
                "row-length",
                message,
                place(at),
                "make all columns equally long; None is unobserved",
            )
        size = len(column)
        cells = column.tolist() if hasattr(column, "tolist") else column
        if symbols.nodes[name] is not None:
            states[name] = StateCodes(symbols, name).of(cells, partial(place, at))
        else:
            readings[name] = _floats(cells, partial(place, at))
    return Cases(size or 0, states, readings, {})


def _floats(cells: Sequence[Any], place: Callable[[int], Span]) -> Floats:
    values = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            values[row] = cell
        except (TypeError, ValueError, OverflowError):
            values[row] = math.nan if folded(str(cell)) in _MISSING else math.inf
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        message = f"`{cells[row]}` is not a number"
        raise Mistake(
            "not-a-number", message, place(row), "give a finite number, or None if unobserved"
        )
    return values
