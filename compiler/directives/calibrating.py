"""`calibrate`, with its judgements inline or in a file."""

from itertools import product

from gbnc.compiler.directives.parts import Parts
from gbnc.compiler.distributions import DistributionLowering
from gbnc.compiler.tables import pattern_of, table_parents
from gbnc.grammar import syntax
from gbnc.grammar.diagnostics import Mistake
from gbnc.runtime.answers import Analysis
from gbnc.runtime.distributions import TNormal
from gbnc.runtime.formulas import Weighted
from gbnc.runtime.model import DiscreteNode
from gbnc.runtime.spelling import spell

Rows = list[tuple[tuple[int, ...], tuple[float, ...]]]


def calibrate(parts: Parts) -> Analysis:
    from gbnc.compiler.cases import read_judgements
    from gbnc.compiler.formats.gbn import node_statement
    from gbnc.runtime.analyses.calibrate import Calibrate, Judgement

    subject = parts.only_subject("a ranked node")
    node = parts.declared(parts.scope.node(subject))
    if not (
        isinstance(node, DiscreteNode)
        and isinstance(node.distribution, TNormal)
        and isinstance(node.distribution.mean, Weighted)
        and node.parents
    ):
        raise Mistake(
            "needs-weighted",
            f"`calibrate` fits a weighted function, and `{spell(node.name)}` has none",
            subject.span,
            "declare it with its arguments and any variance, such as `WMEAN(A, 1 - B, var=0.01)`",
        )
    rows = _inline(parts, node, parts.table) if parts.table else []
    if file := parts.cases_file():
        rows += read_judgements(parts.scope, node, *file)
    default = parts.context.declared.default
    judgements = tuple(Judgement(*row) for row in rows)
    return Calibrate(
        node.name, judgements, lambda fitted: node_statement(fitted, parts.model, default)
    )


def _inline(parts: Parts, node: DiscreteNode, table: syntax.Table) -> Rows:
    scope = parts.scope
    listed = list(table_parents(scope, table))
    if set(listed) != set(node.parents):
        head = f"by({', '.join(map(spell, node.parents))})"
        message = f"judgements of `{spell(node.name)}` go by all of its parents, and no other nodes"
        raise Mistake(
            "wrong-parents", message, table.head.span, f"write `{head}`", replacement=head
        )
    lowering = DistributionLowering(scope, node.name)
    rows: Rows = []
    seen: set[tuple[int, ...]] = set()
    for row in table.rows:
        with scope.reporter:
            pattern = dict(zip(listed, pattern_of(scope, listed, row), strict=True))
            asked = tuple(lowering.probabilities(row.value).tolist())
            choices = [
                range(len(scope.nodes[name] or ())) if (state := pattern[name]) is None else [state]
                for name in node.parents
            ]
            # Two experts may judge one case, but `*` stands only for the cases not yet judged.
            cases = [
                case
                for case in product(*choices)
                if case not in seen or None not in pattern.values()
            ]
            rows += [(case, asked) for case in cases]
            seen.update(cases)
    return rows
