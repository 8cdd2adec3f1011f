"""Telling a folder that has been emptied from a share that is no longer mounted."""

import errno
import os
from contextlib import suppress

from specwatch.config.folder import FolderConfig
from specwatch.ledger.files import is_marked, set_marked
from specwatch.ledger.store import Ledger, LedgerError

MARKER = ".specwatch-folder"
_NOTE = b"specwatch keeps this file here to notice when the folder is not mounted.\n"


class Presence:
    def __init__(self, folder: FolderConfig, ledger: Ledger) -> None:
        self._folder, self._ledger = folder, ledger
        self._marked = is_marked(ledger, folder.name)
        self._identity: tuple[int, int] | None = None

    def check(self) -> tuple[int, int]:
        """What identifies the folder for as long as it stays mounted. Raises OSError if it is not there."""
        status = self._folder.path.stat()
        identity = status.st_dev, status.st_ino
        marker = self._folder.path / MARKER
        in_use = os.path.lexists(marker)
        if not in_use:
            with os.scandir(self._folder.path) as entries:
                in_use = next(entries, None) is not None
            if not in_use and self._marked and identity != self._identity:
                raise OSError(errno.ENODEV, f"it is empty and lacks its marker {MARKER}, like an unmounted share")
            # A read-only folder gets no marker, but is still missed once it has held files.
            with suppress(OSError), marker.open("xb") as file:
                file.write(_NOTE)
                in_use = True
        if in_use and not self._marked:
            with suppress(LedgerError):
                set_marked(self._ledger, self._folder.name)
                self._marked = True
        self._identity = identity
        return identity
