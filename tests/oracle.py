"""Random networks, and their answers by enumeration and textbook formulas. It imports no gbnc."""

import math
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr


@dataclass(frozen=True)
class Discrete:
    size: int
    parents: tuple
    table: np.ndarray
    weighted: tuple | None = None  # (function, weights, variance), with AgenaRisk's two points


@dataclass(frozen=True)
class Gaussian:
    switches: tuple
    regressors: tuple
    intercept: np.ndarray
    coefs: np.ndarray
    var: np.ndarray

    @property
    def parents(self):
        return tuple(dict.fromkeys(self.switches + self.regressors))


@dataclass
class Component:
    states: dict
    weight: float
    mean: np.ndarray
    cov: np.ndarray


def ranked(size, parents, sizes, function, weights, var):
    table, w = np.zeros((*sizes, size)), np.array(weights, dtype=float)
    for row in np.ndindex(*sizes):
        for ends in product((0, 1), repeat=len(sizes)):
            x = (np.array(row) + ends) / sizes
            leaning = ((w - 1) * x + x.sum()) / (w + len(x) - 1)
            mean = {"WMEAN": w @ x / w.sum(), "WMIN": leaning.min(), "WMAX": leaning.max()}[
                function
            ]
            mass = np.diff(ndtr((np.linspace(0, 1, size + 1) - mean) / math.sqrt(var)))
            table[row] += mass / mass.sum() / 2 ** len(sizes)
    return Discrete(size, tuple(parents), table, (function, tuple(weights), var))


def random_net(seed, discrete=0, gaussian=0, density=0.55, switches=True):
    rng, nodes = np.random.default_rng(seed), {}

    def some(names, most):
        return tuple(
            [name for name in rng.permutation(names).tolist() if rng.random() < density][:most]
        )

    for i in range(discrete):
        parents, size = some(list(nodes), 3), int(rng.integers(2, 4))
        sizes = [nodes[parent].size for parent in parents]
        if parents and rng.random() < 0.5:
            function = str(rng.choice(["WMEAN", "WMIN", "WMAX"]))
            weights = rng.integers(1, 6, len(parents)).tolist()
            nodes[f"D{i}"] = ranked(size, parents, sizes, function, weights, rng.uniform(0.03, 0.2))
        else:
            nodes[f"D{i}"] = Discrete(size, parents, rng.dirichlet(np.full(size, 1.5), sizes))
    choosers = list(nodes)
    for i in range(gaussian):
        by, regressors = some(choosers, int(rng.integers(0, 3)) * switches), some(list(nodes), 3)
        shape = [nodes[name].size for name in by]
        coefs = rng.normal(size=(*shape, len(regressors)))
        if rng.random() < 0.5:
            coefs[...] = coefs[(0,) * len(by)]
        var = (
            rng.uniform(0.3, 2, shape)
            if rng.random() < 0.6
            else np.full(shape, rng.uniform(0.3, 2))
        )
        nodes[f"G{i}"] = Gaussian(
            by, regressors, np.array(rng.normal(0, 2, shape)), coefs, np.array(var)
        )
    return Net(nodes)


