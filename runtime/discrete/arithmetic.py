"""Sums of products of arrays, on probabilities or on their logarithms."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gbnc.runtime.arrays import Floats, Ints
from gbnc.runtime.factors import Table, log, log_sum

_SMALL_CELLS = 1500  # below this, rearranging the operands costs more than it saves
_SMALL_MATRIX_PRODUCT = 100  # multiplications, below which a call to BLAS does not pay
_SAFE_NATS = 700.0  # exp(-700) is still a float with all its digits
_SLICE_CELLS = 250_000


class Arithmetic(NamedTuple):
    zero: float
    one: Floats
    of_table: Callable[[Table], Floats]
    of_logs: Callable[[Floats], Floats]
    to_logs: Callable[[Floats], Floats]
    contract: Callable[[str, Floats, Floats], Floats]  # like einsum
    # In place, each run of rows given by its start and length. An impossible run stays zero.
    normalise: Callable[[Floats, Ints, Ints], None]


class _Roles(NamedTuple):
    """The letters of a formula, by the part they play in a stack of matrix products."""

    left: str
    right: str
    result: str
    stack: str
    rows: str
    inner: str
    columns: str


@lru_cache(maxsize=4096)
def _roles(formula: str) -> _Roles:
    left, right, result = formula.replace("->", ",").split(",")
    stack = "".join(c for c in result if c in left and c in right)
    rows = "".join(c for c in result if c not in right)
    inner = "".join(c for c in left if c in right and c not in result)
    columns = "".join(c for c in result if c not in left)
    return _Roles(left, right, result, stack, rows, inner, columns)


def _by_matrices(
    formula: str,
    left: Floats,
    right: Floats,
    total: Callable[[Floats, tuple[int, ...]], Floats],
    multiply: Callable[[Floats, Floats], Floats],
) -> Floats:
    """Contract by viewing each operand as a stack of matrices."""
    roles = _roles(formula)
    size = dict(zip(roles.left + roles.right, left.shape + right.shape, strict=True))

    def matrices(values: Floats, word: str, outer: str) -> Floats:
        kept = roles.inner + outer + roles.stack
        if len(kept) < len(word):
            values = total(values, tuple(at for at, c in enumerate(word) if c not in kept))
            word = "".join(c for c in word if c in kept)
        shape = [math.prod(map(size.__getitem__, part)) for part in (roles.inner, outer)]
        return values.transpose([word.index(c) for c in kept]).reshape(*shape, -1)

    product = multiply(
        matrices(left, roles.left, roles.rows), matrices(right, roles.right, roles.columns)
    )
    word = roles.rows + roles.columns + roles.stack
    return product.reshape([size[c] for c in word]).transpose([word.index(c) for c in roles.result])


def _multiply(left: Floats, right: Floats) -> Floats:
    """(inner, rows, stack) by (inner, columns, stack) gives (rows, columns, stack)."""
    inner, rows, _ = left.shape
    product: Floats
    if inner * rows * right.shape[1] < _SMALL_MATRIX_PRODUCT or inner == 1:
        product = np.einsum("irs,ics->rcs", left, right)
        return product
    product = np.ascontiguousarray(left.transpose(2, 0, 1)).mT @ np.ascontiguousarray(
        right.transpose(2, 0, 1)
    )
    return product.transpose(1, 2, 0)


def _contract(formula: str, left: Floats, right: Floats) -> Floats:
    if left.size + right.size < _SMALL_CELLS or formula[-1] == "Z":
        product: Floats = np.einsum(formula, left, right)
        return product
    return _by_matrices(formula, left, right, np.sum, _multiply)


def _multiply_logs(left: Floats, right: Floats) -> Floats:
    tops = [np.nan_to_num(logs.max(axis=0), neginf=0.0) for logs in (left, right)]
    left, right = left - tops[0], right - tops[1]
    if sum(logs.min(where=logs > -np.inf, initial=0.0) for logs in (left, right)) > -_SAFE_NATS:
        product = log(_multiply(np.exp(left), np.exp(right)))
    else:
        product = np.full((left.shape[1], *right.shape[1:]), -np.inf)
        step = 1 + _SLICE_CELLS // product.size
        for at in range(0, len(left), step):
            terms = left[at : at + step, :, None] + right[at : at + step, None]
            np.logaddexp(product, log_sum(terms, 0), out=product)
    product += tops[0][:, None]
    product += tops[1]
    return product


@lru_cache(maxsize=4096)
def _broadcasts(formula: str) -> list[tuple[list[int], tuple[slice | None, ...]]]:
    """For each operand, the transpose and index that put summed axes first, then the result's."""
    left, right, result, *_ = _roles(formula)
    letters = [*sorted(set(left + right) - set(result)), *result]
    return [
        (
            [word.index(c) for c in letters if c in word],
            tuple(slice(None) if c in word else None for c in letters),
        )
        for word in (left, right)
    ]


def _contract_logs(formula: str, left: Floats, right: Floats) -> Floats:
    if left.size + right.size > _SMALL_CELLS // 4:
        return _by_matrices(formula, left, right, log_sum, _multiply_logs)
    (left_axes, left_index), (right_axes, right_index) = _broadcasts(formula)
    terms = left.transpose(left_axes)[left_index] + right.transpose(right_axes)[right_index]
    summed = tuple(range(terms.ndim - len(_roles(formula).result)))
    total: Floats = np.logaddexp.reduce(terms, summed)
    return total


def _normalise(values: Floats, starts: Ints, lengths: Ints) -> None:
    totals = np.add.reduceat(values, starts)
    totals[totals == 0.0] = 1.0
    values /= totals.repeat(lengths, axis=0)


def _normalise_logs(logs: Floats, starts: Ints, lengths: Ints) -> None:
    # The first pass brings huge logs near 0, where the second has all its digits.
    for total in np.maximum, np.logaddexp:
        totals = total.reduceat(logs, starts)
        totals[totals == -np.inf] = 0.0
        logs -= totals.repeat(lengths, axis=0)


PLAIN = Arithmetic(0.0, np.ones(()), lambda t: t.values, np.exp, log, _contract, _normalise)
LOGS = Arithmetic(
    -np.inf, np.zeros(()), lambda t: t.logs, np.asarray, np.asarray, _contract_logs, _normalise_logs
)
