"""`query … cases=`: one question for many cases, a chunk of them at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbnc.runtime.analyses.query import DiscreteMarginal, GaussianMarginal, Question
from gbnc.runtime.arrays import Floats, Ints
from gbnc.runtime.cases import UNOBSERVED, Cases
from gbnc.runtime.errors import RunError
from gbnc.runtime.gaussian.groups import Readings
from gbnc.runtime.inference import Evidence, batch_size, impossible, infer
from gbnc.runtime.marginals import Categorical, marginals_of
from gbnc.runtime.network import Network
from gbnc.runtime.overflow import refusing_overflow
from gbnc.runtime.view import Block, Cell, Column, Lazy, Measured, Rows

_CHUNK_CELLS = 2_000_000
_MOST_ROWS_TO_SIFT = 20  # in a chunk; naming just the findings to blame takes an inference each


@dataclass(slots=True)
class GaussianColumns:
    mean: Floats
    var: Floats


@dataclass(slots=True)
class DiscreteColumns:
    probabilities: dict[str, Floats]


@dataclass
class Columns:
    """An entry per case. Those of impossible cases are masked, and `errors` says why."""

    marginals: dict[str, GaussianColumns | DiscreteColumns]
    quantities: list[str]
    values: list[NDArray[Any]]
    log_evidence: Floats
    errors: dict[int, str]

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Flat columns, named as in CSV output, for `pandas.DataFrame`."""
        flat: dict[str, NDArray[Any]] = {}
        for name, marginal in self.marginals.items():
            if isinstance(marginal, GaussianColumns):
                flat |= {f"mean({name})": marginal.mean, f"var({name})": marginal.var}
            else:
                flat |= {f"P({name}={s})": column for s, column in marginal.probabilities.items()}
        flat |= zip(self.quantities, self.values, strict=True)
        return flat | {"log_evidence": self.log_evidence}


class _Block(NamedTuple):
    numbers: Floats  # (fields, cases): each shown node's probabilities, or its mean and variance
    values: list[NDArray[Any]]
    log_evidence: Floats
    errors: dict[int, str]


class _Solver:
    def __init__(self, network: Network, question: Question, cases: Cases) -> None:
        self.network, self.question, self.cases = question.intervened(network), question, cases
        self.needed = question.needed(network)
        self.scopes = [(name,) for name in self.needed]
        self.fields: dict[str, slice] = {}
        self.width = 0
        self.has_answered = False
        for name in question.shown(network):
            start = self.width
            self.width += network.size(name) if name in network.discrete else 2
            self.fields[name] = slice(start, self.width)
        self.states = {
            n: network.model.states(n).names for n in self.fields if n in network.discrete
        }

    def solve(self, rows: Ints) -> _Block:
        cases, count = self.cases.take(rows), len(rows)
        values = [
            np.empty(
                count, object if q.kind == "mode" and q.node in self.network.discrete else float
            )
            for q in self.question.quantities
        ]
        block = _Block(np.zeros((self.width, count)), values, np.empty(count), {})
        for alike in _by_pattern(cases):
            step = batch_size(self.network, self.scopes, self._evidence(cases.take(alike[:1])))
            for start in range(0, len(alike), step):
                self.network.progress(int(rows[alike[start]]), self.cases.size)
                self._attempt(block, cases, alike[start : start + step])
        self.has_answered = True
        failed = np.flatnonzero(block.log_evidence == -np.inf).tolist()
        for nth, row in enumerate([row for row in failed if row not in block.errors]):
            findings = [*self.question.given, *cases.findings(row)]
            block.errors[row] = impossible(self.network, findings, nth < _MOST_ROWS_TO_SIFT).message
        return block

    def _evidence(self, cases: Cases) -> Evidence:
        states = {name: c for name, c in cases.states.items() if (c != UNOBSERVED).any()}
        readings = [Readings(n, c, 0.0) for n, c in cases.readings.items() if not np.isnan(c[0])]
        evidence = Evidence({**states}, [], readings, cases.size)
        return evidence.add(self.network, self.question.given)

    def _attempt(self, block: _Block, cases: Cases, rows: Ints) -> None:
        """A row that overflows fails alone. Once answers are out, no refusal takes them back."""
        try:
            self._fill(block, cases, rows)
        except RunError as error:
            if error.code != "overflow" and not self.has_answered:
                raise
            if error.code == "overflow" and len(rows) > 1:
                for half in np.array_split(rows, 2):
                    self._attempt(block, cases, half)
            else:
                block.log_evidence[rows] = -np.inf
                block.errors.update(dict.fromkeys(rows.tolist(), error.message))

    @refusing_overflow()
    def _fill(self, block: _Block, cases: Cases, rows: Ints) -> None:
        result = infer(self.network, self.scopes, self._evidence(cases.take(rows)))
        found = marginals_of(self.network, result, self.needed)
        where = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        block.log_evidence[where] = result.log_evidence
        for name, fields in self.fields.items():
            marginal = found[name]
            if isinstance(marginal, Categorical):
                block.numbers[fields, where] = marginal.probabilities
            else:
                block.numbers[fields, where] = marginal.mean(), marginal.var()
        for column, quantity in zip(block.values, self.question.quantities, strict=True):
            column[where] = quantity.of(found[quantity.node])


def _by_pattern(cases: Cases) -> list[Ints]:
    """Cases that observe the same Gaussian nodes share their covariances."""
    missing = np.array([np.isnan(column) for column in cases.readings.values()])
    if not missing.any():
        return [np.arange(cases.size)] if cases.size else []
    patterns = np.packbits(missing, axis=0)
    order = np.lexsort(patterns)
    changes = (np.diff(patterns[:, order], axis=1) != 0).any(axis=0)
    return np.split(order, np.flatnonzero(changes) + 1)


