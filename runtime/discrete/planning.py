"""All that can be settled about a question before the values of its findings are known."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from gbnc.runtime.arrays import Ints
from gbnc.runtime.discrete.ordering import HOPELESS_CELLS, best_ordering
from gbnc.runtime.discrete.schedule import Factor, Schedule, schedule
from gbnc.runtime.factors import Table
from gbnc.runtime.graph import ancestry
from gbnc.runtime.limits import Limits

CELL_BYTES = 8

Scope: TypeAlias = tuple[str, ...]


class Question(NamedTuple):
    scopes: tuple[Scope, ...]
    observed: frozenset[str]
    varying: frozenset[str]  # the observed nodes whose state depends on the case
    likelihoods: tuple[tuple[Scope, bool], ...]  # each one's scope, and whether it has cases


class Cut(NamedTuple):
    """Where the nodes of known state lie in an array over some scope."""

    axes: tuple[int, ...]  # the transpose that puts them after the others
    known: Scope


class Answer(NamedTuple):
    """The place of one scope's posterior in an array that has a row for each cell of each."""

    rows: slice
    shape: tuple[int, ...]
    cut: Cut | None


class Plan(NamedTuple):
    names: list[str]  # of the nodes that matter
    parents: list[Scope]  # of each
    certain: dict[str, int]  # nodes with one state, which are as good as observed
    cuts: list[Cut | None]  # of each table, then each likelihood
    schedule: Schedule
    answers: list[Answer]
    starts: Ints  # of each answer's rows
    lengths: Ints
    rows: int


def make_plan(
    question: Question, table: Callable[[str], Table], limits: Limits, cases: int
) -> Plan:
    soft = [scope for scope, _ in question.likelihoods]
    mentioned = chain(*question.scopes, *soft, sorted(question.observed))
    names, _ = ancestry(mentioned, lambda name: table(name).parents)
    tables = [table(name) for name in names]
    size = {name: values.shape[-1] for name, _, values, _ in tables}
    certain = {name: 0 for name in names if size[name] == 1}
    free = [name for name in names if name not in question.observed and name not in certain]
    number = {name: at for at, name in enumerate(free)}
    sizes = [size[name] for name in free]

    factors, cuts = [], []
    for scope, per_case, head in chain(
        ((t.scope, False, number.get(t.name)) for t in tables),
        ((scope, per_case, None) for scope, per_case in question.likelihoods),
    ):
        variables, cut = _split(scope, number)
        factors.append(Factor(variables, per_case or not question.varying.isdisjoint(scope), head))
        cuts.append(cut)

    scopes, answers, rows = [], [], 0
    for scope in question.scopes:
        variables, cut = _split(scope, number)
        shape = tuple([size[name] for name in scope])
        scopes.append(variables)
        answers.append(Answer(slice(rows, rows := rows + math.prod(shape)), shape, cut))
    require_cells(limits, rows, "the joint posterior")

    links = [factor.variables for factor in factors] + scopes
    ordering = best_ordering(links, sizes, cases)
    if ordering.cells >= HOPELESS_CELLS:
        at_most = replace(limits, memory=min(limits.memory, HOPELESS_CELLS))
        require_cells(at_most, ordering.cells, "even a part of exact inference in this network")
    starts = np.array([answer.rows.start for answer in answers], dtype=np.intp)
    lengths = np.array([answer.rows.stop for answer in answers], dtype=np.intp) - starts
    steps = schedule(factors, scopes, sizes, ordering)
    parents = [t.parents for t in tables]
    return Plan(names, parents, certain, cuts, steps, answers, starts, lengths, rows)


def require_cells(limits: Limits, cells: int, what: str) -> None:
    limits.require("memory", cells * CELL_BYTES, what)


def _split(scope: Scope, number: Mapping[str, int]) -> tuple[tuple[int, ...], Cut | None]:
    """The scope's free variables, and how to cut its other nodes out."""
    variables = tuple([number[name] for name in scope if name in number])
    if len(variables) == len(scope):
        return variables, None
    axes = sorted(range(len(scope)), key=lambda axis: scope[axis] not in number)
    return variables, Cut(tuple(axes), tuple([scope[axis] for axis in axes[len(variables) :]]))
