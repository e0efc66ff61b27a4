"""Where Graphviz puts boxes and arrows. It is given sizes only, so no font or text affects it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import pygraphviz

_POINTS_PER_INCH = 72
_PAGE_WIDTH = 960
_LABEL = '<<table border="0" fixedsize="true" width="{}" height="14"><tr><td></td></tr></table>>'


class Point(NamedTuple):
    x: float
    y: float


class Link(NamedTuple):
    tail: int
    head: int
    thickness: float
    label_width: int  # 0 for no label


class Route(NamedTuple):
    line: str  # an SVG path
    head: str  # likewise
    label: Point | None


class Layout(NamedTuple):
    width: float
    height: float
    centres: list[Point]
    routes: list[Route]


def laid_out(sizes: Sequence[tuple[float, float]], links: Sequence[Link]) -> Layout:
    """From top to bottom, or from left to right if that fits a page's width better."""
    down = _layout(sizes, links, "TB")
    if down.width <= _PAGE_WIDTH:
        return down
    return min(down, _layout(sizes, links, "LR"), key=lambda layout: layout.width)


def _layout(sizes: Sequence[tuple[float, float]], links: Sequence[Link], direction: str) -> Layout:
    # The limits bound the polishing, which takes minutes on a dense graph.
    graph = pygraphviz.AGraph(
        directed=True, rankdir=direction, nodesep=0.2, ranksep=0.5, nslimit=5, mclimit=0.5
    )
    graph.node_attr.update(shape="box", fixedsize="true", label="")  # no text, so no fonts load
    for at, (width, height) in enumerate(sizes):
        graph.add_node(at, width=width / _POINTS_PER_INCH, height=height / _POINTS_PER_INCH)
    for link in links:
        label = {"label": _LABEL.format(link.label_width)} if link.label_width else {}
        graph.add_edge(link.tail, link.head, arrowsize=0.6 + 0.13 * link.thickness, **label)
    graph.layout("dot")
    *_, width, height = map(float, graph.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return Point(round(float(x), 1), round(height - float(y), 1))

    def route(link: Link) -> Route:
        attributes = graph.get_edge(link.tail, link.head).attr
        tip, start, *controls = map(point, attributes["pos"].split())
        return Route(
            f"M{_listed([start])}C{_listed(controls)}",
            _arrowhead(controls[-1], tip, 2.6 + 0.6 * link.thickness),
            point(attributes["lp"]) if link.label_width else None,
        )

    centres = [point(graph.get_node(at).attr["pos"]) for at in range(len(sizes))]
    return Layout(width, height, centres, [*map(route, links)])


def _arrowhead(base: Point, tip: Point, half_width: float) -> str:
    angle = math.atan2(tip.y - base.y, tip.x - base.x)
    x, y = -half_width * math.sin(angle), half_width * math.cos(angle)
    return f"M{_listed([tip, Point(base.x + x, base.y + y), Point(base.x - x, base.y - y)])}Z"


def _listed(points: Sequence[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
