"""Several worker processes on one port."""

import logging
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE, Config
from uvicorn.supervisors import Multiprocess

from linkcast.errors import LinkcastError
from linkcast.http.app import create_app
from linkcast.logs import log_to_stderr
from linkcast.serving.log import ServiceLog
from linkcast.serving.settings import ServeSettings
from linkcast.serving.team import TeamRegistry
from linkcast.serving.workspace import Workspace

logger = logging.getLogger(__name__)


class Supervisor(Multiprocess):
    def __init__(
        self, config: Config, listeners: list[socket.socket], seconds_to_stop: int
    ) -> None:
        super().__init__(config, listeners)
        self._seconds_to_stop = seconds_to_stop

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            raise LinkcastError("A worker could not start; the cause is above.")

    def handle_hup(self) -> None:
        """One worker leads the reload. Uvicorn's own would restart each on whatever it found."""
        leader = next((x.pid for x in self.processes if x.is_ready()), None)
        os.kill(leader or os.getpid(), signal.SIGHUP)  # With none ready, ask again shortly.

    def terminate_all(self) -> None:
        # Held open here, the port would go on taking connections that no worker will answer.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()

    def join_all(self) -> None:
        deadline = time.monotonic() + self._seconds_to_stop
        for worker in self.processes:
            worker.process.join(max(0, deadline - time.monotonic()))
            worker.process.kill()
        super().join_all()


def worker_factory(settings: ServeSettings, workspace: Workspace) -> Callable[[], ASGIApp]:
    return partial(_in_worker, settings, workspace)


def _in_worker(settings: ServeSettings, workspace: Workspace) -> ASGIApp:
    log_to_stderr()
    log = ServiceLog(settings.log_format)
    threading.Thread(target=_stop_with_supervisor, daemon=True).start()
    try:
        return create_app(settings, TeamRegistry(settings, workspace), log)
    except Exception as error:
        logger.error("Error: %s", error, exc_info=not isinstance(error, LinkcastError))
        log.close()
        sys.exit(STARTUP_FAILURE)  # With any other status, uvicorn would try again for ever.


def _stop_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)
