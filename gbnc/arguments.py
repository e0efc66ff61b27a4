"""The Python API's arguments, checked as a spec's words would be."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from gbnc.compiler.scope import Scope
from gbnc.grammar.tokens import CLAUSES
from gbnc.runtime.analyses.query import Question
from gbnc.runtime.findings import InState, Reading
from gbnc.runtime.spelling import quoted, spell, spell_number, spell_state

Findings = Mapping[str, Any] | str | None


def plain_question(
    scope: Scope, nodes: Iterable[str], given: Findings, do: Findings
) -> Question | None:
    """The question, if it has only known nodes, states and numbers. It then needs no parsing."""
    names = tuple(dict.fromkeys(nodes))
    observed, set_to = _plain_findings(scope, given), _plain_findings(scope, do)
    if observed is None or set_to is None or not all(name in scope.nodes for name in names):
        return None
    return Question(names, (), observed, set_to)


def _plain_findings(scope: Scope, findings: Findings) -> list[InState | Reading] | None:
    if isinstance(findings, str):
        return None
    found: list[InState | Reading] = []
    for name, value in ({} if findings is None else findings).items():
        if name not in scope.nodes:
            return None
        states = scope.nodes[name]
        if states is not None and isinstance(value, str) and value in states.names:
            found.append(InState(name, states.names.index(value)))
        elif states is None and isinstance(value, float | int) and math.isfinite(value):
            found.append(Reading(name, float(value)))
        else:
            return None
    return found


def query_text(scope: Scope, nodes: Iterable[str], given: Findings, do: Findings) -> str:
    """The `query` directive that these arguments stand for."""
    subject = ", ".join(
        item if item not in scope.nodes and "(" in item else _name(item) for item in nodes
    )
    clauses = [
        f"{keyword} {findings if isinstance(findings, str) else _findings_text(scope, findings)}"
        for keyword, findings in (("given", given), ("do", do))
        if findings is not None and len(findings)
    ]
    return " ".join(filter(None, ["query", subject, *clauses]))


def _name(name: object) -> str:
    return quoted(str(name)) if str(name).lower() in CLAUSES else spell(str(name))


def _findings_text(scope: Scope, findings: Mapping[str, Any]) -> str:
    def number(value: object) -> str:
        return (
            spell_number(float(value))
            if isinstance(value, Real) and math.isfinite(value)
            else quoted(str(value))
        )

    def value_text(name: str, value: Any) -> str:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        if scope.nodes.get(name) is None:
            return " +- ".join(map(number, value)) if several else number(value)
        return (
            f"LIKELIHOOD({', '.join(map(number, value))})" if several else spell_state(str(value))
        )

    return ", ".join(f"{_name(name)}={value_text(name, value)}" for name, value in findings.items())
