"""Rows of a ranked table."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gbnc.runtime.arrays import Floats, Ints
from gbnc.runtime.distributions import TNormal
from gbnc.runtime.errors import RunError
from gbnc.runtime.factors import log_sum
from gbnc.runtime.limits import Limits
from gbnc.runtime.model import DiscreteNode, States
from gbnc.runtime.ranked.arithmetic import evaluate
from gbnc.runtime.ranked.normal import log_masses


class Family(NamedTuple):
    node: DiscreteNode
    parents: Mapping[str, States]
    limits: Limits


def row_logs(normal: TNormal, family: Family, cases: Ints) -> Floats:
    method, count = family.node.method, len(family.parents)
    if count == 0:
        offsets, weights = np.zeros((0, 1)), np.ones(1)
    elif method.name == "sample":
        offsets = np.random.default_rng(method.seed).random((method.samples, count)).T
        weights = np.ones(method.samples)
    else:
        if method.name == "agena":
            line = np.linspace(0, 1, method.points) if method.points > 1 else np.array([0.5])
            mass = np.ones(len(line))
        else:
            line, mass = np.polynomial.legendre.leggauss({1: 200, 2: 48, 3: 12}.get(count, 4))
            line = (line + 1) / 2
        index = np.indices((len(line),) * count).reshape(count, -1)
        offsets, weights = line[index], mass[index].prod(axis=0)
    rows = []
    for case in cases:
        points = {
            name: (state + offset) / len(states)
            for (name, states), state, offset in zip(
                family.parents.items(), case, offsets, strict=True
            )
        }
        means = np.atleast_1d(evaluate(normal.mean, points))
        if not np.isfinite(means).all():
            raise RunError("undefined-mean", "the mean is not finite", "", family.node.name)
        logs = log_masses(means, normal.var, len(family.node.states))
        rows.append(log_sum(logs + np.log(weights / weights.sum()), axis=1))
    return np.array(rows)
