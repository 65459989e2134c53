"""Changing models under load: verify, warm up, then swap. A failure changes nothing."""

import asyncio
import gc
import logging
from contextlib import suppress

from linkcast.errors import LinkcastError, ReloadError
from linkcast.serving import metrics
from linkcast.serving.loading import Loader, Models
from linkcast.serving.settings import ServeSettings

logger = logging.getLogger(__name__)


class Registry:
    """The models of a lone worker. `models` is replaced whole, and never changed."""

    def __init__(self, settings: ServeSettings) -> None:
        self._settings, self._loader = settings, Loader(settings)
        self._one_at_a_time = asyncio.Lock()
        self._reloads: set[asyncio.Task[Models]] = set()
        self.models = self._first_models()

    async def start(self) -> None:
        """Called once the event loop runs."""

    def reload(self) -> "asyncio.Task[Models]":
        """The reload goes on whether or not anyone waits for it."""
        task = asyncio.create_task(self._reload_and_report())
        self._reloads.add(task)
        task.add_done_callback(self._forget)
        return task

    def close(self) -> None:
        self._loader.close()

    def _first_models(self) -> Models:
        return self._loader.load(self._settings.bundles, {})

    async def _swap(self) -> None:
        paths = self._settings.bundles
        self.models = await asyncio.to_thread(self._loader.load, paths, self.models)

    async def _reload_and_report(self) -> Models:
        async with self._one_at_a_time:
            try:
                await self._swap()
            except Exception as error:
                metrics.RELOADS_FAILED.inc()
                message = f"The reload failed, and the old models stay: {cause_of(error)}"
                logger.error("%s", message)
            else:
                metrics.RELOADS_DONE.inc()
                versions = (f"{name} {x.details.version}" for name, x in self.models.items())
                logger.info("Reloaded: %s.", ", ".join(versions))
                return self.models
        # Raised here, it does not hold on to the frames of a half-loaded model.
        raise ReloadError(message)

    def _forget(self, task: "asyncio.Task[Models]") -> None:
        self._reloads.discard(task)
        if self._settings.ray:
            gc.collect()  # Ray's errors make cycles, which would keep the old model's shards alive.
        with suppress(asyncio.CancelledError):
            task.exception()  # It is in the log already.


def cause_of(error: Exception) -> str:
    cause = str(error) if isinstance(error, LinkcastError) else repr(error)
    return cause.encode(errors="backslashreplace").decode()
