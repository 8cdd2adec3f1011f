"""The daemon's log, on standard error."""

import logging
import os

from specwatch.ledger.alerts import one_line

_JOURNAL_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # A file's name must not forge a line, or steer a terminal.
        message = one_line(record.message)
        if "JOURNAL_STREAM" in os.environ:
            return f"<{_JOURNAL_PRIORITIES.get(record.levelno, 3)}>{message}"
        level = "" if record.levelno == logging.INFO else f"{record.levelname}: "
        return f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {level}{message}"


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("specwatch").setLevel(logging.INFO)
    # Its warnings quote request URLs, which can hold tokens.
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)
