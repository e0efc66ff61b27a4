"""`gbnc diff`: what changed in meaning between two versions of a model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gbnc.runtime.analyses.changes import Change, Describe, changes
from gbnc.runtime.analyses.judging import KL, kl_fact, ratio
from gbnc.runtime.analyses.query import DiscreteMarginal, GaussianMarginal, Question
from gbnc.runtime.analyses.ranking import descending
from gbnc.runtime.analyses.remove import RankedNode
from gbnc.runtime.errors import RunError
from gbnc.runtime.network import Network
from gbnc.runtime.sensitivity.versions import Versions
from gbnc.runtime.spelling import listing, spell, spell_state
from gbnc.runtime.view import Bars, Block, Cell, Column, Lazy, Measured, Note, Rows

_NOTICEABLE = 1e-9
_MOST_MOVES_SHOWN = 10
_NEGLIGIBLE_NATS = 1e-20  # the square of a rounding error


@dataclass(slots=True)
class Move:
    node: str
    quantity: str
    old: float
    new: float
    size: float  # the change in probability, or in units of the old sd


@dataclass(slots=True)
class Regression:
    """An `expect` clause that the new version does not meet."""

    directive: str
    expect: str
    old: float | str | None
    new: float | str | None
    passed_before: bool


@dataclass
class DiffAnswer:
    kl: float
    complete: bool  # whether the two versions have the same nodes and states
    changes: list[Change]
    ranking: list[RankedNode]
    marginals: list[Move]
    not_compared: list[str]
    failing: list[Regression]
    _caveats: list[str] = field(repr=False)

    def view(self, network: Network) -> Iterator[Block]:
        if not self.changes:
            yield Note("No change in meaning.")
        else:
            yield kl_fact(self.kl)
        yield from (Note(caveat, warning=True) for caveat in self._caveats)
        if self.changes:
            columns = [Column(title) for title in ("what", "old", "new")]
            yield Rows(columns, Lazy(len(self.changes), self._change), "Changes")
        if parts := [
            (row.node, row.kl, ratio(row.kl, self.kl)) for row in self.ranking if row.kl and self.kl
        ]:
            yield Rows(
                [Column("node"), KL, Column("share", "share")], parts, "Each node's part", Bars(1)
            )
        if self.marginals:
            moves: list[Sequence[Cell]] = [
                (
                    m.quantity,
                    *(Measured(x, 10 * abs(m.new - m.old)) for x in (m.old, m.new)),
                    m.new - m.old,
                )
                for m in self.marginals[:_MOST_MOVES_SHOWN]
            ]
            columns = [Column("quantity"), *(Column(t, "number") for t in ("old", "new", "change"))]
            yield Rows(columns, moves, "Marginals that moved most")
        if self.failing:
            columns = [Column(title) for title in ("directive", "expect", "old", "new", "fails")]
            rows = [
                (
                    f.directive,
                    f.expect,
                    f.old,
                    f.new,
                    "now" if f.passed_before else "as before" if f.old is not None else "new",
                )
                for f in self.failing
            ]
            yield Rows(columns, rows, "Failed expect clauses")

    def _change(self, at: int) -> Sequence[Cell]:
        change = self.changes[at]

        def cell(value: float | str | None) -> Cell:
            if isinstance(value, float):
                return Measured(value, 0.0) if len(repr(value)) < 12 else Measured(value, gap)
            return (
                "—"
                if value is None
                else " ".join(
                    value.replace("{\n", "{ ").replace("\n}", " }").replace("\n", "; ").split()
                )
            )

        numbers = [value for value in (change.old, change.new) if isinstance(value, float)]
        gap = abs(numbers[0] - numbers[1]) if len(numbers) == 2 else math.inf
        return change.what, cell(change.old), cell(change.new)


def difference(
    old: Network, new: Network, describe: Describe, failing: list[Regression]
) -> DiffAnswer:
    versions = Versions(old, new)
    for network in (old, new):
        network.centre(network.model.nodes)
    found = list(changes(versions, describe))
    touched = {change.node for change in found if change.kind not in ("label", "unit")}
    # With its own line unchanged, a node still follows its parents' means, scales and presence.
    reordered = {change.node for change in found if change.kind in ("states", "node")}
    suspects = [
        name
        for name in versions.shared
        if name in touched
        or not reordered.isdisjoint(old.parents(name))
        or (touched and name not in old.discrete and old.intercept(name) != new.intercept(name))
    ]
    total, parts = versions.divergence(suspects)
    terms = {
        name: kl for name, kl in parts.items() if abs(kl) > _NEGLIGIBLE_NATS or name in touched
    }
    ranking = descending([RankedNode(*term) for term in terms.items()], lambda row: row.kl)

    unshared = [
        name for name in {**old.model.nodes, **new.model.nodes} if name not in versions.shared
    ]
    caveats, moves = [], []
    if unshared:
        caveats.append(
            "Not compared, as only one version has them or their states differ: "
            f"{listing(unshared)}. The KL is over the other nodes alone."
        )
    if averaged := [
        n for n in terms if any(versions.unshared_parents(side, n) for side in (old, new))
    ]:
        caveats.append(
            f"Approximate: {listing(averaged)} had those parents averaged out, node by node."
        )
    if touched:
        try:
            moves = descending(_moves(versions), lambda move: move.size)
        except RunError as error:
            caveats.append(f"The marginals were not compared: {error.message}.")
    return DiffAnswer(
        total if terms else 0.0, not unshared, found, ranking, moves, unshared, failing, caveats
    )


def _moves(versions: Versions) -> Iterator[Move]:
    if not versions.shared:
        return
    olds, news = (
        Question(list(versions.shared)).run(side).marginals for side in (versions.old, versions.new)
    )
    for name, old in olds.items():
        new = news[name]
        if isinstance(old, DiscreteMarginal) and isinstance(new, DiscreteMarginal):
            gaps = {
                state: abs(new.probabilities[state] - p) for state, p in old.probabilities.items()
            }
            state = descending(reversed(gaps), gaps.__getitem__)[0]
            quantity = f"P({spell(name)}={spell_state(state)})"
            if gaps[state] > _NOTICEABLE:
                yield Move(
                    name, quantity, old.probabilities[state], new.probabilities[state], gaps[state]
                )
        elif isinstance(old, GaussianMarginal) and isinstance(new, GaussianMarginal):
            for kind, before, after in (("mean", old.mean, new.mean), ("sd", old.sd, new.sd)):
                gap = abs(after - before)
                if gap > max(_NOTICEABLE * old.sd, 1e-14 * abs(before)):
                    yield Move(
                        name,
                        f"{kind}({spell(name)})",
                        before,
                        after,
                        gap / old.sd if old.sd else math.inf,
                    )
