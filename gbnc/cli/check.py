"""`gbnc check`"""

from argparse import Namespace

from gbnc.cli import FINE
from gbnc.cli.session import Session
from gbnc.compiler.program import lint_program
from gbnc.compiler.reporter import Reporter
from gbnc.render.cells import visible
from gbnc.runtime.spelling import counted


def run(options: Namespace, session: Session) -> int:
    overall, verdicts = session.reporter, []
    for name in options.files:
        session.reporter = reporter = Reporter(overall.limits)
        with reporter:
            program = session.load(name, directives=True)
            lint_program(program, reporter)
        session.reporter = overall
        for diagnostic in reporter.diagnostics:
            overall.add(diagnostic)
        if not reporter.errors:
            model, warnings = (
                program.network.model,
                sum(d.severity == "warning" for d in reporter.diagnostics),
            )
            counts = {
                "node": len(model.nodes),
                "arc": len(model.arcs),
                "directive": len(program.steps),
            }
            size = ", ".join(counted(count, noun) for noun, count in counts.items())
            verdicts.append(
                f"{visible(name)}: {counted(warnings, 'warning') if warnings else 'ok'} ({size})"
            )
    if session.format == "json":
        session.write_json({})
    else:
        session.show_messages()
        for verdict in verdicts:
            print(verdict)
    return FINE
