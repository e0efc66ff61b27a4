"""The one object that `--format json` prints."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TextIO

from gbnc.runtime.answers import plain

VERSION = 1

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode


def write(keys: Mapping[str, Any], stream: TextIO) -> None:
    """An iterator among the values is written as a list, an item a line, as it is produced."""
    stream.writelines(_object({"version": VERSION, **keys}, ",\n "))
    stream.write("\n")


def _object(keys: Mapping[str, Any], separator: str = ", ") -> Iterator[str]:
    yield "{"
    for nth, (key, value) in enumerate(keys.items()):
        yield f"{separator * bool(nth)}{_encode(key)}: "
        if hasattr(value, "plain_items"):
            import orjson  # several times quicker on millions of floats

            yield from _array(iter([orjson.dumps(item).decode()]) for item in value.plain_items())
        elif isinstance(value, Iterator):
            yield from _array(map(_object, value))
        else:
            yield _encode(plain(value))
    yield "}"


def _array(items: Iterator[Iterator[str]]) -> Iterator[str]:
    yield "["
    for nth, item in enumerate(items):
        yield ",\n  " if nth else "\n  "
        yield from item
    yield "]"
