"""`linkcast.load`. Its work is imported when it runs, so that importing linkcast is instant."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from linkcast.engine import DeviceName, SearchName
from linkcast.extras import require

if TYPE_CHECKING:
    from linkcast.model import Model


def load(
    bundle: str | os.PathLike[str],
    *,
    threads: int | None = None,
    search: SearchName = "auto",
    device: DeviceName = "auto",
    ray: str | None = None,
    shards: int | None = None,
) -> "Model":
    """Verify a bundle and open it for queries, on `threads` cores (by default, all).

    The other options are as those of `linkcast serve`.
    """
    require("cpu")
    from linkcast.bundle.reading import read_bundle
    from linkcast.devices import choose_engine
    from linkcast.model import Model

    engine = choose_engine(threads, search, device, ray, shards)
    return Model(read_bundle(Path(bundle).expanduser()), engine)
