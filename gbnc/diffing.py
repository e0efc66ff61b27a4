"""Compares two programs: their models, and how the new one fares in `expect` clauses."""

from collections.abc import Iterator

from gbnc.compiler.directives.parts import Context
from gbnc.compiler.directives.steps import lower_directives
from gbnc.compiler.formats.gbn import distribution_text
from gbnc.compiler.program import Program
from gbnc.compiler.reporter import Reporter
from gbnc.grammar import syntax
from gbnc.results import execute
from gbnc.runtime.analyses.diff import DiffAnswer, Regression, difference
from gbnc.runtime.expectations import Check
from gbnc.runtime.overflow import refusing_overflow


@refusing_overflow()
def compare(old: Program, new: Program) -> DiffAnswer:
    return difference(old.network, new.network, distribution_text, list(_regressions(old, new)))


def _regressions(old: Program, new: Program) -> Iterator[Regression]:
    """The new version's clauses; or the old one's, if it has none, as after a conversion."""
    for directive in _with_expectations(new) or _with_expectations(old):
        (expecting, *_) = (c for c in directive.clauses if c.keyword.keyword == "expect")
        asked = " ".join(directive.span._replace(end=expecting.span.start).text.split())
        after = _checks(new, directive)
        if isinstance(after, str):
            text = " ".join(expecting.span.text.split()[1:])
            before = _checks(old, directive)
            passed = not isinstance(before, str) and all(check.passed for check in before)
            yield Regression(asked, text, "passed" if passed else None, after, passed)
        elif not all(check.passed for check in after):
            before = _checks(old, directive)
            for at, check in enumerate(after):
                was = Check("", False, None) if isinstance(before, str) else before[at]
                if not check.passed:
                    yield Regression(asked, check.expect, was.found, check.found, was.passed)


def _with_expectations(program: Program) -> list[syntax.Directive]:
    return [
        statement
        for statement in (program.gathered.statements if program.gathered else ())
        if isinstance(statement, syntax.Directive)
        and any(clause.keyword.keyword == "expect" for clause in statement.clauses)
    ]


def _checks(program: Program, directive: syntax.Directive) -> list[Check] | str:
    """The directive's checks on this program, or why it cannot run there."""
    reporter = Reporter(program.network.limits)
    declared = program.declared.reporting_to(reporter)
    steps = lower_directives(
        [directive], Context(declared, program.gathered, [program.path.parent])
    )
    checks = [] if reporter.errors else execute(program, steps[0], reporter).checks
    return next((d.message for d in reporter.diagnostics if d.severity == "error"), checks)
