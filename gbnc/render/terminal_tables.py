"""Aligned tables that fit the screen. They are laid out here because rich's take 1 ms a row."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gbnc.render.cells import largest, shown, value_of, visible
from gbnc.render.screen import Screen, width_of, wrap
from gbnc.render.terminal_charts import bars, shaded
from gbnc.runtime.view import Bars, Cell, Column, Curve, Ranges, Rows, Shades

_MOST_ROWS = 40
_MOST_COLUMNS = 24
_NARROWEST_TEXT = 18
_NARROWEST_BAR = 8
_WANTED_BAR = 12
_WIDEST_BAR = 30
_LONGEST_TAIL = 9  # past this, lining up would push the short numbers far from their title
_GAP = "  "


class _Laid(NamedTuple):
    title: str
    cells: list[str]
    width: int
    numeric: bool


def table(block: Rows, width: int, screen: Screen) -> Iterator[str]:
    rows = block.rows[: _MOST_ROWS if screen.shorten else None]
    columns = block.columns[: _MOST_COLUMNS if screen.shorten else None]
    if not rows:
        yield screen.paint("none", "dim")
        return
    laid = [_lay_out(column, [row[at] for row in rows]) for at, column in enumerate(columns)]
    chart, drawings = block.chart, None
    if isinstance(chart, Shades):
        laid[chart.first :] = _shade(laid[chart.first :], rows, chart, screen)
    if isinstance(chart, Bars | Curve | Ranges) and _width(_narrowed(laid, width)) <= width:
        laid = _narrowed(laid, width - _WANTED_BAR - len(_GAP))
        room = min(width - _width(laid) - len(_GAP), _WIDEST_BAR)
        if room >= _NARROWEST_BAR:
            drawings = bars(chart, rows, room, screen)
        panels = [laid]
    else:
        panels = _panels(laid, chart.first if isinstance(chart, Shades) else 1, width)
    for nth, panel in enumerate(panels):
        if nth:
            yield ""
        yield from _lines(panel, drawings, screen)
    hidden = [
        f"{count:,} more {noun}"
        for count, noun in (
            (len(block.rows) - len(rows), "rows"),
            (len(block.columns) - len(columns), "columns"),
        )
        if count
    ]
    if hidden:
        yield screen.paint(f"… {' and '.join(hidden)}; {screen.the_rest}", "dim")


def _lay_out(column: Column, cells: Sequence[Cell]) -> _Laid:
    texts, title = [shown(cell, column.kind) for cell in cells], visible(column.title)
    numeric = column.kind != "text"
    if column.kind == "number":  # line up the decimal points
        tails = [len(text.lstrip("-0123456789∞")) for text in texts]
        longest = max(tails) if max(tails) <= _LONGEST_TAIL else 0
        texts = [text + " " * (longest - tail) for text, tail in zip(texts, tails, strict=True)]
    if not any(map(str.strip, texts)):
        title = ""
    return _Laid(title, texts, max(width_of(title), *map(width_of, texts)), numeric)


def _shade(
    grid: Sequence[_Laid], rows: Sequence[Sequence[Cell]], chart: Shades, screen: Screen
) -> list[_Laid]:
    values = [
        [value_of(row[at]) for row in rows] for at in range(chart.first, chart.first + len(grid))
    ]
    full = chart.full or largest([value for column in values for value in column])
    return [
        _Laid(
            title,
            [
                shaded(text.rjust(width), value / full, screen)
                for text, value in zip(texts, column, strict=True)
            ],
            width + 2,
            True,
        )
        for (title, texts, width, _), column in zip(grid, values, strict=True)
    ]


def _width(columns: Sequence[_Laid]) -> int:
    return sum(column.width + len(_GAP) for column in columns if column.width) - len(_GAP)


def _narrowed(columns: Sequence[_Laid], width: int) -> list[_Laid]:
    """Text columns give way, the widest first. Their cells then wrap."""
    columns = list(columns)
    for at in sorted(range(len(columns)), key=lambda at: -columns[at].width):
        column, excess = columns[at], _width(columns) - width
        if excess > 0 and not column.numeric and column.width > _NARROWEST_TEXT:
            columns[at] = column._replace(width=max(column.width - excess, _NARROWEST_TEXT))
    return columns


def _panels(columns: Sequence[_Laid], keys: int, width: int) -> list[list[_Laid]]:
    """A table that is still too wide goes on below, with its key columns again."""
    if _width(whole := _narrowed(columns, width)) <= width:
        return [whole]
    start = _narrowed(columns[:keys], width // 2)
    panels = [list(start)]
    for column in columns[keys:]:
        column = _narrowed([column], width - _width(start) - len(_GAP))[0]
        if _width([*panels[-1], column]) > width and len(panels[-1]) > keys:
            panels.append(list(start))
        panels[-1].append(column)
    return panels


def _lines(
    columns: Sequence[_Laid], drawings: Sequence[str] | None, screen: Screen
) -> Iterator[str]:
    columns = [column for column in columns if column.width]
    # A drawing goes after the numbers, before any text that ends the row.
    place = max(
        (at + 1 for at, column in enumerate(columns) if column.numeric), default=len(columns)
    )
    if drawings and place < len(columns) and columns[-1].width < _NARROWEST_TEXT:
        place = len(columns)
    drawn = [_without_colour(drawing) for drawing in drawings or ()]
    room = max(map(len, drawn), default=0)

    def line(cells: Sequence[str], drawing: str, length: int) -> str:
        padded = [
            " " * (column.width - width_of(_without_colour(cell))) + cell
            if column.numeric
            else cell + " " * (column.width - width_of(cell))
            for cell, column in zip(cells, columns, strict=True)
        ]
        if drawings:
            padded.insert(place, drawing + " " * (room - length))
        return _GAP.join(padded).rstrip()

    def wrapped(cells: Sequence[str], drawing: str = "", length: int = 0) -> Iterator[str]:
        parts = [
            [cell] if column.numeric else wrap(cell, column.width, ", ")
            for cell, column in zip(cells, columns, strict=True)
        ]
        for depth in range(max(map(len, parts))):
            yield line(
                [part[depth] if depth < len(part) else "" for part in parts], drawing, length
            )
            drawing, length = "", 0

    for title in wrapped([column.title for column in columns]):
        yield screen.paint(title, "dim")
    for at, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        yield from wrapped(cells, drawings[at], len(drawn[at])) if drawings else wrapped(cells)


def _without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text) if "\x1b" in text else text