def columns(network: Network, question: Question, cases: Cases) -> Columns:
    solver = _Solver(network, question, cases)
    network.limits.require("memory", 8 * solver.width * cases.size, "the results of these cases")
    numbers, values, log_evidence, errors = solver.solve(np.arange(cases.size))
    if errors:
        mask = log_evidence == -np.inf
        numbers = np.ma.masked_array(numbers, np.tile(mask, (len(numbers), 1)))
        values = [np.ma.masked_array(column, mask) for column in values]
    marginals = {
        name: DiscreteColumns(dict(zip(solver.states[name], numbers[fields], strict=True)))
        if name in solver.states
        else GaussianColumns(*numbers[fields])
        for name, fields in solver.fields.items()
    }
    return Columns(marginals, [q.text for q in question.quantities], values, log_evidence, errors)


@dataclass
class Case:
    marginals: dict[str, GaussianMarginal | DiscreteMarginal] | None = None
    values: list[float | str] | None = None
    log_evidence: float | None = None
    error: str | None = None
    columns: dict[str, str] | None = None  # the cells that are not findings, such as an id


class CaseResults(Lazy[Case]):
    """Each chunk is inferred when it is first read, and only the latest is kept."""

    def __init__(self, solver: _Solver) -> None:
        super().__init__(solver.cases.size, self._case)
        self._solver = solver
        self._step = max(1, _CHUNK_CELLS // (solver.width + 20))
        self._latest: dict[int, _Block] = {}
        self._chunk(0)  # so that a refusal comes while the directive runs

    def _chunk(self, number: int) -> _Block:
        if number not in self._latest:
            rows = np.arange(number * self._step, min((number + 1) * self._step, len(self)))
            self._latest = {number: self._solver.solve(rows)}
        return self._latest[number]

    def _row(self, at: int) -> tuple[list[float], list[float | str], float, str | None]:
        number, row = divmod(at, self._step)
        block = self._chunk(number)
        values = [column.item(row) for column in block.values]
        return (
            block.numbers[:, row].tolist(),
            values,
            block.log_evidence.item(row),
            block.errors.get(row),
        )

    def _plain(self, at: int) -> dict[str, Any]:
        numbers, values, log_evidence, error = self._row(at)
        states, carried = self._solver.states, self._solver.cases.carried
        extra = {"columns": {name: cells[at] for name, cells in carried.items()}} if carried else {}
        if error:
            return {**extra, "error": error}
        marginals = {
            name: {"probabilities": dict(zip(states[name], numbers[fields], strict=True))}
            if name in states
            else {"mean": numbers[fields.start], "var": numbers[fields.start + 1]}
            for name, fields in self._solver.fields.items()
        }
        return {**extra, "marginals": marginals, "values": values, "log_evidence": log_evidence}

    def plain_items(self) -> Iterator[dict[str, Any]]:
        return map(self._plain, range(len(self)))

    def _case(self, at: int) -> Case:
        keys = self._plain(at)
        for name, marginal in keys.get("marginals", {}).items():
            kind = DiscreteMarginal if name in self._solver.states else GaussianMarginal
            keys["marginals"][name] = kind(**marginal)
        return Case(**keys)

    def table(self) -> Rows:
        solver, carried = self._solver, self._solver.cases.carried
        gaussian = {
            name: at.start for name, at in solver.fields.items() if name not in solver.states
        }
        quantities = solver.question.quantities
        first = [Column(name) for name in carried] or [Column("case", "number")]

        def heads(spread: str) -> list[Column]:
            columns = list(first)
            for name in solver.fields:
                if name in gaussian:
                    columns += [Column(f"{kind}({name})", "number") for kind in ("mean", spread)]
                else:
                    columns += [
                        Column(f"P({name}={s})", "probability") for s in solver.states[name]
                    ]
            columns += [Column(quantity.text, "number") for quantity in quantities]
            return [*columns, Column("log_evidence", "number"), Column("error")]

        def exact(at: int) -> list[Cell]:
            numbers, values, log_evidence, error = self._row(at)
            start: list[Cell] = [column[at] for column in carried.values()] or [at + 1]
            if error:
                return [*start, *[None] * (solver.width + len(values) + 1), error]
            return [*start, *numbers, *values, log_evidence, None]

        def readable(at: int) -> list[Cell]:
            """With the digits that each mean needs beside its sd."""
            cells = exact(at)
            for place in (len(first) + start for start in gaussian.values()):
                if isinstance(mean := cells[place], float) and isinstance(
                    var := cells[place + 1], float
                ):
                    cells[place : place + 2] = Measured(mean, math.sqrt(var)), math.sqrt(var)
            for place, quantity in enumerate(quantities, len(first) + solver.width):
                if isinstance(value := cells[place], float) and quantity.is_a_place:
                    cells[place] = Measured(value, 0.0)
            return cells

        return Rows(
            heads("sd"), Lazy(len(self), readable), data=Rows(heads("var"), Lazy(len(self), exact))
        )


class ManyQuestions(NamedTuple):
    question: Question
    cases: Cases

    def run(self, network: Network) -> ManyAnswers:
        return ManyAnswers(CaseResults(_Solver(network, self.question, self.cases)))


@dataclass
class ManyAnswers:
    cases: CaseResults = field(repr=False)

    def view(self, network: Network) -> Iterator[Block]:
        yield self.cases.table()
