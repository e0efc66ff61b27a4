"""Many cases at once, held as columns of findings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from gbnc.runtime.arrays import Floats, Ints

UNOBSERVED = -1


class Cases(NamedTuple):
    size: int
    states: Mapping[str, Ints]  # a state index per case, or UNOBSERVED
    readings: Mapping[str, Floats]  # an exact value per case, or NaN
    carried: Mapping[str, Sequence[str]]  # columns that are not nodes, such as an id


class CaseSource(Protocol):
    """Checked cases, which can be read any number of times."""

    def __len__(self) -> int: ...

    def chunks(self, size: int) -> Iterator[Cases]: ...
