"""Prints results as Markdown."""

import math
from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np

from benchmarks.measuring import Measure

AGREEMENT = 1e-6


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row("---", *["---:"] * (len(columns) - 1))


def duration(seconds: float) -> str:
    if seconds == math.inf:
        return "failed"
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:.2g}×" if ratio < 9.95 else f"{ratio:,.0f}×"


class Comparison:
    """A table of gbnc beside one peer."""

    def __init__(self, title: str, peer: str, *extra: str) -> None:
        self.ratios: list[float] = []
        header(title, "input", "gbnc", peer, "speed-up", "MB, gbnc", "MB, peer", *extra)

    def add(self, name: str, measures: Sequence[Measure], *extra: str) -> None:
        """Without extra cells of its own, a row's two answers must agree."""
        ours, peer = measures
        if ours.seconds == math.inf:
            raise SystemExit(f"gbnc failed on {name}")
        ratio = memory = "–"
        if peer.seconds < math.inf:
            if not extra:
                answer = ours.answer[: len(peer.answer)]  # a peer may have done only a sample
                np.testing.assert_allclose(answer, peer.answer, AGREEMENT, AGREEMENT, err_msg=name)
            self.ratios.append(peer.seconds / ours.seconds)
            ratio, memory = times(self.ratios[-1]), f"{peer.megabytes:.0f}"
        row(
            name,
            duration(ours.seconds),
            duration(peer.seconds),
            ratio,
            f"{ours.megabytes:.0f}",
            memory,
            *extra,
        )

    def summarise(self) -> None:
        mean = geometric_mean(self.ratios)
        print(f"\nGeometric mean {times(mean)}, least {times(min(self.ratios))}.")
