"""Bayesian networks that experts write by hand. Start with `gbnc.load`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gbnc.version import __version__

if TYPE_CHECKING:
    from gbnc.api import Spec, diff, load, loads
    from gbnc.grammar.diagnostics import Diagnostic
    from gbnc.results import Result, Results, SpecError
    from gbnc.runtime.limits import Limits

__all__ = [
    "Diagnostic",
    "Limits",
    "Result",
    "Results",
    "Spec",
    "SpecError",
    "__version__",
    "diff",
    "load",
    "loads",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `gbnc --help` and `gbnc fmt` do not wait for numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'gbnc' has no attribute {name!r}")
    globals()[name] = getattr(import_module("gbnc.api"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
