"""A folder's control sample: which files are it, and whether the last one passed in time."""

import json
from datetime import UTC, datetime, timedelta

from specwatch.config.folder import FolderConfig
from specwatch.ledger.store import Ledger, local_time, timestamp
from specwatch.verdicts.outcomes import ControlResult
from specwatch.watching.selection import any_of
from specwatch_drivers.names import storable


class Controls:
    def __init__(self, folder: FolderConfig, ledger: Ledger) -> None:
        self._control, self._ledger, self._key = folder.control, ledger, f"control of {folder.name}"
        patterns = (
            glob.replace("\\", "/").strip("/").rpartition("/")
            for glob in (folder.control.files if folder.control else ())
        )
        self._patterns = [(any_of([subfolder or "*"]), any_of([name])) for subfolder, _, name in patterns]
        self._last: dict[str, str] = {}
        if folder.control:
            if ledger.note(self._key) is None:
                ledger.set_note(self._key, json.dumps({"at": timestamp()}))
            self.reload()

    def is_control(self, path: str) -> bool:
        """A pattern's last part is for the file's name alone, so `QC-*` takes nothing for lying in `QC-lab`."""
        subfolder, _, name = path.rpartition("/")
        stem = name.rpartition(".")[0]
        return any(
            where.match(subfolder) and (named.match(name) or named.match(stem)) for where, named in self._patterns
        )

    def record(self, path: str, result: ControlResult) -> None:
        """Within the verdict's transaction; `reload` follows the commit."""
        self._ledger.set_note(self._key, json.dumps({"at": timestamp(), "file": storable(path), "result": result}))

    def reload(self) -> None:
        self._last = json.loads(self._ledger.note(self._key) or "{}")

    @property
    def has_failed(self) -> bool:
        return self._last.get("result") == ControlResult.FAILED

    def caution(self) -> str | None:
        """What every verdict must now say, if anything."""
        last = self._last
        if self._control is None:
            return None
        if self.has_failed:
            return f"the control sample {last['file']} failed at {local_time(last['at'])}"
        if self._control.every_hours:
            at = datetime.fromisoformat(last["at"])
            if at > datetime.now(UTC) + timedelta(hours=1):
                return "the control sample is due, as the clock was ahead when the last one came"
            due = at + timedelta(hours=self._control.every_hours)
            if datetime.now(UTC) > due:
                return f"the control sample has been overdue since {local_time(timestamp(due))}"
        return None
