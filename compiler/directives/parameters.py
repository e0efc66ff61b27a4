"""Parameters, such as `coef(A->B)` and `P(X=yes | A=no)`, from their syntax."""

from collections.abc import Sequence
from typing import get_args

from gbnc.compiler.arithmetic import wrong_count
from gbnc.compiler.assemble import gaussian_parent
from gbnc.compiler.directives.parts import Parts
from gbnc.compiler.symbols import expected, is_pair
from gbnc.grammar import syntax
from gbnc.grammar.diagnostics import Mistake, unknown
from gbnc.grammar.source import Span
from gbnc.runtime.distributions import By, Distribution
from gbnc.runtime.model import GaussianNode
from gbnc.runtime.sensitivity.parameters import Conditions, Kind, Parameter
from gbnc.runtime.spelling import listing, spell

PARAMETERS: tuple[Kind, ...] = get_args(Kind)

_FORMS = (
    "write `mean(X)`, `intercept(X)`, `var(X)`, `sd(X)`, `coef(A->B)`, `weight(A->B)` "
    "or `P(X=x | A=a)`"
)


def parameter(parts: Parts, call: syntax.Expression, may_add: bool) -> Parameter:
    if not isinstance(call, syntax.Call):
        raise expected("a parameter", call, _FORMS)
    symbols, function = parts.symbols, call.function
    kind = next((kind for kind in PARAMETERS if kind.lower() == function.keyword), None)
    if kind is None:
        message = f"there is no parameter `{function.text}`"
        raise unknown(
            "unknown-parameter", message, function.span, function.text, PARAMETERS, _FORMS
        )
    if len(call.arguments) != 1:
        raise wrong_count(call, "one argument", _FORMS)
    (inner,) = call.arguments
    if kind == "P":
        return _probability(parts, call, inner)
    if kind in ("coef", "weight"):
        arc = symbols.arc(inner)
        found = on_arc(parts, kind, arc, inner.span)
        if not may_add:
            parts.require_arc(arc, inner.span)
    elif kind in ("mean", "intercept"):
        advice = "change a discrete node's `weight(A->X)`, `var(X)` or `P(X=state | …)`"
        found = Parameter(kind, symbols.gaussian(inner, f"`{kind}`", advice))
    else:
        found = Parameter(kind, symbols.node(inner))
    node = parts.declared(found.node)
    choosers = node.switches if isinstance(node, GaussianNode) else _choosers(node.distribution)
    return found._replace(where=_conditions(parts, call, () if kind == "mean" else choosers))


def on_arc(parts: Parts, kind: Kind, arc: tuple[str, str], span: Span) -> Parameter:
    """The coefficient or weight of an arc, which need not exist yet."""
    (parent, child), symbols = arc, parts.symbols
    if (kind == "coef") != (symbols.nodes[child] is None):
        is_, other = ("discrete", "weight") if kind == "coef" else ("Gaussian", "coef")
        message = f"`{spell(child)}` is {is_}, so its arcs have no `{kind}`"
        raise Mistake("no-such-parameter", message, span, f"write `{other}`")
    if kind == "weight" and symbols.nodes[parent] is None:
        raise gaussian_parent(parent, child, span)
    symbols.require_order(parent, span, f"a `{kind}`")
    return Parameter(kind, child, parent)


def _choosers(distribution: Distribution) -> Sequence[str]:
    if not isinstance(distribution, By):
        return ()
    return [
        *distribution.parents,
        *(name for row in distribution.values for name in _choosers(row)),
    ]


def _probability(parts: Parts, call: syntax.Call, event: syntax.Expression) -> Parameter:
    if not is_pair(event, "="):
        raise expected("a node and its state", event, "write `P(X=state | A=a, B=b)`")
    name, _ = parts.symbols.discrete(event.left, "`P`", "change its `mean` or its `var`")
    state, parents = parts.symbols.state(name, event.right), parts.declared(name).parents
    where = _conditions(parts, call, parents)
    if missing := [f"`{spell(parent)}`" for parent in parents if parent not in dict(where)]:
        row = ", ".join(f"{spell(parent)}=…" for parent in parents)
        raise Mistake(
            "missing-condition",
            f"this names no state for {listing(missing)}, so it is not one cell of the table",
            call.span,
            f"write `P({event.span.text} | {row})`",
        )
    return Parameter("P", name, state=state, where=where)


def _conditions(parts: Parts, call: syntax.Call, allowed: Sequence[str]) -> Conditions:
    where: dict[str, int] = {}
    for condition in call.conditions:
        if not is_pair(condition, "="):
            raise expected("a parent and its state", condition, "write `A=state`")
        name = parts.symbols.node(condition.left)
        if name in where or name not in allowed:
            choices = listing([f"`{spell(parent)}`" for parent in dict.fromkeys(allowed)])
            raise Mistake(
                "unexpected",
                f"`{spell(name)}` does not pick a row for this parameter"
                if name not in where
                else f"`{spell(name)}` is named twice",
                condition.span,
                f"its rows go by {choices}" if choices else "it has no rows; leave out the `|`",
            )
        where[name] = parts.symbols.state(name, condition.right)
    return tuple(sorted(where.items(), key=lambda item: allowed.index(item[0])))
