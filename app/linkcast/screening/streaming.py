"""From a file of rows to a file of answers, in bounded memory, carrying on after a kill."""

import hashlib
import logging
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from linkcast.errors import InputError
from linkcast.files import flush
from linkcast.graph.columns import Table
from linkcast.graph.formats.source import Block
from linkcast.progress import showing_progress
from linkcast.screening.inputs import gathered
from linkcast.screening.writing import write_table

logger = logging.getLogger(__name__)

_PART_SECONDS = 2.0
_PART_ROWS = 200_000


@dataclass(frozen=True)
class Screen:
    """`recipe` is all that decides the answers, but for the rows themselves."""

    open_table: Callable[[], Table]
    answer: Callable[[Block], Iterable[pl.DataFrame]]
    block_rows: int
    recipe: object

    def blocks(self, table: Table) -> Iterator[Block]:
        return gathered(table.blocks_with_faults(), self.block_rows)


def stream(screen: Screen, source: Path, out: Path) -> tuple[int, int]:
    """Returns how many rows were read, and how many of them had a fault.

    Answers gather in parts beside `out`, so the same command finds them after a kill.
    """
    if not source.is_file():
        raise InputError(
            f"{source}: {'not a regular file' if source.exists() else 'no such file'}."
        )
    if out.exists() and source.samefile(out):
        raise InputError("--out would replace the file that is being read.", field="out")
    fingerprint = hashlib.blake2b(repr(screen.recipe).encode(), digest_size=6)
    with source.open("rb") as file:
        hashlib.file_digest(file, lambda: fingerprint)
    # This first pass finds a broken file before any work is spent on it.
    total = sum(len(block.numbers) for block in screen.open_table().blocks_with_faults())
    if not total:
        raise InputError(f"{source}: holds no rows.")

    folder = out.with_name(f".{out.name}.parts-{fingerprint.hexdigest()}")
    folder.mkdir(exist_ok=True)
    _answer_the_rest(screen, folder, total)
    answers = pl.scan_ipc(sorted(folder.glob("*.arrow")), glob=False)
    faults = answers.select(pl.col("error").count()).collect(engine="streaming").item()
    write_table(answers, out)
    shutil.rmtree(folder)
    return total, faults


def _answer_the_rest(screen: Screen, folder: Path, total: int) -> None:
    """Each part is named for the number of rows that it completes."""
    done = max((int(path.stem) for path in folder.glob("*.arrow")), default=0)
    if done:
        logger.info("Carrying on after %s of %s rows.", f"{done:,}", f"{total:,}")
    frames: list[pl.DataFrame] = []
    read, due = 0, time.monotonic() + _PART_SECONDS
    with showing_progress(lambda: (read / total, f"{read:,} of {total:,} rows")) as on_step:
        for block in screen.blocks(screen.open_table()):
            read += len(block.numbers)
            if read <= done:
                continue
            frames += screen.answer(block)
            if read == total or time.monotonic() > due or sum(map(len, frames)) > _PART_ROWS:
                pl.concat(frames).write_ipc(unfinished := folder / "next", compression="lz4")
                flush(unfinished)
                unfinished.replace(folder / f"{read:012}.arrow")
                frames, due = [], time.monotonic() + _PART_SECONDS
            on_step()
    if read != total:
        raise InputError("The file changed while it was being read. Run the command again.")
