"""`tornado`: how far observing each other node would move a quantity."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gbnc.runtime.analyses.ranking import descending
from gbnc.runtime.arrays import Bools, Floats
from gbnc.runtime.factors import LogFactor, log, log_sum
from gbnc.runtime.findings import Finding, is_exact
from gbnc.runtime.gaussian.groups import Readings
from gbnc.runtime.gaussian.roots import DEPENDENT, lengths
from gbnc.runtime.inference import Evidence, batch_size, infer, posterior
from gbnc.runtime.marginals import Categorical, Marginal, Normals, Quantity, marginals_of
from gbnc.runtime.network import Network
from gbnc.runtime.quadrature import edges, panels
from gbnc.runtime.sensitivity.divergences import on_the_line
from gbnc.runtime.sensitivity.terms import ROUNDING_NATS
from gbnc.runtime.view import Block, Cell, Column, Fact, Measured, Note, Ranges, Rows, titled


@dataclass(slots=True)
class Swing:
    node: str
    low: float
    high: float
    information: float


class Tornado(NamedTuple):
    quantity: Quantity
    given: Sequence[Finding] = ()

    def run(self, network: Network) -> TornadoAnswer:
        study = _Study(network, self.quantity, self.given)
        rows = [
            Swing(
                name,
                float(values.min()),
                float(values.max()),
                nats if nats > ROUNDING_NATS else 0.0,
            )
            for name, values, nats in study.swings()
        ]
        # Where a node makes no difference, rounding must not give it a place in the ranking.
        for row in rows:
            if not row.information and math.isclose(row.low, row.high, rel_tol=1e-12):
                row.low = row.high = study.value
        ranking = descending(rows, lambda row: row.high - row.low)
        return TornadoAnswer(study.value, ranking, self.quantity)


class _Study:
    def __init__(self, network: Network, quantity: Quantity, given: Sequence[Finding]) -> None:
        self.network, self.quantity, self.given = network, quantity, given
        known = {f.node for f in given if is_exact(f)}
        self.others = [n for n in network.model.nodes if n != quantity.node and n not in known]
        names = [quantity.node, *self.others]
        self.before = marginals_of(network, posterior(network, [(n,) for n in names], given), names)
        self.target = self.before[quantity.node]
        self.value = float(quantity.of(self.target)[0])

    def swings(self) -> Iterator[tuple[str, Floats, float]]:
        """Each other node, the quantity's values as it is observed, and the mutual information."""
        if isinstance(self.target, Categorical):
            yield from self._by_bayes(self.target)
        elif not self.network.discrete:
            yield from self._by_covariance(self.target)
        else:
            for name in self.network.tracked(self.others):
                yield name, *self._by_observing(self.target, name)

    def _given_states(self, name: str, wanted: Sequence[str]) -> dict[str, Marginal]:
        """The wanted marginals, with a case for each state of the node."""
        size = self.network.size(name)
        self.network.limits.require("table_cells", size**2, f"observing each state of `{name}`")
        evidence = Evidence(cases=size).add(self.network, self.given)
        evidence.likelihoods.append(LogFactor((name,), log(np.eye(size))))
        return marginals_of(
            self.network, infer(self.network, [(n,) for n in wanted], evidence), wanted
        )

    def _by_bayes(self, target: Categorical) -> Iterator[tuple[str, Floats, float]]:
        """One pass gives every other node given the target, and Bayes' rule turns each round."""
        prior = target.probabilities
        for name, given_target in self._given_states(self.quantity.node, self.others).items():
            before = self.before[name]
            if isinstance(given_target, Categorical):
                joint = prior * given_target.probabilities.T
                evidence = joint.sum(axis=0)
                after = joint[:, evidence > 0] / evidence[evidence > 0]
                cells = after > 0
                gains = np.log(after[cells]) - log(np.broadcast_to(prior, after.shape)[cells])
                nats = float(joint[:, evidence > 0][cells] @ gains)
            else:
                assert isinstance(before, Normals)
                nats = _information(prior[:, 0], given_target, before)
                after = _turned_round(prior, given_target, _one_sd_around(before))
            yield name, self._values(Categorical(target.states, after)), nats

    def _by_covariance(self, target: Normals) -> Iterator[tuple[str, Floats, float]]:
        pairs = [(name, self.quantity.node) for name in self.others]
        mixtures = posterior(self.network, pairs, self.given).mixtures
        for pair in pairs:
            (root,) = mixtures[pair].roots
            sd, whole = lengths(root)
            along = float(root[0] @ root[1]) / sd if sd else 0.0
            rest = float(lengths(root[1] - along * root[0] / sd)) if sd else whole
            rest *= rest > DEPENDENT * whole
            means = target.means + np.array([-along, along])
            after = Normals(target.origin, np.ones((1, 2)), means, np.full((1, 1), rest))
            nats = math.log1p((along / rest) ** 2) / 2 if rest else along and math.inf
            yield pair[0], self._values(after), nats

    def _by_observing(self, target: Normals, name: str) -> tuple[Floats, float]:
        before, node = self.before[name], self.quantity.node
        if isinstance(before, Categorical):
            after, weights = self._given_states(name, [node])[node], before.probabilities[:, 0]
            assert isinstance(after, Normals)
            return self._values(after)[weights > 0], _information(weights, after, target)

        values = [
            self._values(after)[possible]
            for after, possible in self._given_values(name, _one_sd_around(before))
        ]
        thin = before.thinned()
        cuts = edges([thin], reach=7)
        points, weights = (array.ravel() for array in panels(cuts[:-1], cuts[1:]))
        weights = weights * np.exp(thin.log_density(points))
        places, masses = thin.point_masses()
        points, weights = np.append(points, places), np.append(weights, masses)
        points, weights = points[weights > 1e-9], weights[weights > 1e-9]
        nats = 0.0
        for after, possible in self._given_values(name, points):
            nats += _information(weights[: len(possible)] * possible, after, target)
            weights = weights[len(possible) :]
        found = np.concatenate(values)
        return found if len(found) else np.array([self.value]), nats

    def _given_values(self, name: str, offsets: Floats) -> Iterator[tuple[Normals, Bools]]:
        """The target with a case for each value of the node, in batches; and which are possible."""
        network, node = self.network, self.quantity.node

        def evidence(values: Floats) -> Evidence:
            readings = [Readings(name, network.origin(name) + values, 0.0)]
            return Evidence(readings=readings, cases=len(values)).add(network, self.given)

        step = batch_size(network, [(node,)], evidence(offsets))
        for start in range(0, len(offsets), step):
            result = infer(network, [(node,)], evidence(offsets[start : start + step]))
            after = marginals_of(network, result, [node])[node]
            assert isinstance(after, Normals)
            yield after, result.log_evidence > -np.inf

    def _values(self, marginal: Marginal) -> Floats:
        values = self.quantity.of(marginal).astype(float)
        return values if len(values) else np.array([self.value])


