"""`remove`, `rank_arcs` and `rank_nodes`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gbnc.runtime.analyses.judging import (
    JUDGED,
    LEGEND,
    Compared,
    Removal,
    arrow,
    explain,
    removals,
)
from gbnc.runtime.analyses.ranking import descending
from gbnc.runtime.model import Arc
from gbnc.runtime.network import Network
from gbnc.runtime.sensitivity.comparison import Focus
from gbnc.runtime.sensitivity.costs import RemovalCosts
from gbnc.runtime.sensitivity.removal import How, Rules
from gbnc.runtime.view import Bars, Block, Cell, Column, Lazy, Rows, titled


class Remove(NamedTuple):
    arcs: Sequence[Arc]
    focus: Focus
    rules: Rules

    def run(self, network: Network) -> RemoveAnswer:
        costs = RemovalCosts(network, self.focus, self.rules)
        return RemoveAnswer(costs.kl(self.arcs), removals(costs, self.arcs), _costs=costs)


@dataclass
class RemoveAnswer(Compared):
    kl: float
    removals: list[Removal]

    def view(self, network: Network) -> Iterator[Block]:
        yield self._fact(self.kl)
        yield from explain(self.removals)
        yield from self._caveats()


@dataclass(slots=True)
class RankedArc:
    arc: Arc
    kl: float
    how: How


class RankArcs(NamedTuple):
    focus: Focus
    rules: Rules

    def run(self, network: Network) -> ArcRanking:
        costs = RemovalCosts(network, self.focus, self.rules)
        rows = [
            RankedArc(arc, kl, costs.remover.how(arc[1], {arc[0]}))
            for arc, kl in zip(network.model.arcs, costs.of_each(), strict=True)
        ]
        return ArcRanking(descending(rows, lambda row: row.kl), _costs=costs)


@dataclass
class ArcRanking(Compared):
    ranking: list[RankedArc]

    def view(self, network: Network) -> Iterator[Block]:
        whole = self._whole()
        columns = [Column("arc"), *JUDGED]
        if any(row.how != "zeroed" for row in self.ranking):
            columns.append(Column("how"))

        def cells(at: int) -> Sequence[Cell]:
            row = self.ranking[at]
            return (arrow(row.arc), *self._judged(row.kl, whole), row.how)[: len(columns)]

        yield Rows(columns, Lazy(len(self.ranking), cells), chart=Bars(1))
        yield LEGEND
        yield from self._caveats()


@dataclass(slots=True)
class RankedNode:
    node: str
    kl: float


class RankNodes(NamedTuple):
    focus: Focus
    rules: Rules

    def run(self, network: Network) -> NodeRanking:
        costs = RemovalCosts(network, self.focus, self.rules)
        costs.prepare(network.model.nodes)
        alone = {}
        if costs.comparison.separable:  # each arc out of a node leads to a different child
            alone = dict(zip(network.model.arcs, costs.of_each(), strict=True))
        rows = []
        for name in network.tracked(list(network.model.nodes)):
            inward = [(parent, name) for parent in network.parents(name)]
            outward = [(name, child) for child in network.children.get(name, ())]
            if alone:
                kl = costs.kl(inward) + sum(alone[arc] for arc in outward)
            else:
                kl = costs.kl(inward + outward)
            rows.append(RankedNode(name, kl))
        return NodeRanking(descending(rows, lambda row: row.kl), _costs=costs)


@dataclass
class NodeRanking(Compared):
    ranking: list[RankedNode]

    def view(self, network: Network) -> Iterator[Block]:
        whole, nodes = self._whole(), network.model.nodes
        rows = [
            (titled(r.node, nodes[r.node].label), *self._judged(r.kl, whole)) for r in self.ranking
        ]
        yield Rows([Column("node"), *JUDGED], rows, chart=Bars(1))
        yield LEGEND
        yield from self._caveats()
