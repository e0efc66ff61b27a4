"""Columns of findings, and tables of judgements, checked against the model."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gbnc.compiler.assemble import normalised
from gbnc.compiler.files import whole_file
from gbnc.compiler.scope import Scope
from gbnc.compiler.sheets import Names, Sheet, folded
from gbnc.grammar import syntax
from gbnc.grammar.diagnostics import Diagnostic, Mistake, closest
from gbnc.grammar.source import Source, Span
from gbnc.runtime.arrays import Floats, Ints
from gbnc.runtime.cases import UNOBSERVED, Cases
from gbnc.runtime.model import DiscreteNode
from gbnc.runtime.spelling import listing, spell

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "<na>", "null"})
_ROWS_AT_ONCE = 5000


class _StateCodes(dict[Any, int]):
    """A state's index for each spelling met so far. `place` locates a cell that fits none."""

    def __init__(self, scope: Scope, node: str) -> None:
        states = scope.nodes[node]
        assert states is not None
        super().__init__((name, at) for at, name in enumerate(states.names))
        self.scope, self.node, self.names = scope, node, states.names

    def of(self, cells: Sequence[Any], place: Callable[[int], Span]) -> Ints:
        try:
            return np.fromiter(map(self.__getitem__, cells), np.intp, len(cells))
        except (KeyError, TypeError):
            texts = ["" if cell is None else str(cell) for cell in cells]
        for text in dict.fromkeys(texts):
            if text not in self:
                self[text] = self._index(text, place(texts.index(text)))
        return self.of(texts, place)

    def _index(self, text: str, span: Span) -> int:
        names = Names(self.names)
        # A column of whole numbers with gaps comes out of pandas as 1.0, 2.0.
        if name := names.find(text, span) or names.find(text.strip().removesuffix(".0"), span):
            return self[name]
        if folded(text) in _MISSING:
            return UNOBSERVED
        return self.scope.state(self.node, syntax.Name(span, text.strip(), True))


def _match_columns(
    header: Sequence[str], names: Sequence[str], place: Callable[[int], Span]
) -> dict[str, int]:
    """The position of each expected name that the header has."""
    known, found = Names(names), dict[str, int]()
    for at, cell in enumerate(header):
        if (name := known.find(cell, place(at))) is not None and found.setdefault(name, at) != at:
            related = [(place(found[name]), "the first")]
            raise Mistake(
                "duplicate", f"`{spell(name)}` has two columns", place(at), "keep one", related
            )
    return found


def _others(
    scope: Scope, header: Sequence[str], nodes: Mapping[str, int], place: Callable[[int], Span]
) -> dict[str, int]:
    """The columns that are not nodes, which are named once and carried along."""
    taken, others = set(nodes.values()), dict[str, int]()
    for at, cell in enumerate(header):
        if at not in taken and (cell.strip() or at < max(taken)):
            name = cell.strip() or f"column {at + 1}"
            others[f"{name} (column {at + 1})" if name in others else name] = at
    if named := [name for name, at in others.items() if header[at].strip()]:
        unused = [name for name in scope.nodes if name not in nodes]
        near = [(name, meant) for name in named[:20] if (meant := closest(name, unused))]
        advice = (
            f"did you mean `{near[0][1]}` by `{near[0][0]}`?"
            if near
            else "they are copied to the output"
        )
        names = listing([f"`{name}`" for name in named])
        message = f"columns that name no node are not findings: {names}"
        span = place(others[near[0][0] if near else named[0]])
        scope.reporter.add(
            Diagnostic(
                "extra-columns", message, span, advice, severity="warning" if near else "note"
            )
        )
    return others


def read_cases(scope: Scope, path: Path, named_at: Span) -> Cases:
    sheet = Sheet(path, named_at, scope.reporter, scope.nodes)

    def head(at: int) -> Span:
        return sheet.place(sheet.header_line, at)

    nodes = _match_columns(sheet.header, list(scope.nodes), head)
    others = _others(scope, sheet.header, nodes, head)
    codes = {name: _StateCodes(scope, name) for name in nodes if scope.nodes[name] is not None}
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
        raise _no_rows(sheet)
    sheet.check_decimal_marks()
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


def _no_rows(sheet: Sheet) -> Mistake:
    span = sheet.source.line(sheet.header_line)
    return Mistake(
        "no-rows", "there are no rows under this header", span, "add a row for each case"
    )


def cases_from_columns(scope: Scope, table: Any) -> Cases:
    """From a mapping of names to columns, or a DataFrame."""
    keys = list(table.keys())
    header = [str(key) for key in keys]

    def place(at: int, row: int | None = None) -> Span:
        text = f"column {header[at]!r}" + (f", row {row}" if row is not None else "")
        return Span(Source("<columns>", text), 0, len(text))

    nodes = _match_columns(header, list(scope.nodes), place)
    if not nodes:
        if header:
            scope.node(syntax.Name(place(0), header[0], True))
        raise Mistake(
            "no-header",
            "there are no columns",
            whole_file("<columns>"),
            "give one for each node observed",
        )
    _others(scope, header, nodes, place)
    states, readings, size = {}, {}, None
    for name, at in nodes.items():
        column = table[keys[at]]
        if (
            isinstance(column, str)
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
        if scope.nodes[name] is not None:
            states[name] = _StateCodes(scope, name).of(cells, partial(place, at))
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
    for row in np.flatnonzero(np.isinf(values))[:1].tolist():
        message = f"`{cells[row]}` is not a number"
        raise Mistake(
            "not-a-number", message, place(row), "give a finite number, or None if unobserved"
        )
    return values


def read_judgements(
    scope: Scope, node: DiscreteNode, path: Path, named_at: Span
) -> list[tuple[tuple[int, ...], tuple[float, ...]]]:
    """A column per parent, then one per state; or one of likeliest states, named as the node."""
    names = [*node.parents, *node.states.names, node.name]
    sheet = Sheet(path, named_at, scope.reporter, names)
    found = _match_columns(sheet.header, names, partial(sheet.place, sheet.header_line))
    by_state = node.name not in found or found.keys() >= set(node.states.names)
    wanted = [*node.parents, *(node.states.names if by_state else [])]
    if missing := [f"`{spell(name)}`" for name in wanted if name not in found]:
        raise Mistake(
            "missing-column",
            f"this table has no column for {listing(missing)}",
            sheet.source.line(sheet.header_line),
            f"the header needs {', '.join(wanted)}",
        )
    codes = {name: _StateCodes(scope, name) for name in (*node.parents, node.name)}

    def state(name: str, line: int, cells: Sequence[str]) -> int:
        span = sheet.place(line, found[name])
        (index,) = codes[name].of([cells[found[name]]], lambda _: span).tolist()
        if index == UNOBSERVED:
            message = f"this judgement names no state of `{spell(name)}`"
            raise Mistake("unknown-state", message, span, "fill it in, or remove the row")
        return int(index)

    def judgement(line: int, cells: Sequence[str]) -> tuple[tuple[int, ...], tuple[float, ...]]:
        if by_state:
            columns = [found[name] for name in node.states.names]
            asked = np.array([sheet.number(cells[at].strip() or "0", line, at) for at in columns])
            asked = normalised(asked, scope.reporter, lambda _: sheet.source.line(line))
        else:
            asked = np.eye(len(node.states))[state(node.name, line, cells)]
        return tuple(state(parent, line, cells) for parent in node.parents), tuple(asked.tolist())

    if not (rows := [judgement(*row) for row in sheet.rows()]):
        raise _no_rows(sheet)
    sheet.check_decimal_marks()
    return rows
