"""The service's log: a line for each event, written by a thread so that no reader can stall it."""

import atexit
import logging
import os
import select
import sys
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from linkcast.logs import printable
from linkcast.serving import metrics
from linkcast.serving.settings import LogFormat

_MOST_UNWRITTEN = 20_000
_INTERVAL = 0.05
_LAST_WAIT = 1.0


class ServiceLog(logging.Handler):
    """Takes over this process's logging."""

    def __init__(self, form: LogFormat) -> None:
        super().__init__()
        self._is_json = form == "json" or (form == "auto" and not sys.stderr.isatty())
        self._lines: deque[bytes] = deque()
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write_until_closed, name="log", daemon=True)
        self._writer.start()
        atexit.register(self.close)
        logging.captureWarnings(True)
        for name in ("", "linkcast"):
            logging.getLogger(name).handlers = [self]

    def event(self, level: str, message: str, **fields: Any) -> None:
        if len(self._lines) >= _MOST_UNWRITTEN:
            metrics.DROPPED_LOG_LINES.inc()
        elif self._is_json:
            record = {"time": datetime.now(UTC), "level": level, "message": message, **fields}
            self._lines.append(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
        else:
            line = " ".join([message, *(f"{name}={value}" for name, value in fields.items())])
            self._lines.append(f"{printable(line)}\n".encode())

    def emit(self, record: logging.LogRecord) -> None:
        fields = {"request_id": record.request_id} if hasattr(record, "request_id") else {}
        # A path need not be valid Unicode.
        message = self.format(record).encode(errors="backslashreplace").decode()
        self.event(record.levelname.lower(), message, **fields)

    def close(self) -> None:
        self._closing.set()
        self._writer.join(_LAST_WAIT)
        super().close()

    def _write_until_closed(self) -> None:
        while not self._closing.wait(_INTERVAL):
            self._write()
        self._write()

    def _write(self) -> None:
        lines = [self._lines.popleft() for _ in range(len(self._lines))]
        chunk = b""
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            chunk += line
            # Writes of this size reach a pipe whole, so workers do not split each other's lines.
            if following is None or len(chunk) + len(following) > select.PIPE_BUF:
                with suppress(OSError):
                    os.write(sys.stderr.fileno(), chunk)
                chunk = b""
