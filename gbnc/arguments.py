"""The Python API's arguments, checked as a spec's words would be."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from gbnc.compiler.sheets import Names
from gbnc.compiler.symbols import Symbols
from gbnc.grammar.tokens import CLAUSES
from gbnc.runtime.analyses.query import Question
from gbnc.runtime.findings import InState, Reading
from gbnc.runtime.model import States
from gbnc.runtime.spelling import quoted, spell, spell_number, spell_state

Findings = Mapping[str, Any] | str | None


def plain_question(
    symbols: Symbols, nodes: Iterable[str], given: Findings, do: Findings
) -> Question | None:
    """The question, if it has only known nodes, states and numbers. It then needs no parsing."""
    names = tuple(dict.fromkeys(nodes))
    observed, set_to = _plain_findings(symbols, given), _plain_findings(symbols, do)
    if observed is None or set_to is None or not all(name in symbols.nodes for name in names):
        return None
    return Question(names, (), observed, set_to)


def _plain_findings(symbols: Symbols, findings: Findings) -> list[InState | Reading] | None:
    if isinstance(findings, str):
        return None
    found: list[InState | Reading] = []
    for name, value in ({} if findings is None else findings).items():
        if name not in symbols.nodes:
            return None
        states = symbols.nodes[name]
        if states is not None and isinstance(value, str) and value in states.positions:
            found.append(InState(name, states.positions[value]))
        elif states is None and isinstance(value, float | int) and math.isfinite(value):
            found.append(Reading(name, float(value)))
        else:
            return None
    return found


def query_text(symbols: Symbols, nodes: Iterable[str], given: Findings, do: Findings) -> str:
    """The `query` directive that these arguments stand for."""
    subject = ", ".join(
        item if item not in symbols.nodes and "(" in item else _name(item) for item in nodes
    )
    texts = (
        each if isinstance(each, str) else _findings_text(symbols, each) for each in (given, do)
    )
    clauses = [f"{word} {text}" for word, text in zip(("given", "do"), texts, strict=True) if text]
    return " ".join(filter(None, ["query", subject, *clauses]))


def _name(name: object) -> str:
    return quoted(str(name)) if str(name).lower() in CLAUSES else spell(str(name))


def _findings_text(symbols: Symbols, findings: Mapping[str, Any] | None) -> str:
    items = () if findings is None else findings.items()
    return ", ".join(
        f"{_name(name)}={_value_text(symbols.nodes.get(name), value)}"
        for name, value in items
        if name not in symbols.nodes or not _is_unobserved(value)
    )


def _is_unobserved(value: object) -> bool:
    return value is None or (isinstance(value, Real) and math.isnan(value))


def _value_text(states: States | None, value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if states is None:
        return " +- ".join(map(_number, value)) if several else _number(value)
    if isinstance(value, Mapping) and set(map(str, value)) <= set(states.names):
        value = [{str(k): v for k, v in value.items()}.get(state, 0) for state in states.names]
    if several and not isinstance(value, Mapping):
        return f"LIKELIHOOD({', '.join(map(_number, value))})"
    # True stands for a state such as `TRUE`, which is what pandas makes of it.
    spellings = (
        [] if isinstance(value, str) else Names(states.names).fitting(str(value).removesuffix(".0"))
    )
    return spell_state(spellings[0] if len(spellings) == 1 else str(value))


def _number(value: object) -> str:
    return (
        spell_number(float(value))
        if isinstance(value, Real) and math.isfinite(value)
        else quoted(str(value))
    )
