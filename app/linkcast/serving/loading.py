"""From bundles to models that are ready to serve: verified, checked on the device and warm."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from linkcast.bundle.reading import Mapped, bundle_name, read_bundle
from linkcast.devices import choose_engine
from linkcast.engine import Engine
from linkcast.errors import InputError
from linkcast.machine import usable_cores
from linkcast.predictor import Predictor
from linkcast.serving.served_model import ServedModel
from linkcast.serving.settings import ServeSettings

Models = Mapping[str, ServedModel]


def engine_for(settings: ServeSettings) -> Engine:
    """Refuses what can be refused without reading a bundle."""
    if len(set(map(bundle_name, settings.bundles))) < len(settings.bundles):
        raise InputError("Two bundles have the same name, which is that of their folder.")
    if settings.ray and settings.workers > 1:
        raise InputError("--ray needs --workers 1, since each worker would make its own shards.")
    threads = max(1, usable_cores() // settings.workers)
    return choose_engine(threads, settings.search, settings.device, settings.ray, settings.shards)


class Loader:
    def __init__(self, settings: ServeSettings) -> None:
        self._engine = engine_for(settings)
        # Several workers map one copy of their own. See `Workspace`. Shards hold their own.
        self._mapped: Mapped = "tables" if settings.ray else settings.workers > 1
        # One thread: the search spreads each batch over the cores itself.
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="predictor")
        # Another, so that typing a name does not wait for a batch, nor a batch for a name index.
        self._lookup_executor = ThreadPoolExecutor(1, thread_name_prefix="lookups")

    def load(self, paths: Sequence[Path], loaded: Models) -> Models:
        """Every file is verified, but a model that has not changed is kept."""
        models = {}
        for path in paths:
            bundle = read_bundle(path, mapped=self._mapped)
            model = loaded.get(bundle.name)
            if model is None or not model.is_whole or model.details.version != bundle.version:
                model = ServedModel(
                    Predictor(bundle, self._engine), self._executor, self._lookup_executor
                )
            models[bundle.name] = model
        return models

    def close(self) -> None:
        for executor in (self._executor, self._lookup_executor):
            executor.shutdown(wait=False, cancel_futures=True)
