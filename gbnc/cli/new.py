"""`gbnc new`"""

import os
from argparse import Namespace
from pathlib import Path

from gbnc.cli import FINE
from gbnc.cli.invocation import Invocation
from gbnc.grammar.diagnostics import Mistake
from gbnc.grammar.source import whole_file


def run(options: Namespace, invocation: Invocation) -> int:
    name, place = options.file, whole_file(options.file)
    if not name.lower().endswith(".gbn"):
        raise Mistake(
            "file-kind", "a spec's name ends in .gbn", place, f"try `gbnc new {name}.gbn`"
        )
    if os.path.lexists(name):
        raise Mistake("unwritable-file", f"`{name}` exists already", place, "choose another name")
    with invocation.output(Path(name)) as stream:
        stream.write(Path(__file__).with_name("starter.gbn").read_text(encoding="utf-8"))
    print(f"Wrote {name}. Next: gbnc run {name}")
    return FINE
