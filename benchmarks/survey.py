"""Every directive, converter and output format, on a small and a large input, with no peer."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gbnc
from benchmarks import generated
from benchmarks.discrete import unzipped
from benchmarks.measuring import command
from benchmarks.processes import GBNC
from benchmarks.tables import duration, header, row

_ANY = (
    "rank_arcs",
    "rank_nodes",
    "max_kl arcs=1..10",
    "min_kl arcs=1..10",
    "simplify kl=0.5",
    "remove all",
)
_DIRECTIVES = {
    "gaussian": (
        *("query given X9=1", "joint", "budget X9", "tornado mean(X9)", *_ANY, "tolerance kl=0.1"),
        *("add X0->X9 coef=1", "complete coef=0.1", "perturb mean(X1) += 1, var(X2) *= 2"),
        *("sweep var(X1) = 1..2, var(X2) = 1..2", "rank_arcs on X9 given X5=1"),
    ),
    "ranked": (
        *("query given R9=a", "npt R9", "tornado P(R9=a)", *_ANY, "tolerance kl=0.1"),
        *("sweep var(R9) = 0.01..0.1", "rank_arcs on R9 given R7=a", "calibrate R9"),
    ),
    "mixed": ("query given X9=1, R9=a", "joint", "tornado P(X9 > 1)", *_ANY, "rank_arcs on X9"),
}


def _seconds(work: Callable[[], object]) -> str:
    began = time.perf_counter()
    work()
    return duration(time.perf_counter() - began)


def survey(folder: Path) -> None:
    texts = {
        "gaussian": (generated.gaussian(10, 5), generated.gaussian(1000, 50)),
        "ranked": (generated.mixed(10), generated.mixed(100)),
        "mixed": (generated.mixed(10, 1), generated.mixed(40, 4)),
    }
    for kind, pair in texts.items():
        paths = [folder / f"{kind}-{size}.gbn" for size in ("small", "large")]
        for path, text in zip(paths, pair, strict=True):
            path.write_text(text)
        sizes = " and ".join(f"{len(gbnc.load(path).model.nodes):,}" for path in paths)
        header(
            f"Directives on {sizes} {kind} nodes",
            "directive",
            "small, API",
            "small, command",
            "large, API",
            "large, command",
        )
        for directive in _DIRECTIVES[kind]:
            cells = []
            for path in paths:
                cells.append(_seconds(partial(gbnc.load(path).run, directive)))
                cells.append(duration(command(GBNC, "run", path, "-e", directive).seconds))
            row(f"`{directive}`", *cells)
    _files(folder)
    _formats(folder)


def _files(folder: Path) -> None:
    header(
        "Converters", "format", "asia: write", "read", "command", "munin: write", "read", "command"
    )
    sources = [unzipped(name, folder) for name in ("asia", "munin")]
    for suffix in (".gbn", ".bif", ".net", ".xdsl", ".xmlbif", ".cmpx", ".dot", ".mmd"):
        cells = []
        for source in sources:
            target = folder / f"{source.stem}-out{suffix}"
            cells.append(_seconds(partial(gbnc.load(source).save, target)))
            cells.append(
                "–" if suffix in (".dot", ".mmd") else _seconds(partial(gbnc.load, target))
            )
            cells.append(duration(command(GBNC, "convert", source, target).seconds))
        row(f"`{suffix}`", *cells)


def _formats(folder: Path) -> None:
    long, edited = folder / "long.gbn", folder / "edited.gbn"
    long.write_text(generated.gaussian(10_000, 50))
    edited.write_text(long.read_text().replace("coef=0.1", "coef=0.2"))
    alarm, cases = unzipped("alarm", folder), folder / "cases.csv"
    sampling = command(GBNC, "sample", alarm, "-n", "100000", "-o", cases)
    rows = (line.split(",")[:5] for line in cases.read_text().splitlines())
    cases.write_text("\n".join(map(",".join, rows)))
    jobs: dict[str, tuple[str | Path, ...]] = {
        "`rank_arcs`, 10 nodes": ("run", folder / "gaussian-small.gbn", "-e", "rank_arcs"),
        "`rank_arcs`, 20,000 arcs": ("run", long, "-e", "rank_arcs"),
        "`diff`, 10,000 nodes": ("diff", long, edited),
        "100,000 cases on alarm, every marginal": ("run", alarm, "-e", f'query cases="{cases}"'),
    }
    formats = ("text", "json", "csv", "markdown", "html")
    header("Output formats, as whole commands", "work", *formats, "most MB")
    for name, arguments in jobs.items():
        measures = [command(GBNC, *arguments, "--format", each) for each in formats]
        row(
            name,
            *(duration(m.seconds) for m in measures),
            f"{max(m.megabytes for m in measures):.0f}",
        )
    print(f"\nSampling 100,000 cases from alarm takes {duration(sampling.seconds)}.")
