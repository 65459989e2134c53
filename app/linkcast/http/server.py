"""Running the application under uvicorn."""

import gc
import logging
import os
import signal
import socket
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from linkcast.errors import InputError
from linkcast.logs import log_to_stderr
from linkcast.serving.settings import ServeSettings

logger = logging.getLogger(__name__)

# Above the 60 s after which most gateways drop an idle connection, so that they close first.
_KEEP_ALIVE = 75
_SHUTDOWN = 10
_WORKER_SILENCE = 120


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
    """Serve until interrupted. `on_ready` gets the URL, once the bundles have loaded."""
    # Idle search threads would otherwise spin on the cores that requests need.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    with bind(settings.host, settings.port) as listener:
        # Built here even for several workers, so that a bad bundle is one clear error.
        app = _build(settings)
        config = uvicorn.Config(
            app if settings.workers == 1 else partial(_build, settings),
            factory=settings.workers > 1,
            workers=settings.workers,
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=_SHUTDOWN,
            timeout_worker_healthcheck=_WORKER_SILENCE,
        )
        del app
        listener.listen(config.backlog)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        url = f"http://{host}:{listener.getsockname()[1]}"
        if settings.workers == 1:
            server = uvicorn.Server(config)
            # Uvicorn raises the signal again once it has stopped; a clean stop should exit with 0.
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, server.handle_exit)
            serve = partial(server.run, [listener])
        else:
            serve = partial(Multiprocess(config, [listener]).run)
        logger.info("Serving at %s (try it at %s/docs)", url, url)
        on_ready(url)
        gc.collect()
        serve()


def _build(settings: ServeSettings) -> FastAPI:
    # Imported late, since FAISS reads the environment as it loads.
    from linkcast.http.app import create_app

    log_to_stderr()
    return create_app(settings)
