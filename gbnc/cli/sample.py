"""`gbnc sample`"""

from argparse import Namespace
from itertools import chain

from gbnc.cli import BAD_INPUT, FINE
from gbnc.cli.session import Session
from gbnc.render.spreadsheet import inert, write_rows
from gbnc.runtime.sampling import simulate


def run(options: Namespace, session: Session) -> int:
    network = session.load(options.file).network
    if session.reporter.errors:
        return BAD_INPUT
    session.show_messages()
    chunks = simulate(network, options.n, options.seed, inert)
    first = next(chunks)  # so that a refusal comes before any output
    with session.output(session.target) as stream:
        write_rows([map(inert, network.model.nodes)], stream)
        for chunk in chain([first], chunks):
            write_rows(zip(*(column.tolist() for column in chunk.values()), strict=True), stream)
    return FINE
