"""Between offsets in a source and the editor's positions.

pygls's own conversion ends lines at form feeds and U+2028 too, which no editor does.
"""

from lsprotocol import types

from gbnc.grammar.source import Source, Span

# For each of the protocol's encodings: Python's codec, and the bytes in one unit.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    def __init__(self, encoding: str) -> None:
        self._codec, self._size = _CODECS[encoding]

    def offset(self, source: Source, position: types.Position) -> int:
        if position.line >= len(source.line_starts):
            return len(source.text)
        line = source.line(position.line + 1)
        before = line.text.encode(self._codec, "replace")[: position.character * self._size]
        return line.start + len(before.decode(self._codec, "ignore"))

    def range(self, span: Span) -> types.Range:
        source, start, end = span
        return types.Range(self._position(source, start), self._position(source, end))

    def _position(self, source: Source, offset: int) -> types.Position:
        line, column = source.position(offset)
        before = source.text[offset - column + 1 : offset].encode(self._codec, "replace")
        return types.Position(line - 1, len(before) // self._size)