class Net:
    """Its nodes come parents first."""

    def __init__(self, nodes):
        self.nodes = nodes
        self.discrete = [name for name, node in nodes.items() if isinstance(node, Discrete)]
        self.gaussian = [name for name in nodes if name not in self.discrete]
        self.arcs = [(parent, name) for name, node in nodes.items() for parent in node.parents]

    def text(self):
        def by(parents, values, show):
            if not parents:
                return show(values[()])
            cells = np.ndindex(*(self.nodes[parent].size for parent in parents))
            rows = [f"{', '.join(f's{s}' for s in cell)}: {show(values[cell])}" for cell in cells]
            return f"by({', '.join(parents)}) {{ {'; '.join(rows)} }}"

        def number(value):
            return repr(float(value))

        lines = ["model method=agena points=2"]
        for name, node in self.nodes.items():
            if isinstance(node, Gaussian):
                intercept, var = (by(node.switches, a, number) for a in (node.intercept, node.var))
                lines.append(f"node {name} intercept={intercept} var={var}")
                for at, parent in enumerate(node.regressors):
                    coef = by(node.switches, node.coefs[..., at], number)
                    lines.append(f"arc {parent}->{name} coef={coef}")
                continue
            distribution = by(node.parents, node.table, lambda row: str(row.tolist()))
            if node.weighted:
                function, weights, var = node.weighted
                arguments = ", ".join(
                    f"{p}: {w}" for p, w in zip(node.parents, weights, strict=True)
                )
                distribution = f"{function}({arguments}, var={var})"
            lines.append(
                f"node {name}: ({' < '.join(f's{s}' for s in range(node.size))}) = {distribution}"
            )
        return "\n".join(lines) + "\n"

    def components(self, given=None):
        """The posterior's components, and the evidence. A finding is a state, or (value, sd)."""
        given, found, count = given or {}, [], len(self.gaussian)
        for cell in np.ndindex(*(self.nodes[name].size for name in self.discrete)):
            states = dict(zip(self.discrete, cell, strict=True))
            if any(states.get(name, value) != value for name, value in given.items()):
                continue
            weight = math.prod(
                self.nodes[n].table[(*(states[p] for p in self.nodes[n].parents), states[n])]
                for n in self.discrete
            )
            slopes, level, noise = np.zeros((count, count)), np.zeros(count), np.zeros(count)
            for i, name in enumerate(self.gaussian):
                node = self.nodes[name]
                row = tuple(states[switch] for switch in node.switches)
                level[i], noise[i] = node.intercept[row], node.var[row]
                for parent, coef in zip(node.regressors, node.coefs[row], strict=True):
                    if parent in states:
                        level[i] += coef * (states[parent] + 0.5) / self.nodes[parent].size
                    else:
                        slopes[i, self.gaussian.index(parent)] = coef
            spread = np.linalg.inv(np.eye(count) - slopes)
            mean, cov = spread @ level, spread * noise @ spread.T
            for name in (name for name in given if name in self.gaussian):
                i, (value, sd) = self.gaussian.index(name), given[name]
                total = cov[i, i] + sd**2
                weight *= normal_density(value, mean[i], total)
                mean, cov = (
                    mean + cov[i] * (value - mean[i]) / total,
                    cov - np.outer(cov[i], cov[i]) / total,
                )
            found.append(Component(states, weight, mean, cov))
        evidence = sum(part.weight for part in found)
        return [replace(part, weight=part.weight / evidence) for part in found], evidence

    def probabilities(self, name, given=None):
        parts, _ = self.components(given)
        return np.bincount(
            [part.states[name] for part in parts],
            [part.weight for part in parts],
            self.nodes[name].size,
        )

    def moments(self, given=None):
        return pooled(self.components(given)[0])

    def mean(self, name):
        if name in self.gaussian:
            return self.moments()[0][self.gaussian.index(name)]
        size = self.nodes[name].size
        return self.probabilities(name) @ (np.arange(size) + 0.5) / size

    def kl(self, other, on=None, given=None):
        exact = [
            name for name, value in (given or {}).items() if name in self.discrete or not value[1]
        ]
        on = [name for name in on or self.nodes if name not in exact]
        sides = []
        for net in (self, other):
            kept, groups = [net.gaussian.index(name) for name in on if name in net.gaussian], {}
            for part in net.components(given)[0]:
                narrowed = replace(part, mean=part.mean[kept], cov=part.cov[np.ix_(kept, kept)])
                groups.setdefault(
                    tuple(part.states[n] for n in on if n in net.discrete), []
                ).append(narrowed)
            sides.append(groups)
        total = 0.0
        for key, ours in sides[0].items():
            theirs = sides[1][key]
            p, q = (sum(part.weight for part in parts) for parts in (ours, theirs))
            total += p * math.log(p / q)
            if len(ours[0].mean) and len(ours) == 1:
                total += p * normal_kl(ours[0].mean, ours[0].cov, theirs[0].mean, theirs[0].cov)
            elif len(ours[0].mean):
                total += p * mixture_kl(ours, theirs)
        return total

    def without(self, arcs, refit=False, keep_intercepts=False):
        nodes = dict(self.nodes)
        for name, node in self.nodes.items():
            gone = {parent for parent, child in arcs if child == name}
            kept = [parent for parent in node.parents if parent not in gone]
            if not gone:
                continue
            if isinstance(node, Discrete):
                nodes[name] = self._averaged(name, kept)
                if node.weighted and kept and not refit:
                    function, weights, var = node.weighted
                    weights = [weights[node.parents.index(parent)] for parent in kept]
                    nodes[name] = ranked(
                        node.size, kept, [nodes[p].size for p in kept], function, weights, var
                    )
            elif refit or gone & set(node.switches):
                nodes[name] = self._regressed(name, kept)
            else:
                zeroed = np.array([parent in gone for parent in node.regressors])
                means = np.array([self.mean(parent) for parent in node.regressors])
                shift = 0 if keep_intercepts else node.coefs @ (zeroed * means)
                nodes[name] = replace(
                    node, intercept=np.array(node.intercept + shift), coefs=node.coefs * ~zeroed
                )
        return Net(nodes)

    def _averaged(self, name, kept):
        joint = np.zeros([self.nodes[each].size for each in (*kept, name)])
        for part in self.components()[0]:
            joint[tuple(part.states[each] for each in (*kept, name))] += part.weight
        return Discrete(joint.shape[-1], tuple(kept), joint / joint.sum(axis=-1, keepdims=True))

    def _regressed(self, name, kept):
        switches = tuple(parent for parent in kept if parent in self.discrete)
        regressors = tuple(parent for parent in kept if parent in self.gaussian)
        x, y = [self.gaussian.index(parent) for parent in regressors], self.gaussian.index(name)
        shape = [self.nodes[switch].size for switch in switches]
        intercept, coefs, var = np.zeros(shape), np.zeros((*shape, len(x))), np.zeros(shape)
        for cell in np.ndindex(*shape):
            mean, cov = self.moments(dict(zip(switches, cell, strict=True)))
            coefs[cell] = np.linalg.solve(cov[np.ix_(x, x)], cov[x, y])
            intercept[cell], var[cell] = (
                mean[y] - coefs[cell] @ mean[x],
                cov[y, y] - coefs[cell] @ cov[x, y],
            )
        return Gaussian(switches, regressors, intercept, coefs, var)

    def with_node(self, name, **fields):
        return Net({**self.nodes, name: replace(self.nodes[name], **fields)})

    def random_findings(self, seed, count=2):
        rng = np.random.default_rng(seed)
        return {
            name: int(rng.integers(self.nodes[name].size))
            if name in self.discrete
            else (round(float(self.mean(name) + rng.normal()), 3), float(rng.choice([0, 0.5])))
            for name in rng.permutation(list(self.nodes))[:count].tolist()
        }


