"""Many cases at once, held as columns of findings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gbnc.runtime.arrays import Floats, Ints
from gbnc.runtime.findings import Finding, InState, Reading

UNOBSERVED = -1


class Cases(NamedTuple):
    size: int
    states: Mapping[str, Ints]  # a state index per case, or UNOBSERVED
    readings: Mapping[str, Floats]  # an exact value per case, or NaN
    carried: Mapping[str, Sequence[str]]  # columns that are not nodes, such as an id

    def take(self, rows: Ints) -> Cases:
        """The findings of those cases."""
        states = {name: column[rows] for name, column in self.states.items()}
        readings = {name: column[rows] for name, column in self.readings.items()}
        return Cases(len(rows), states, readings, {})

    def findings(self, row: int) -> list[Finding]:
        return [
            *(InState(n, int(c[row])) for n, c in self.states.items() if c[row] != UNOBSERVED),
            *(Reading(n, float(c[row])) for n, c in self.readings.items() if not np.isnan(c[row])),
        ]
