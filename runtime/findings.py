"""What is known about a node."""

from typing import NamedTuple, TypeAlias


class Reading(NamedTuple):
    """A Gaussian node's value, exact or measured with a standard deviation."""

    node: str
    value: float
    sd: float = 0.0


class InState(NamedTuple):
    node: str
    state: int


class Likelihood(NamedTuple):
    """A weight for each state. A range of states is ones and zeros."""

    node: str
    weights: tuple[float, ...]
    typed: str = ""  # a range as it was written, for messages


Finding: TypeAlias = Reading | InState | Likelihood
