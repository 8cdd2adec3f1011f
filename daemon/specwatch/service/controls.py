"""A folder's control samples: which files are one, and whether the last of each passed in time."""

import json
import re
from datetime import UTC, datetime, timedelta

from specwatch.config.folder import Control, FolderConfig
from specwatch.ledger.folders import folder_id
from specwatch.ledger.store import Ledger, local_time, timestamp
from specwatch.verdicts.outcomes import ControlResult
from specwatch.watching.selection import any_of
from specwatch_drivers.names import storable


class Controls:
    def __init__(self, folder: FolderConfig, ledger: Ledger) -> None:
        self._controls, self._ledger = folder.controls, ledger
        self._key = f"controls of {folder_id(ledger, folder.name)}"
        self._patterns = [(control, *_expressions(glob)) for control in folder.controls for glob in control.files]
        known = self._stored()
        # A control whose name has changed is known by its last file.
        by_file = {one.name: last for last in known.values() if (one := self.control_of(last.get("file", "")))}
        new = {"at": timestamp()}
        self._last = {one.name: known.get(one.name) or by_file.get(one.name) or new for one in folder.controls}
        if self._last and self._last != known:
            ledger.set_note(self._key, json.dumps(self._last))

    def control_of(self, path: str) -> Control | None:
        """A pattern's last part is for the file's name alone, so `QC-*` takes nothing for lying in `QC-lab`."""
        subfolder, _, name = path.rpartition("/")
        stem = name.rpartition(".")[0]
        for control, where, named in self._patterns:
            if name and where.match(subfolder) and (named.match(name) or named.match(stem)):
                return control
        return None

    def record(self, path: str, result: ControlResult) -> None:
        """Within the verdict's transaction; `reload` follows the commit."""
        if control := self.control_of(path):
            last = {"at": timestamp(), "file": storable(path), "result": result}
            self._ledger.set_note(self._key, json.dumps({**self._stored(), control.name: last}))

    def reload(self) -> None:
        self._last = self._stored()

    @property
    def is_overdue(self) -> bool:
        return any(
            self._caution(one) and self._last[one.name].get("result") != ControlResult.FAILED for one in self._controls
        )

    def caution(self) -> str | None:
        """What every verdict must now say, if anything."""
        return ", and ".join(filter(None, map(self._caution, self._controls))) or None

    def _stored(self) -> dict[str, dict[str, str]]:
        stored: dict[str, dict[str, str]] = json.loads(self._ledger.note(self._key) or "{}")
        return stored

    def _caution(self, control: Control) -> str | None:
        last = self._last[control.name]
        which = f"the control sample {control.name}" if self._controls[1:] else "the control sample"
        if last.get("result") == ControlResult.FAILED:
            return f"the control sample {last['file']} failed at {local_time(last['at'])}"
        if control.every_hours:
            at = datetime.fromisoformat(last["at"])
            if at > datetime.now(UTC) + timedelta(hours=1):
                return f"{which} is due, as the clock was ahead when the last one came"
            due = at + timedelta(hours=control.every_hours)
            if datetime.now(UTC) > due:
                return f"{which} has been overdue since {local_time(timestamp(due))}"
        return None


def _expressions(glob: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    subfolder, _, name = glob.replace("\\", "/").strip("/").rpartition("/")
    return any_of([subfolder or "*"]), any_of([name])
