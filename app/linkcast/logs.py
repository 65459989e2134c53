"""Messages for the person at the terminal."""

import logging
import re
import sys

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text in which a name from a file cannot act on the terminal or start a line of a log."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a progress bar redirects it while it is shown.
        print(printable(record.getMessage()), file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    for name in ("linkcast", "linkcast_train"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_Handler()], False
        logger.setLevel(logging.INFO)
