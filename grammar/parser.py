"""Text to syntax. A statement with a mistake becomes `Broken`, and the rest still parse."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token, UnexpectedToken

from gbnc.grammar import syntax
from gbnc.grammar.builder import Builder, name_of
from gbnc.grammar.diagnostics import Diagnostic, Mistake
from gbnc.grammar.source import Source, Span
from gbnc.grammar.syntax_errors import explain
from gbnc.grammar.tokens import NAMES, Phrase, statements

# What word processors put in place of plain characters. One for one, so that places stay true.
_PASTED = str.maketrans(
    dict.fromkeys("−–‑", "-")
    | dict.fromkeys("\f\v\xa0\u2002\u2003\u2007\u2009\u200a\u200b\u202f\u3000\ufeff", " ")
)


class _KeepLayout:
    """Has lark lex the terminals that no rule uses. `statements` takes them out."""

    always_accept = ("NEWLINE", "COMMENT", "STRAY")

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("gbn.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=_KeepLayout(), transformer=Builder())


def parse(source: Source) -> syntax.File:
    comments: list[Span] = []
    parsed: list[syntax.Statement] = []
    diagnostics: list[Diagnostic] = []
    for phrase in statements(source, _lark().lex(source.text.translate(_PASTED)), comments):
        try:
            parsed.append(_statement(phrase))
        except Mistake as mistake:
            diagnostics.append(mistake.diagnostic)
            parsed.append(_broken(phrase.tokens))
    return syntax.File(source, tuple(parsed), tuple(comments), tuple(diagnostics))


def _statement(phrase: Phrase) -> syntax.Statement:
    state = _lark().parse_interactive("").parser_state
    at = 0
    try:
        for token in phrase.tokens:
            state.feed_token(token)
            at += 1
        statement: syntax.Statement = state.feed_token(Token("$END", ""), is_end=True)
    except UnexpectedToken as error:
        raise explain(phrase, at, error.expected) from None
    return statement


def _broken(tokens: list[Token]) -> syntax.Broken:
    name = name_of(tokens[1]) if len(tokens) > 1 and tokens[1].type in NAMES else None
    return syntax.Broken(tokens[0].value.to(tokens[-1].value), tokens[0].lower(), name)
