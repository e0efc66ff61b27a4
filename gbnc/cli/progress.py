"""A spinner on a terminal, for work that takes over a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

_PATIENCE = 1.0  # seconds


class Progress:
    def __init__(self) -> None:
        self._done = self._total = 0

    def update(self, done: int, total: int) -> None:
        self._done, self._total = done, total

    @contextmanager
    def of(self, task: str) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        self.update(0, 0)
        finished = Event()
        spinner = Thread(target=self._spin, args=(task, finished), daemon=True)
        spinner.start()
        try:
            yield
        finally:
            finished.set()
            spinner.join()

    def _spin(self, task: str, finished: Event) -> None:
        if finished.wait(_PATIENCE):
            return
        from rich.console import Console
        from rich.text import Text

        from gbnc.render.cells import visible

        task = visible(" ".join(task.split())[:50])
        with Console(stderr=True).status(Text(task)) as status:
            while not finished.wait(0.2):
                count = f"  {self._done:,} of {self._total:,}" if self._total else ""
                status.update(Text(task + count))
