"""The value of a formula at given points of its parents' scales."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np

from gbnc.runtime.arrays import Floats
from gbnc.runtime.formulas import Formula, Function, Operator, Weighted

_OPERATORS: dict[Operator, Callable[..., Floats]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "neg": np.negative,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "ln": np.log,
    "abs": np.abs,
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}


def evaluate(formula: Formula, points: Mapping[str, Floats]) -> Floats:
    """The parents' arrays broadcast. Where the formula has no value, the result is not finite."""
    if isinstance(formula, str):
        return points[formula]
    if isinstance(formula, float | int):
        return np.array(float(formula))
    values = [evaluate(operand, points) for operand in formula.operands]
    with np.errstate(all="ignore"):
        if isinstance(formula, Weighted):
            return combine(formula.function, values, np.array(formula.weights, dtype=float))
        return _OPERATORS[formula.operator](*values)


def combine(function: Function, values: Sequence[Floats], weights: Floats) -> Floats:
    """One of the four functions. The first axis of `weights` runs over them; the rest broadcast."""
    if len(values) == 1:
        return values[0] * np.ones_like(weights[0])
    if function == "MIXMINMAX":
        return combine("WMEAN", [reduce(np.minimum, values), reduce(np.maximum, values)], weights)
    if function == "WMEAN":
        return reduce(np.add, (x * share for x, share in zip(values, shares(weights), strict=True)))
    total = reduce(np.add, values)
    others = len(values) - 1
    branches = (
        total * (1 / (weight + others)) + x * ((weight - 1) / (weight + others))
        for x, weight in zip(values, weights, strict=True)
    )
    return reduce(np.minimum if function == "WMIN" else np.maximum, branches)


def shares(weights: Floats) -> Floats:
    scaled = weights / weights.max(axis=0)  # their plain sum may overflow
    result: Floats = scaled / scaled.sum(axis=0)
    return result
