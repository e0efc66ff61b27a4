"""Findings, interventions and quantities, from their syntax."""

from collections.abc import Iterable

from gbnc.compiler.arithmetic import bounded, number, variance, wrong_count
from gbnc.compiler.reporter import AlreadyReported
from gbnc.compiler.scope import Scope, expected, is_pair, keyword_of
from gbnc.grammar import syntax
from gbnc.grammar.diagnostics import Mistake, unknown
from gbnc.runtime.findings import Finding, InState, Likelihood, Reading
from gbnc.runtime.marginals import RELATIONS, Quantity, QuantityKind
from gbnc.runtime.spelling import counted, spell, spell_state

QUANTITIES: tuple[QuantityKind, ...] = ("mean", "var", "sd", "mode", "P")

_SYNONYMS = {"e": "mean", "std": "sd", "prob": "P", "pr": "P", "variance": "var"}


def findings(scope: Scope, items: Iterable[syntax.Expression]) -> tuple[Finding, ...]:
    found: list[Finding] = []
    scenarios: set[str] = set()
    whole = True
    for item in items:
        failed = True
        with scope.reporter:
            if not isinstance(item, syntax.Name):
                found.append(_finding(scope, item))
            elif item.text not in scenarios:
                found += _scenario(scope, item)
                scenarios.add(item.text)
            failed = False
        whole &= not failed
    if not whole:
        raise AlreadyReported
    # Saying the same exact thing twice adds nothing. Two readings are two measurements.
    unique = {
        id(f) if isinstance(f, Likelihood) or (isinstance(f, Reading) and f.sd) else f: f
        for f in found
    }
    return tuple(unique.values())


def _scenario(scope: Scope, name: syntax.Name) -> tuple[Finding, ...]:
    if name.text in scope.scenarios:
        return scope.scenarios[name.text]
    if name.text in scope.nodes:
        states = scope.nodes[name.text]
        example = spell_state(states.names[-1]) if states else "2"
        raise expected(
            "a finding", name, f"say what was observed, such as `{spell(name.text)}={example}`"
        )
    advice = f"declare it with `scenario {spell(name.text)}: …`, or write a finding as `X=2`"
    raise scope.missing("scenario", name, scope.scenarios, advice)


def _finding(scope: Scope, item: syntax.Expression) -> Finding:
    if not (isinstance(item, syntax.Pair) and item.operator in RELATIONS):
        raise expected("a finding", item, "write it as `X=2`, `Y=2 +- 0.1` or `Skill=High`")
    name, value = scope.node(item.left), item.right
    states = scope.nodes[name]
    if (
        keyword_of(value) == "likelihood"
        and isinstance(value, syntax.Call)
        and item.operator == "="
    ):
        return _likelihood(scope, item.left, value)
    if states is None:
        if item.operator != "=":
            message = f"a range is no finding for the Gaussian node `{spell(name)}`"
            advice = (
                f"give a value, or a reading with its standard deviation: `{spell(name)}=2 +- 0.5`"
            )
            raise Mistake("needs-discrete", message, item.span, advice)
        if isinstance(value, syntax.Pair) and value.operator == "+-":
            variance(scope, "sd", value.right)
            return Reading(name, number(scope, value.left), number(scope, value.right))
        if isinstance(value, syntax.Name) and value.text not in {*scope.constants, *scope.doubtful}:
            raise expected("a number", value, f"`{spell(name)}` is Gaussian, so it has no states")
        return Reading(name, number(scope, value))
    if isinstance(value, syntax.Vector):
        raise expected(
            "a state", value, f"for soft evidence, write `LIKELIHOOD({value.span.text[1:-1]})`"
        )
    state = scope.state(name, value)
    if item.operator == "=":
        return InState(name, state)
    scope.require_order(name, item.span, f"`{item.operator}`")
    weights = tuple(float(RELATIONS[item.operator](at, state)) for at in range(len(states)))
    return Likelihood(
        name, weights, f"{spell(name)}{item.operator}{spell_state(states.names[state])}"
    )


def _likelihood(scope: Scope, node: syntax.Expression, call: syntax.Call) -> Likelihood:
    name, states = scope.discrete(node, "LIKELIHOOD", "give a reading as `X=2 +- 0.1`")
    if len(call.arguments) != len(states) or call.conditions:
        advice = f"give one for each state of `{spell(name)}`, in order"
        raise wrong_count(call, counted(len(states), "number"), advice)
    return Likelihood(name, tuple(bounded(scope, item, "a likelihood") for item in call.arguments))


def interventions(
    scope: Scope, items: Iterable[syntax.Expression]
) -> tuple[Reading | InState, ...]:
    settings: dict[str, Reading | InState] = {}
    for item in items:
        for finding in findings(scope, [item]):
            if isinstance(finding, Likelihood) or (isinstance(finding, Reading) and finding.sd):
                raise expected("one exact value", item, "`do` sets a node; observe it with `given`")
            if settings.setdefault(finding.node, finding) != finding:
                message = f"`do` sets `{spell(finding.node)}` twice"
                raise Mistake("duplicate", message, item.span, "keep one of them")
    return tuple(settings.values())


def quantity(scope: Scope, call: syntax.Expression) -> Quantity:
    advice = "write `mean(X)`, `var(X)`, `sd(X)`, `mode(X)`, `P(X=state)` or `P(X > 3)`"
    if not isinstance(call, syntax.Call):
        raise expected("a quantity", call, advice)
    function, text = call.function, " ".join(call.span.text.split())
    kind = next((kind for kind in QUANTITIES if kind.lower() == function.keyword), None)
    if kind is None:
        word = _SYNONYMS.get(function.keyword, function.text)
        message = f"there is no quantity `{function.text}`"
        raise unknown("unknown-quantity", message, function.span, word, QUANTITIES, advice)
    if call.conditions:
        conditions = call.conditions[0].span.to(call.conditions[-1].span)
        message = "a quantity takes no conditions of its own"
        raise Mistake("unexpected", message, conditions, f"add `given {conditions.text}` instead")
    if len(call.arguments) != 1:
        raise wrong_count(call, "one argument", advice)
    (inner,) = call.arguments
    if kind != "P":
        name = scope.node(inner)
        if kind != "mode":
            scope.require_order(name, inner.span, f"`{kind}`", f"ask for `mode({spell(name)})`")
        return Quantity(text, kind, name)
    if not (isinstance(inner, syntax.Pair) and is_pair(inner, *RELATIONS)):
        raise expected(
            "an event", inner, "write `P(X=state)` or `P(X > 3)`; `query X` shows them all"
        )
    name = scope.node(inner.left)
    if scope.nodes[name] is not None:
        if inner.operator != "=":
            scope.require_order(name, inner.span, f"`{inner.operator}`")
        return Quantity(text, "P", name, inner.operator, scope.state(name, inner.right))
    if inner.operator == "=":
        message = f"`{spell(name)}` is Gaussian, so one exact value has no probability to speak of"
        raise Mistake("needs-discrete", message, inner.span, "ask with `<` or `>`")
    return Quantity(text, "P", name, inner.operator, number(scope, inner.right))