def _one_sd_around(marginal: Normals) -> Floats:
    result: Floats = marginal.offset() + np.sqrt(marginal.var()) * np.array([-1.0, 1.0])
    return result


def _information(weights: Floats, cases: Normals, overall: Normals) -> float:
    """The mean divergence of the cases from their mixture."""
    overall = overall.thinned()
    chosen = np.flatnonzero(weights).tolist()
    return float(sum(weights[at] * on_the_line(cases.case(at), overall) for at in chosen))


def _turned_round(prior: Floats, given_states: Normals, points: Floats) -> Floats:
    """The states' probabilities given each of the points that is possible."""
    cases = [given_states.case(state) for state in range(len(prior))]
    densities = np.array([case.log_density(points) for case in cases])
    masses = np.array([case.mass_at(points) for case in cases]) * (prior > 0)
    logs = log(prior) + np.where(masses.any(axis=0), log(masses), densities)
    logs = logs[:, (logs > -np.inf).any(axis=0)]
    return np.exp(logs - log_sum(logs, 0))


@dataclass
class TornadoAnswer:
    value: float
    ranking: list[Swing]
    _quantity: Quantity = field(repr=False)

    def view(self, network: Network) -> Iterator[Block]:
        widest = max((row.high - row.low for row in self.ranking), default=0.0)
        yield Fact(self._quantity.text, Measured(self.value, widest))
        rows: list[list[Cell]] = [
            [
                titled(row.node, network.model.nodes[row.node].label),
                *(Measured(row.low, widest), Measured(row.high, widest), row.information),
            ]
            for row in self.ranking
        ]
        columns = [
            Column("observing"),
            *(Column(t, "number") for t in ("low", "high", "information")),
        ]
        yield Rows(columns, rows, chart=Ranges(1, 2, self.value))
        yield Note(
            "The range is over a node's states, or its mean ± 1 sd. "
            f"Information is shared with {self._quantity.node}, in nats."
        )
