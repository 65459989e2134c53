"""Running the application under uvicorn."""

import gc
import logging
import signal
import socket
import sys
from collections.abc import Callable
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from linkcast.errors import BundleError, InputError, LinkcastError
from linkcast.http.app import create_app
from linkcast.logs import log_to_stderr
from linkcast.serving.settings import ServeSettings

logger = logging.getLogger(__name__)

# Above the 60 s after which most gateways drop an idle connection, so that they close first.
_KEEP_ALIVE = 75
_SHUTDOWN = 10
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
    """Serve until interrupted. `on_ready` gets the URL, once the bundles have loaded."""
    with bind(settings.host, settings.port) as listener:
        # Built here even for several workers, so that a bad bundle is one clear error.
        app = create_app(settings)
        config = uvicorn.Config(
            app if settings.workers == 1 else partial(_in_worker, settings, app.state.versions),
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
            serve = partial(_Workers(config, [listener]).run)
        logger.info("Serving at %s (try it at %s/docs)", url, url)
        on_ready(url)
        gc.collect()
        serve()


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        # Held open here, the port would go on taking connections that no worker will answer.
        self.sockets[0].close()
        super().terminate_all()

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise LinkcastError("A worker could not start; the cause is above.")


def _in_worker(settings: ServeSettings, versions: list[str]) -> FastAPI:
    log_to_stderr()
    try:
        app = create_app(settings)
        if app.state.versions != versions:
            raise BundleError("A bundle was replaced, so this worker would differ from the rest.")
    except LinkcastError as error:
        logger.error("Error: %s", error)
        sys.exit(STARTUP_FAILURE)  # With any other status, uvicorn would try again for ever.
    return app
