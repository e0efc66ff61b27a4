"""Runs a plan on the numbers of some cases.

Plain floats are tried first, with no rescaling. Every factor is at most 1, and so is every
array made from them, since a variable is only ever summed out together with its own table. So
underflow changes a result by less than 1e-308 per operation, which is harmless in any result
that is far larger. The cases whose results are not are run again on logarithms.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gbnc.runtime.arrays import Bools, Floats, Ints
from gbnc.runtime.discrete.arithmetic import LOGS, PLAIN, Arithmetic
from gbnc.runtime.discrete.planning import Cut, Plan
from gbnc.runtime.factors import Table, log

_LEAST_TRUSTED_TOTAL = np.log(1e-180)  # leaves posteriors their digits down to 1e-100
_LEAST_TRUSTED_CELL = 1e-280


class Batch(NamedTuple):
    """Findings for some cases."""

    size: int
    states: Mapping[str, int | Ints]
    likelihoods: Sequence[Floats]  # logs, with a last axis of length 1 or `size`

    def take(self, cases: Ints) -> Batch:
        states = {n: s if isinstance(s, int) else s[cases] for n, s in self.states.items()}
        logs = [f if f.shape[-1] == 1 else f.take(cases, axis=-1) for f in self.likelihoods]
        return Batch(len(cases), states, logs)


def propagate(
    plan: Plan, tables: Sequence[Table], batch: Batch, logs: bool
) -> tuple[Floats, Floats]:
    """Each case's log evidence, and a column of all its posteriors."""
    evidence, beliefs, trusted = _run(plan, tables, batch, PLAIN, check_cells=logs)
    if logs:
        beliefs = log(beliefs)
    if not trusted.all():
        again = np.flatnonzero(~trusted)
        evidence[again], exact, _ = _run(plan, tables, batch.take(again), LOGS)
        exact[:, evidence[again] == -np.inf] = -np.inf
        beliefs[:, again] = exact if logs else np.exp(exact)
    return evidence, beliefs


def _run(
    plan: Plan,
    tables: Sequence[Table],
    batch: Batch,
    arithmetic: Arithmetic,
    check_cells: bool = False,
) -> tuple[Floats, Floats, Bools]:
    schedule, contract, one = plan.schedule, arithmetic.contract, arithmetic.one
    slots, scale = _load(plan, tables, batch, arithmetic)
    for formula, left, right, spent in schedule.steps:
        slots.append(contract(formula, slots[left], slots[right]))
        for slot in spent:
            slots[slot] = one

    totals = np.empty((len(schedule.totals), batch.size))
    for row, slot in enumerate(schedule.totals):
        totals[row] = slots[slot]
    totals = arithmetic.to_logs(totals)
    trusted = totals.min(axis=0, initial=0.0) > _LEAST_TRUSTED_TOTAL

    beliefs = np.full((plan.rows, batch.size), arithmetic.zero)
    computed = 0
    for (rows, shape, cut), slot in zip(plan.answers, schedule.beliefs, strict=True):
        belief = slots[slot] if schedule.per_case[slot] else slots[slot][..., None]
        computed += belief.size // belief.shape[-1]
        target = beliefs[rows].reshape(*shape, -1) if len(shape) != 1 else beliefs[rows]
        if cut is None:
            target[...] = belief
        else:
            target.transpose(*cut.axes, -1)[_index_with_cases(cut, batch)] = belief
    if check_cells:
        trusted &= (beliefs > _LEAST_TRUSTED_CELL).sum(axis=0) == computed
    arithmetic.normalise(beliefs, plan.starts, plan.lengths)
    return totals.sum(axis=0) + scale, beliefs, trusted


def _load(
    plan: Plan, tables: Sequence[Table], batch: Batch, arithmetic: Arithmetic
) -> tuple[list[Floats], Floats | float]:
    """The first slots, and the log of what the likelihoods were divided by to be at most 1."""
    slots = [arithmetic.one]
    for values, cut in zip(map(arithmetic.of_table, tables), plan.cuts, strict=False):
        if cut is not None:
            values = values.transpose(cut.axes)[..., *map(batch.states.__getitem__, cut.known)]
            if plan.schedule.per_case[len(slots)]:
                values = np.ascontiguousarray(values)
        slots.append(values)

    scale: Floats | float = 0.0
    for logs, cut in zip(batch.likelihoods, plan.cuts[len(tables) :], strict=True):
        per_case = plan.schedule.per_case[len(slots)]
        if cut is not None:
            if per_case:
                logs = np.broadcast_to(logs, (*logs.shape[:-1], batch.size))
            logs = logs.transpose(*cut.axes, -1)[_index_with_cases(cut, batch)]
        top = logs.max(axis=tuple(range(logs.ndim - 1)))
        top[top == -np.inf] = 0.0
        scale = scale + top
        values = arithmetic.of_logs(np.subtract(logs, top, order="C"))
        slots.append(values if per_case else values[..., 0])
    return slots, scale


def _index_with_cases(cut: Cut, batch: Batch) -> tuple[Any, ...]:
    """Picks each case's known states from an array whose last axes are theirs and the cases'."""
    states = [batch.states[name] for name in cut.known]
    for state in states:
        if not isinstance(state, int):
            return (..., *states, np.arange(batch.size))
    return (..., *states, slice(None))
