"""Running the application under uvicorn."""

import dataclasses
import logging
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack
from ipaddress import ip_address
from types import FrameType

import uvicorn

from linkcast.errors import InputError
from linkcast.http.app import create_app
from linkcast.http.connection import Connection
from linkcast.http.workers import Supervisor, worker_factory
from linkcast.machine import allow_all_open_files
from linkcast.serving.access import LOOPBACK_NAMES
from linkcast.serving.loading import engine_for
from linkcast.serving.log import ServiceLog
from linkcast.serving.redis_cache import redis_client
from linkcast.serving.reloading import Registry
from linkcast.serving.settings import SECONDS_TO_FINISH, ServeSettings
from linkcast.serving.workspace import new_workspace

logger = logging.getLogger(__name__)

# Above the 60 s after which most gateways drop an idle connection, so that they close first.
_KEEP_ALIVE = 75
_LISTENERS = 32
# Uvicorn kills a worker that is silent for this long. A large bundle can outlast its own 5 s.
_WORKER_SILENCE = 20


def bind(host: str, port: int) -> socket.socket:
    """Claim the address, without yet accepting connections."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        cause = getattr(error, "strerror", error)
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}.") from error
    return listener


def run(settings: ServeSettings, on_ready: Callable[[str], None] = lambda _: None) -> None:
    """Serve until interrupted. `on_ready` gets the URL, once the bundles are verified."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # Until there is something to reload.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    allow_all_open_files()
    with ExitStack() as stack:
        listener = stack.enter_context(bind(settings.host, settings.port))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        settings = _guarded(settings, host, listener)
        if settings.redis_url:
            redis_client(settings.redis_url)
        # The event loop accepts one connection a turn on each, and a busy turn takes milliseconds.
        listeners = [
            listener,
            *(stack.enter_context(listener.dup()) for _ in range(_LISTENERS - 1)),
        ]
        log = ServiceLog(settings.log_format)
        if settings.workers == 1:
            server = _Server(_config(create_app(settings, Registry(settings), log), settings))
            # Uvicorn raises the signal again once it has stopped; a clean stop should exit with 0.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, server.handle_exit)
        else:
            engine_for(settings)
            factory = worker_factory(settings, stack.enter_context(new_workspace(settings.bundles)))
            supervisor = Supervisor(_config(factory, settings), listeners, settings.seconds_to_stop)
        listener.listen(2_048)
        url = f"http://{host}:{listener.getsockname()[1]}"
        logger.info("Serving at %s (the explorer; the API is at %s/docs)", url, url)
        on_ready(url)
        server.run(listeners) if settings.workers == 1 else supervisor.run()


def _guarded(settings: ServeSettings, host: str, listener: socket.socket) -> ServeSettings:
    """With the Host headers to accept, unless the address must not be served at all."""
    is_loopback = ip_address(listener.getsockname()[0]).is_loopback
    if not (is_loopback or settings.api_keys or settings.gateway_auth):
        raise InputError(
            f"Other machines can reach --host {settings.host}. Set LINKCAST_API_KEYS, or pass "
            "--gateway-auth if a gateway checks every caller."
        )
    if not (is_loopback or settings.allowed_hosts):
        return settings
    hosts = (*settings.allowed_hosts, *LOOPBACK_NAMES, *[host] * is_loopback)
    return dataclasses.replace(settings, allowed_hosts=hosts)


def _config(app: Callable[..., object], settings: ServeSettings) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=settings.workers > 1,
        workers=settings.workers,
        interface="asgi3",
        lifespan="on",
        http=Connection,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_KEEP_ALIVE,
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
        timeout_worker_healthcheck=_WORKER_SILENCE,
    )


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGINT:  # No gateway needs notice of a Ctrl-C.
            self.config.timeout_lame_duck = 0
        super().handle_exit(sig, frame)
