"""Writes BIF, in the plain form that every tool reads."""

import re
from itertools import product

from gbnc.compiler.formats.exporter import Exporter, Spelling, row_texts

_KEYWORDS = frozenset(
    {"network", "variable", "probability", "property", "type", "discrete", "table", "default"}
)
_WORD = r"[A-Za-z_][A-Za-z0-9_.-]*"
_NODES = Spelling(_WORD, _KEYWORDS, ignores_case=True)
_STATES = Spelling(f"{_WORD}|[0-9]+", _KEYWORDS)
_UNSAFE = r'"\\;{}'


def write(exporter: Exporter) -> str:
    nodes = exporter.discrete_nodes()
    exporter.respell(_NODES, _STATES)
    exporter.leaves_out("units", "order", "scenarios")
    names, states = exporter.names, exporter.states
    lines = [f"network {_title(exporter)} {{", "}"]
    for node in nodes:
        lines.append(f"variable {names[node.name]} {{")
        lines.append(
            f"  type discrete [ {len(node.states)} ] {{ {', '.join(states[node.name])} }};"
        )
        if label := exporter.label(node.name, _UNSAFE):
            lines.append(f'  property label = "{label}";')
        lines.append("}")
    for node in nodes:
        table = exporter.table(node)
        rows = row_texts(table.values, ", ")
        if table.parents:
            parents = ", ".join(names[parent] for parent in table.parents)
            lines.append(f"probability ( {names[node.name]} | {parents} ) {{")
            labels = map(", ".join, product(*(states[parent] for parent in table.parents)))
            lines += (f"  ({label}) {row};" for label, row in zip(labels, rows, strict=True))
        else:
            lines += (f"probability ( {names[node.name]} ) {{", f"  table {rows[0]};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def _title(exporter: Exporter) -> str:
    if not exporter.model.title:
        return "unknown"
    title = exporter.text(exporter.model.title, _UNSAFE)
    # pgmpy takes these words for the start of a block, even in quotes.
    safe = re.sub("variable|probability", lambda word: word[0].title(), title)
    if safe != title:
        exporter.change("text-changed", "the title became {}", "pgmpy needs this", f"`{safe}`")
    return f'"{safe}"'
