"""Prometheus metrics. With several workers, each writes to files that any of them adds up."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import psutil
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
    multiprocess,
)
from prometheus_client.core import GaugeMetricFamily

from linkcast.answers import ModelDetails

disable_created_metrics()
_OWN = CollectorRegistry()

_REQUESTS = Histogram(
    "linkcast_request_duration_seconds",
    "From a request's headers to its response.",
    ["route", "status"],
    buckets=[0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60],
    registry=_OWN,
)
BATCH_SIZE = Histogram(
    "linkcast_batch_size",
    "Items computed together.",
    ["model", "kind"],
    buckets=[1, 2, 4, 8, 16, 32, 64, 128, 256, 2_048],
    registry=_OWN,
)
QUEUE = Gauge(
    "linkcast_queue_items",
    "Queries and triples that are waiting or being computed.",
    registry=_OWN,
    multiprocess_mode="livesum",
)
IN_FLIGHT = Gauge(
    "linkcast_requests_in_flight",
    "Requests that count towards --max-requests.",
    registry=_OWN,
    multiprocess_mode="livesum",
)
_CACHE = Counter(
    "linkcast_cache_lookups", "Queries, by where their answer was.", ["result"], registry=_OWN
)
LOCAL_HITS, REDIS_HITS, MISSES = map(_CACHE.labels, ("local_hit", "redis_hit", "miss"))
REDIS_DOWN = Gauge(
    "linkcast_redis_down",
    "1 while any worker is answering without the Redis that it was given.",
    registry=_OWN,
    multiprocess_mode="livemax",
)
_RELOADS = Counter("linkcast_reloads", "Reloads, by result.", ["result"], registry=_OWN)
RELOADS_DONE, RELOADS_FAILED = map(_RELOADS.labels, ("ok", "failed"))
DROPPED_LOG_LINES = Counter(
    "linkcast_dropped_log_lines", "Lines that the log's reader was too slow for.", registry=_OWN
)


@cache
def request_seconds(route: str, status: int) -> Histogram:
    return _REQUESTS.labels(route, status)


def exposition(models: Iterable[ModelDetails]) -> bytes:
    registry = _OWN
    if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
        for path in Path(folder).glob("gauge_live*.db"):
            if not psutil.pid_exists(int(path.stem.rpartition("_")[2])):
                path.unlink(missing_ok=True)
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)
    return generate_latest(registry) + generate_latest(_Versions(models))


class _Versions:
    """Made at each scrape, so that an old version leaves no series behind."""

    def __init__(self, models: Iterable[ModelDetails]) -> None:
        self._models = models

    def collect(self) -> Iterable[GaugeMetricFamily]:
        labels = ["model", "version", "search", "device"]
        family = GaugeMetricFamily("linkcast_model_info", "The served models.", labels=labels)
        for model in self._models:
            family.add_metric([model.name, model.version, model.search, model.device], 1)
        yield family
