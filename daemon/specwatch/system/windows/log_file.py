"""The service's log: ten files of 5 MB, and the present one."""

import logging
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path


class LogFile(RotatingFileHandler):
    def __init__(self, path: Path, max_bytes: int = 5_000_000) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(path, maxBytes=max_bytes, backupCount=10, encoding="utf-8")

    def write(self, line: str) -> None:
        self.handle(logging.makeLogRecord({"msg": line}))

    def doRollover(self) -> None:
        """While a viewer has the file open it cannot be renamed. Each try would lose a line and the oldest file."""
        path, stream = Path(self.baseFilename), self.stream
        self.stream = None  # the next line opens it again
        with suppress(OSError):
            if stream:
                stream.close()
            path.replace(path.with_suffix(".full")).replace(path)
            super().doRollover()
