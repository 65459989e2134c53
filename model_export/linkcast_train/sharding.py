"""The rows of the entity table that this process holds, and its exchanges with the others.

Under torchrun, every process works on the same batch and has the whole encoder. Alone, a process
holds every row, and nothing here does any work.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from linkcast.errors import InputError
from linkcast.machine import torchrun_place

# The others wait this long while the first process counts rules.
_PATIENCE = timedelta(hours=2)


@contextmanager
def joining_torchrun(device: torch.device) -> Iterator[None]:
    if torchrun_place()[1] == 1:
        yield
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    # Not after an error: leaving the group would wait for the others, which wait for this one.
    try:
        yield
    except SystemExit:
        distributed.destroy_process_group()
        raise
    distributed.destroy_process_group()


@dataclass(frozen=True)
class Shard:
    entities: int
    rank: int = 0
    ranks: int = 1

    @classmethod
    def of(cls, entities: int) -> "Shard":
        if not distributed.is_initialized():
            return cls(entities)
        return cls(entities, distributed.get_rank(), distributed.get_world_size())

    @property
    def rows(self) -> range:
        return range(*(self.entities * x // self.ranks for x in (self.rank, self.rank + 1)))

    def owned(self, entities: Tensor) -> tuple[Tensor | slice, Tensor]:
        """The places of the entities that this process holds, and their rows here."""
        if self.ranks == 1:
            return slice(None), entities
        places = ((entities >= self.rows.start) & (entities < self.rows.stop)).nonzero()[:, 0]
        return places, entities[places] - self.rows.start

    def vectors(self, table: Tensor, entities: Tensor) -> Tensor:
        """Rows of the whole table. Any gradient is sparse, and reaches only the rows held here."""
        places, rows = self.owned(entities)
        own = torch.nn.functional.embedding(rows, table, sparse=True)
        if isinstance(places, slice):
            return own
        blank = own.new_zeros(len(entities), table.shape[1])
        return self.summed(blank.index_copy(0, places, own.detach())).index_copy(0, places, own)

    def all_columns(self, own: Tensor) -> Tensor:
        """From a column for each entity held here to one for every entity."""
        if self.ranks == 1:
            return own
        room = self.rows.start, self.entities - self.rows.stop
        return self.summed(torch.nn.functional.pad(own, room))

    def summed(self, values: Tensor) -> Tensor:
        """Over all processes, in place."""
        if self.ranks > 1:
            distributed.all_reduce(values)
        return values

    def each(self, values: Tensor) -> Tensor:
        """Every process's values, stacked."""
        stacked = values.new_zeros(self.ranks, *values.shape)
        stacked[self.rank] = values
        return self.summed(stacked)

    def check_alike(self, *parts: object) -> None:
        """Processes that differ would draw other batches, and add them up into a wrong model."""
        mark = zlib.crc32(repr(parts).encode())
        if self.most(mark) != -self.most(-mark):
            raise InputError("torchrun's processes differ in their facts, settings or hardware.")

    def most(self, value: float) -> float:
        """The largest that any process has. Clocks differ, and all must take the same steps."""
        if self.ranks == 1:
            return value
        device = "cuda" if distributed.get_backend() == "nccl" else "cpu"
        return self.each(torch.tensor(value, dtype=torch.float64, device=device)).max().item()