def clauses(on=None, given=None):
    findings = [
        f"{name}={value[0]} +- {value[1]}" if isinstance(value, tuple) else f"{name}=s{value}"
        for name, value in (given or {}).items()
    ]
    return f" on {', '.join(on or ())}" * bool(on) + f" given {', '.join(findings)}" * bool(given)


def pooled(parts):
    mean = sum(part.weight * part.mean for part in parts)
    return mean, sum(p.weight * (p.cov + np.outer(p.mean - mean, p.mean - mean)) for p in parts)


def normal_density(x, mean, var):
    return np.exp(-((x - mean) ** 2) / (2 * var)) / np.sqrt(2 * math.pi * var)


def normal_kl(mean, cov, other_mean, other_cov):
    precision, gap = np.linalg.inv(other_cov), other_mean - mean
    log_ratio = np.linalg.slogdet(other_cov)[1] - np.linalg.slogdet(cov)[1]
    return (np.trace(precision @ cov) + gap @ precision @ gap - len(mean) + log_ratio) / 2


def mixture_kl(ours, theirs):
    """In one dimension."""

    def density(parts):
        weights, means, variances = np.array(
            [(p.weight, p.mean.item(), p.cov.item()) for p in parts]
        ).T
        return lambda x: max(weights @ normal_density(x, means, variances) / weights.sum(), 1e-300)

    p, q = density(ours), density(theirs)
    ends = [
        part.mean.item() + side * 9 * math.sqrt(part.cov.item())
        for part in ours
        for side in (-1, 1)
    ]
    cuts = np.linspace(min(ends), max(ends), 12)
    return quad(
        lambda x: p(x) * math.log(p(x) / q(x)), cuts[0], cuts[-1], points=cuts[1:-1], limit=200
    )[0]
