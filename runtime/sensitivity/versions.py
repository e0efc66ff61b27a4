"""Two versions of a network, brought onto the nodes that they share."""

import math
from contextlib import suppress

import numpy as np

from gbnc.runtime.arrays import Floats
from gbnc.runtime.errors import RunError
from gbnc.runtime.factors import Table, align
from gbnc.runtime.model import DiscreteNode
from gbnc.runtime.network import Conditional, Network
from gbnc.runtime.sensitivity.comparison import Comparison, Focus
from gbnc.runtime.sensitivity.removal import Remover, Rules
from gbnc.runtime.sensitivity.terms import Families, total_of


class Versions:
    """A node is shared if it is Gaussian in both, or has the same states in any order."""

    def __init__(self, old: Network, new: Network) -> None:
        self.old, self.new = old, new
        self.shared = {name: None for name in old.model.nodes if self._comparable(name)}

    def _comparable(self, name: str) -> bool:
        old, new = self.old.model.nodes[name], self.new.model.nodes.get(name)
        if isinstance(old, DiscreteNode) and isinstance(new, DiscreteNode):
            return set(old.states.names) == set(new.states.names)
        return type(old) is type(new)

    def positions(self, name: str) -> list[int]:
        """Where each of the old states stands among the new ones."""
        new = self.new.model.states(name).positions
        return [new[state] for state in self.old.model.states(name).names]

    def in_old_order(self, values: Floats, scope: tuple[str, ...]) -> Floats:
        for axis, name in enumerate(scope):
            if self.old.model.states(name).names != self.new.model.states(name).names:
                values = values.take(self.positions(name), axis)
        return values

    def unshared_parents(self, network: Network, name: str) -> frozenset[str]:
        return frozenset(parent for parent in network.parents(name) if parent not in self.shared)

    def divergence(self, names: list[str]) -> tuple[float, dict[str, float]]:
        """KL(old ‖ new) and these nodes' parts, with parents that are not shared averaged out."""
        olds, news = (self._over_shared(network, names) for network in (self.old, self.new))
        changes = {name: self._translated(news[name]) for name in names}
        comparison = Comparison(self.old, Focus())
        families = comparison.families
        families.fetch(families.scope(name, change.parents) for name, change in changes.items())
        terms = {name: families.term(changes[name], olds[name]) for name in names}
        total = total_of(terms.values())
        if total == math.inf and len(self.shared) == len(self.old.model.nodes) == len(
            self.new.model.nodes
        ):
            with suppress(RunError):  # it looks again where an arc without noise was reversed
                total = comparison.kl(changes)
        return total, terms

    def _over_shared(self, network: Network, names: list[str]) -> dict[str, Conditional]:
        network.centre(names)
        removed = {name: gone for name in names if (gone := self.unshared_parents(network, name))}
        refitted = Remover(Families(network), Rules(refit=True)).changes(removed)
        return {name: refitted.get(name) or network.conditional(name) for name in names}

    def _translated(self, new: Conditional) -> Conditional:
        """The new version's node, in the old one's order of states and from its origins."""
        if isinstance(new, Table):
            logs = new.exact_logs
            logs = None if logs is None else self.in_old_order(logs, new.scope)
            return new._replace(values=self.in_old_order(new.values, new.scope), exact_logs=logs)

        discrete = tuple(name for name in new.regressors if name in self.new.discrete)
        moved = [
            name for name in discrete if self.old.model.states(name) != self.new.model.states(name)
        ]
        if moved:  # other midpoints: their effect becomes a table of offsets
            switches = tuple(dict.fromkeys((*new.switches, *moved)))
            sizes = [self.new.size(name) for name in switches]
            self.new.limits.require("table_cells", math.prod(sizes), "comparing these scales")
            new = new.widened(switches, sizes, new.regressors)
            for name in moved:
                midpoints = self.new.midpoints(name)
                effect = new.coefs[..., new.regressors.index(name)] * align(
                    midpoints, (name,), switches
                )
                new = new._replace(offset=new.offset + effect)
            new = new.without(moved)
        drifts = np.array([self.drift(name) for name in new.regressors])
        offset = np.asarray(new.offset + self.drift(new.name) - new.coefs @ drifts)
        offset, coefs, var = (
            self.in_old_order(a, new.switches) for a in (offset, new.coefs, new.var)
        )
        return new._replace(offset=offset, coefs=coefs, var=var)

    def drift(self, name: str) -> float:
        return self.new.origin(name) - self.old.origin(name)
