"""Filling the templates."""

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from gbnc.grammar.source import Source
from gbnc.render.cells import shown, visible
from gbnc.render.html.blocks import grouped, lines_of
from gbnc.render.html.network import picture_of
from gbnc.render.html.tables import IN_NOTEBOOK, ON_PAGE
from gbnc.render.report import Report
from gbnc.runtime.spelling import counted
from gbnc.version import __version__

_BETWEEN_VERSIONS = " → "  # in the subtitle of a diff


def page(report: Report) -> Iterator[str]:
    sections = list(report.sections)  # their verdicts come before them
    versions = report.subtitle.split(_BETWEEN_VERSIONS)
    template = _templates().get_template("page.jinja")
    return template.generate(
        title=report.title,
        subtitle=_BETWEEN_VERSIONS.join(_without_folders(versions)),
        compares=len(versions) > 1,
        picture=picture_of(report.network) if report.network else None,
        sections=sections,
        checks=[check for section in sections for check in section.checks],
        sources=_named(report.sources),
        room=ON_PAGE,
        version=__version__,
    )


def fragment(report: Report) -> str | None:
    sections = list(report.sections)
    if not sections and report.network is None:
        return None
    template = _templates().get_template("fragment.jinja")
    return template.render(
        title=report.title,
        subtitle=report.subtitle,
        picture=picture_of(report.network) if report.network else None,
        sections=sections,
        room=IN_NOTEBOOK,
    )


def _without_folders(names: Sequence[str]) -> list[str]:
    """Just enough of each absolute path to tell it from the others. `REV:` may come first."""

    def split(name: str) -> tuple[str, str]:
        revision, colon, path = ("", "", name) if os.path.isabs(name) else name.partition(":")
        return (revision + colon, path) if os.path.isabs(path) else (name, "")

    starts, paths = zip(*map(split, names), strict=True)
    parts = [PurePath(path).parts for path in paths]
    depth = 1
    while len({each[-depth:] for each in parts}) < len(set(parts)):
        depth += 1
    return [start + "/".join(each[-depth:]) for start, each in zip(starts, parts, strict=True)]


def _named(sources: Sequence[Source]) -> list[tuple[str, str]]:
    names = _without_folders([source.name for source in sources]) if sources else []
    return [(name, source.text) for name, source in zip(names, sources, strict=True)]


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("gbnc.render.html", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        counted=counted, grouped=grouped, lines=lines_of, shown=shown, visible=visible
    )
    return templates
