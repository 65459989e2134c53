"""Showing a long job's progress: a bar on a terminal, a line now and then in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from linkcast.machine import torchrun_place

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def showing_progress(report: Callable[[], tuple[float, str]]) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each step. `report` gives the share done, and a status."""
    console = Console(stderr=True)
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def update() -> None:
        nonlocal due
        share, status = report()
        bar.update(task, completed=share, description=status)
        if bar.disable and time.monotonic() >= due:
            logger.info("%3.0f%% %s", 100 * share, status)
            due = time.monotonic() + _SECONDS_BETWEEN_LINES

    with Progress(
        *columns,
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal or torchrun_place()[0] > 0,
    ) as bar:
        task = bar.add_task("", total=1)
        yield update
