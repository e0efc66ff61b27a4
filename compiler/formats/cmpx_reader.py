"""Reads AgenaRisk's .cmpx: its networks, nodes and data sets."""

import re

from gbnc.compiler.formats.cmpx_tables import TableReader
from gbnc.compiler.formats.importer import Importer
from gbnc.compiler.formats.json_tree import Json, parse_json
from gbnc.compiler.formats.messages import malformed, named, note, unknown_state
from gbnc.compiler.reporter import AlreadyReported, declared_twice
from gbnc.grammar.diagnostics import excerpt
from gbnc.grammar.source import Span
from gbnc.runtime.distributions import Method
from gbnc.runtime.findings import Finding, InState, Likelihood
from gbnc.runtime.spelling import listing, spell

_NUMBER = r"[-+]?(?:Infinity|[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?)"
_INTERVAL = re.compile(rf"({_NUMBER})(?: - ({_NUMBER}))?")
_NUMERIC_TYPES = ("ContinuousInterval", "IntegerInterval", "DiscreteReal")
_TYPES = ("Boolean", "Labelled", "Ranked", *_NUMERIC_TYPES)


def read(importer: Importer, data: bytes) -> None:
    model = parse_json(importer.file, data, importer.reporter)["model"]
    network = _choose_network(importer, model["networks"])
    importer.title = network.optional_text("name")
    configurations: dict[str, Json] = {}
    for node in network["nodes"].elements():
        with importer.reporter:
            name, configuration = node["id"].text(), node["configuration"]
            importer.declare_node(name, node["id"].span, node.optional_text("name"))
            if configuration.flag("simulated"):
                importer.refuse_kind(name, "simulated")
                continue
            if (kind := configuration["type"]).text() not in _TYPES:
                message = f"there is no type of node {excerpt(kind.text())}"
                raise malformed(message, kind.span, f"use {listing(_TYPES, 'or')}")
            states = list(map(_state_name, configuration["states"].elements()))
            importer.set_states(name, states, ordered=kind.text() == "Ranked")
            configurations[name] = configuration
    parents = _read_links(importer, network, configurations)
    tables = TableReader(importer, _points(model))
    for name, configuration in configurations.items():
        with importer.reporter:
            tables.read(name, parents[name], configuration)
    network_id = network["id"].text()
    _warn_of_inputs(importer, model, network_id)
    numeric = {n for n, each in configurations.items() if each["type"].text() in _NUMERIC_TYPES}
    places: dict[str, Span] = {}
    for data_set in model.optional_list("dataSets"):
        with importer.reporter:
            name, span = data_set["id"].text() or "unnamed", data_set["id"].span
            if findings := _findings(importer, data_set, network_id, numeric):
                if name in places:
                    raise declared_twice(f"data set `{spell(name)}`", span, places[name])
                places[name], importer.scenarios[name] = span, findings


def _choose_network(importer: Importer, networks: Json) -> Json:
    """By its id, or by its name if only one network has it."""
    by_id: dict[str, Json] = {}
    for network in networks.elements():
        if (key := network["id"].text()) in by_id:
            raise declared_twice(f"network `{key}`", network["id"].span, by_id[key]["id"].span)
        by_id[key] = network
    if importer.network is not None and importer.network not in by_id:
        ids = [key for key, each in by_id.items() if each.optional_text("name") == importer.network]
        importer.network = ids[0] if len(ids) == 1 else importer.network
    return importer.choose(by_id, networks.span)


def _points(model: Json) -> int:
    settings = model.get("settings")
    size = settings and settings.get("sampleSizeRanked")
    if size is None:
        return Method().points
    if not 1 <= size.number() <= 1000 or not size.number().is_integer():
        raise malformed(
            "`sampleSizeRanked` must be a whole number from 1 to 1000", size.span, "set it to 5"
        )
    return int(size.number())


def _read_links(importer: Importer, network: Json, sound: dict[str, Json]) -> dict[str, list[str]]:
    """Each node's parents, in the order that its table's columns follow."""
    parents: dict[str, list[str]] = {name: [] for name in importer.places}
    for link in network.optional_list("links"):
        with importer.reporter:
            parent, child = link["parent"].text(), link["child"].text()
            for end in (link["parent"], link["child"]):
                if end.text() not in importer.places:
                    sound.pop(child, None)  # its table could only add a misleading error
                    raise importer.unknown_node(end.text(), end.span)
            parents[child].append(parent)
            importer.arc_places[parent, child] = link.span
    return parents


def _warn_of_inputs(importer: Importer, model: Json, network_id: str) -> None:
    links = [k for k in model.optional_list("links") if k["targetNetwork"].text() == network_id]
    if links:
        importer.reporter.warn(
            "cross-network-link",
            "AgenaRisk passes results from other networks into "
            + named(link["targetNode"].text() for link in links),
            links[0].span,
            "here they keep their own tables; replace these with the results that they should get",
        )


def _findings(
    importer: Importer, data_set: Json, network_id: str, numeric: set[str]
) -> tuple[Finding, ...]:
    findings: dict[str, Finding] = {}
    places: dict[str, Span] = {}
    for observation in data_set.optional_list("observations"):
        if observation["network"].text() != network_id:
            continue
        name, span = observation["node"].text(), observation["node"].span
        if name not in importer.places:
            raise importer.unknown_node(name, span)
        if name not in importer.states:
            raise AlreadyReported
        if observation.get("constantName") or observation.get("variableName"):
            message = f"the data set `{data_set['id'].text()}` is left out: it changes a constant"
            advice = "a scenario holds only findings; change the constant in the model"
            note(importer.reporter, "left-out", message, span, advice)
            return ()
        if name in places:
            raise declared_twice(f"the observation of `{spell(name)}`", span, places[name])
        places[name] = span
        findings[name] = _finding(name, importer.states[name].names, observation, name in numeric)
    return tuple(findings.values())


def _finding(node: str, states: tuple[str, ...], observation: Json, numeric: bool) -> Finding:
    entries = observation["entries"]
    weights = [0.0] * len(states)
    for entry in entries.elements():
        weight = entry.get("weight")
        weights[_state(node, states, entry["value"], numeric)] = weight.number() if weight else 1.0
    if min(weights) < 0 or max(weights) == 0:
        message = f"this observation of `{spell(node)}` allows no state, or has a negative weight"
        raise malformed(message, entries.span, "give weights of 0 or more, and one above 0")
    if weights.count(0.0) == len(weights) - 1:
        return InState(node, weights.index(max(weights)))
    return Likelihood(node, tuple(weights))


def _state_name(value: Json) -> str:
    """AgenaRisk takes a number for its text."""
    return repr(value.number()) if isinstance(value.value, float) else value.text().strip()


def _state(node: str, states: tuple[str, ...], value: Json, numeric: bool) -> int:
    """The state with this name, or the interval that holds this number."""
    text = _state_name(value)
    for spelling in (text, text.removesuffix(".0")):
        if spelling in states:
            return states.index(spelling)
    if numeric and re.fullmatch(_NUMBER, text):
        intervals = [(at, _INTERVAL.fullmatch(state)) for at, state in enumerate(states)]
        # From the top, since a bound that two intervals share belongs to the upper one.
        for at, bounds in reversed(intervals):
            if bounds and float(bounds[1]) <= float(text) <= float(bounds[2] or bounds[1]):
                return at
    raise unknown_state(node, text, states, value.span)
