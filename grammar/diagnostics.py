"""The one record that every error and warning is."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from gbnc.grammar.source import Span


class Diagnostic(NamedTuple):
    code: str  # stable, and listed in docs/errors.md
    message: str  # the cause
    span: Span
    help: str  # the fix
    related: tuple[tuple[Span, str], ...] = ()  # other places, each with a label
    replacement: str | None = None  # text for the span that would probably fix it
    severity: Literal["error", "warning", "note"] = "error"

    @property
    def file(self) -> str:
        return self.span.source.name

    @property
    def line(self) -> int:
        return self.span.line

    @property
    def column(self) -> int:
        return self.span.source.position(self.span.start)[1]

    def to_dict(self) -> dict[str, object]:
        return {
            "severity": self.severity,
            "code": self.code,
            "message": self.message,
            "help": self.help,
            **_place(self.span),
            "related": [{"message": label, **_place(span)} for span, label in self.related],
        }

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}"
        return f"{place}: {self.severity}[{self.code}]: {self.message}\n  help: {self.help}"


def _place(span: Span) -> dict[str, object]:
    line, column = span.source.position(span.start)
    return {"file": span.source.name, "line": line, "column": column}


class Mistake(Exception):
    """Abandons one statement, or one part of it, so that checking can go on with the next."""

    def __init__(
        self,
        code: str,
        message: str,
        span: Span,
        help: str,
        related: Iterable[tuple[Span, str]] = (),
        replacement: str | None = None,
    ) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(code, message, span, help, tuple(related), replacement)


def closest(word: str, known: Iterable[str]) -> str | None:
    """The known word that was probably meant."""
    from difflib import get_close_matches

    folded = {other.casefold(): other for other in reversed(list(known))}
    if word.casefold() in folded:
        return folded[word.casefold()]
    matches = get_close_matches(word.casefold(), folded, n=1, cutoff=0.62)
    return folded[matches[0]] if matches else None


def unknown(
    code: str,
    message: str,
    span: Span,
    word: str,
    known: Iterable[str],
    otherwise: str,
    spell: Callable[[str], str] = str,
) -> Mistake:
    """A mistake that asks "did you mean" if a known word is close, and else gives other help."""
    meant = closest(word, known)
    if meant is None:
        return Mistake(code, message, span, otherwise)
    return Mistake(code, message, span, f"did you mean `{spell(meant)}`?", (), spell(meant))


def excerpt(text: str) -> str:
    """Enough of a file's text to recognise it by, in backticks."""
    text = "".join(c if c.isprintable() else "?" for c in " ".join(text[:200].split()))
    return f"`{text if len(text) <= 40 else text[:39] + '…'}`"
