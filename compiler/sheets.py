"""CSV files, as people and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from itertools import islice, pairwise
from pathlib import Path

from gbnc.compiler.files import decode, read_bytes
from gbnc.compiler.reporter import Reporter
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import Span
from gbnc.runtime.spelling import counted, listing, spell

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50  # rows
_NUMBER = re.compile(r"[-+]?(?:[0-9]+([.,])?[0-9]*|([.,])[0-9]+)(?:[eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


class Names:
    """Finds a name as typed or, where only one fits, in another case or with other spacing."""

    def __init__(self, names: Collection[str]) -> None:
        self._exact = set(names)
        self._loose: dict[str, list[str]] = {}
        for name in names:
            self._loose.setdefault(folded(name), []).append(name)

    def fitting(self, cell: str) -> list[str]:
        # We write an apostrophe before text that a spreadsheet would take for a formula.
        spellings = (cell, unicodedata.normalize("NFC", cell.strip()), cell.removeprefix("'"))
        exact = [name for name in spellings if name in self._exact]
        return exact[:1] or self._loose.get(folded(cell), [])

    def find(self, cell: str, place: Callable[[], Span]) -> str | None:
        fits = self.fitting(cell)
        if len(fits) > 1:
            message = f"`{cell}` could be {listing([f'`{spell(name)}`' for name in fits], 'or')}"
            raise Mistake("ambiguous-name", message, place(), "write it in the model's letter case")
        return fits[0] if fits else None


class Sheet:
    """The header is the first row that has the most of the expected names."""

    def __init__(
        self, path: Path, named_at: Span, reporter: Reporter, expected: Collection[str]
    ) -> None:
        self.source, self.reporter = (
            decode(str(path), read_bytes(path, reporter, named_at)),
            reporter,
        )
        csv.field_size_limit(max(csv.field_size_limit(), len(self.source.text)))
        names, best = Names(expected), (0, 0)
        for delimiter in _DELIMITERS:
            for line, cells in islice(self._records(delimiter, strict=False), _HEADER_WITHIN):
                score = (
                    len({n for cell in cells for n in names.fitting(cell)[:1]}),
                    sum(map(bool, cells)),
                )
                if score > best:  # of two rows with as many names, the narrower is a title
                    best, self.delimiter, self.header_line, self.header = (
                        score,
                        delimiter,
                        line,
                        cells,
                    )
        if not best[0]:
            wanted = listing([f"`{spell(name)}`" for name in expected], "or", most=6)
            message = f"`{path.name}` has no header row that names a column of this model"
            raise Mistake(
                "no-header",
                message,
                named_at,
                f"start the table with a row of names such as {wanted}",
            )
        # With semicolons between cells a comma is the decimal mark, and otherwise a point is.
        self._usual_mark = "," if self.delimiter == ";" else "."
        if len(self.header) == 1:
            self.delimiter = ";"
        self.empty_rows: list[int] = []  # lines that had cells, but nothing in them
        self._marks: dict[str, tuple[int, int]] = {}  # where each decimal mark first stands
        self._doubtful: tuple[int, int] | None = None

    def _records(self, delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
        """Each row that has any cell, with the line that it starts on."""
        lines = (self.source.text[a:b] for a, b in pairwise([*self.source.line_starts, None]))
        reader, line = (
            csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict),
            1,
        )
        try:
            for cells in reader:
                if cells:
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            if strict:
                message = "a quoted cell in this row does not end at its closing quote"
                advice = 'put the separator right after the quote, and write a quote inside as `""`'
                raise Mistake("unclosed-quote", message, self.source.line(line), advice) from None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows under the header that are not blank, each as wide as the header."""
        width = len(self.header)
        named = max(at for at, cell in enumerate(self.header) if cell.strip()) + 1
        for line, cells in self._records(self.delimiter):
            if line <= self.header_line:
                continue
            if not "".join(cells).strip():
                if len(cells) > 1 or '"' in self.source.line(line).text:
                    self.empty_rows.append(line)
                continue
            if len(cells) < named or (len(cells) > named and "".join(cells[named:]).strip()):
                advice = "give each column a cell, empty if need be"
                if len(cells) > named and self.delimiter == ",":
                    advice = "write decimals with a point, and put text with a comma in quotes"
                message = f"this row has {counted(len(cells), 'cell')}, and the header has {named}"
                raise Mistake("row-length", message, self.source.line(line), advice)
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]

    def place(self, line: int, column: int) -> Span:
        whole = self.source.line(line)
        mark = re.escape(self.delimiter)
        cells = list(re.finditer(rf'(?:^|(?<={mark}))(?: *"(?:[^"]|"")*")?[^{mark}]*', whole.text))
        if column >= len(cells):
            return whole
        return Span(
            self.source, whole.start + cells[column].start(), whole.start + cells[column].end()
        )

    def number(self, cell: str, line: int, column: int) -> float:
        text = cell.strip().replace("−", "-")
        digits = text.removesuffix("%").rstrip()
        match = _NUMBER.fullmatch(digits)
        if not match or not math.isfinite(value := float(digits.replace(",", "."))):
            advice = "write a number with no unit or thousands separator, or `NA` if it is unknown"
            raise Mistake(
                "not-a-number", f"`{text}` is not a number", self.place(line, column), advice
            )
        if mark := match[1] or match[2]:
            if _MAYBE_THOUSANDS.fullmatch(digits) and mark != self._usual_mark:
                self._doubtful = self._doubtful or (line, column)
            else:
                self._marks.setdefault(mark, (line, column))
        return value if digits == text else value / 100

    def check_decimal_marks(self) -> None:
        """Once all numbers are read: a mark that is used both ways may separate thousands."""
        advice = "write every number with one decimal mark, and with no thousands separator"
        if len(self._marks) == 2:
            first, second = (self.place(*at) for at in self._marks.values())
            message = "this file has both decimal points and decimal commas"
            raise Mistake("decimal-comma", message, second, advice, [(first, "the other kind")])
        if self._doubtful and self._marks.keys() <= {self._usual_mark}:
            span = self.place(*self._doubtful)
            message = f"the mark in `{span.text}` could be for decimals or for thousands"
            advice = f"write decimals with `{self._usual_mark}`, and thousands with no separator"
            raise Mistake("decimal-comma", message, span, advice)
