"""`gbnc diff`"""

import os
from argparse import Namespace
from pathlib import Path

from gbnc.cli import BAD_INPUT, FAILED_CHECK, FINE
from gbnc.cli.invocation import Invocation
from gbnc.cli.revisions import Revision
from gbnc.compiler.program import Program, compile_file
from gbnc.diffing import compare
from gbnc.render.report import Report, Section, sources_of
from gbnc.runtime.answers import keys_of
from gbnc.runtime.expectations import Check


def run(options: Namespace, invocation: Invocation) -> int:
    reporter = invocation.reporter
    names = [options.old, options.new]
    if options.new is None:
        revision, path = _split(options.old)
        names = [options.old if revision is not None else f"HEAD:{path}", path]
    programs = []
    for name in names:
        with reporter:
            programs.append(_load(name, invocation))
    if reporter.errors:
        return BAD_INPUT
    old, new = programs
    with invocation.progress.of("comparing"):
        answer = compare(old, new)
    checks = []
    if options.max_kl is not None:
        checks.append(Check(f"kl <= {options.max_kl:g}", answer.kl <= options.max_kl, answer.kl))
    if invocation.format == "json":
        invocation.write_json(
            {"old": names[0], "new": names[1], **keys_of(answer), "checks": checks}
        )
    else:
        section = Section("Difference", answer.view(old.network), checks=checks)
        title = new.network.model.title or new.path.name
        invocation.write_report(
            Report(title, " → ".join(names), [section], new.network, sources_of(new), names)
        )
    return FINE if all(check.passed for check in checks) else FAILED_CHECK


def _split(name: str) -> tuple[str | None, str]:
    """The revision, if one is named, and the path."""
    if ":" not in name or os.path.exists(name) or os.path.splitdrive(name)[0]:
        return None, name
    revision, _, path = name.partition(":")
    return revision, path


def _load(name: str, invocation: Invocation) -> Program:
    revision_name, typed = _split(name)
    if revision_name is None:
        return invocation.load(name)
    path = Path(typed)
    revision = Revision(revision_name, path)
    if not revision.has(path) and revision.has(revision.root / path):  # git's own way to read it
        path = Path(os.path.relpath(revision.root / path))
    data, reporter = revision.read(path, invocation.reporter), invocation.reporter
    return compile_file(
        path,
        data,
        reporter,
        revision.read,
        directives=False,
        network=invocation.options.network,
        name=name,
    )
