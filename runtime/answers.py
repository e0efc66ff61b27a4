"""What every analysis is, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from gbnc.runtime.view import Block

if TYPE_CHECKING:
    from gbnc.runtime.network import Network


class Answer(Protocol):
    """A dataclass whose fields are the result keys. Fields that start with `_` serve the view."""

    def view(self, network: Network) -> Iterable[Block]: ...


class Analysis(Protocol):
    def run(self, network: Network) -> Answer: ...


def plain(value: Any) -> Any:
    """The value as JSON holds it. A field whose default is None is left out while it is None."""
    if isinstance(value, float):
        assert not math.isnan(value)
        return float(value) if math.isfinite(value) else str(float(value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else plain(value.tolist())
    if is_dataclass(value):
        shown = [(f, getattr(value, f.name)) for f in fields(value) if f.name[0] != "_"]
        return {f.name: plain(v) for f, v in shown if v is not None or f.default is not None}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value]
