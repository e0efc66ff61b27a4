"""The order of every ranking."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def descending(rows: Iterable[T], value: Callable[[T], float]) -> list[T]:
    """Largest first. Values that differ only by rounding are a tie, and keep their order."""
    ordered = sorted(((value(row), at, row) for at, row in enumerate(rows)), key=lambda r: -r[0])
    leader, ranked = None, []
    for score, at, row in ordered:
        if leader is None or (score != leader and score < leader - 1e-11 * min(abs(leader), 1e300)):
            leader = score
        ranked.append((-leader, at, row))
    return [row for _, _, row in sorted(ranked, key=lambda r: r[:2])]
