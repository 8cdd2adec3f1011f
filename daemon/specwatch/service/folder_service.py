"""All that serves one watched folder."""

import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from specwatch.alerts.health import Health
from specwatch.config.alerting import AlertSettings
from specwatch.config.folder import FolderConfig
from specwatch.judging.worklist import read_worklist
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.service.decisions import Decision
from specwatch.service.intake import Intake
from specwatch.service.model_reloader import ModelReloader
from specwatch.service.notices import Notices
from specwatch.service.writer import Writer
from specwatch.watching.selection import Selection
from specwatch.watching.watcher import Watcher

_DISK_SECONDS = 30


class FolderService(Loop):
    """Its own thread checks the model, the control and the disk, any of which may lie on a share that hangs."""

    def __init__(
        self,
        folder: FolderConfig,
        reloader: ModelReloader,
        own_paths: Iterable[Path],
        alerts: AlertSettings,
        ledger: Ledger,
        health: Health,
        notices: Notices,
        later: Callable[[Callable[[], None]], None],
        decide: Callable[[Decision], None],
    ) -> None:
        super().__init__(f"checks of {folder.name}")
        self.folder, self.reloader, self.alerts, self._health = folder, reloader, alerts, health
        self._notices = notices
        self.writer: Writer = Writer(folder, ledger, health, notices, lambda: self.watcher.present)
        self.intake = Intake(folder, ledger, self.writer, lambda decision: None if self.stopping else decide(decision))
        self.watcher: Watcher = Watcher(
            folder,
            Selection(folder, own_paths),
            ledger,
            health,
            alerts.grace_seconds,
            changed=lambda changes: later(lambda: self.intake.notice(changes)),
            verdict_files=self.writer,
        )
        self._disk_due = self._worklist_due = 0.0
        self._worklist_problem: str | None = None

    def loops(self) -> list[Loop]:
        return [self.watcher, self.writer, self]

    def retire(self) -> None:
        """What its workers still return is dropped, and found again by its successor's first scan."""
        for loop in self.loops():
            loop.stop()

    def turn(self) -> float:
        name = self.folder.name
        if self.folder.controls:
            controls = self.intake.controls
            caution = controls.caution()
            problem = caution and f"{caution[0].upper()}{caution[1:]}. Verdicts say so until a control passes."
            # A failed control has raised an alert of its own.
            self._health.report(PartKind.CONTROL, name, problem, alert=controls.is_overdue)
        if self.folder.worklist and time.monotonic() >= self._worklist_due:
            self._check_worklist(self.folder.worklist)
        refusal = self.reloader.check(self._notices)
        if not self.reloader.is_changing:
            self._health.report(PartKind.MODEL, name, refusal)
        if time.monotonic() >= self._disk_due:
            self._disk_due = time.monotonic() + _DISK_SECONDS
            report_disk(self._health, f"of {name}", self.folder.path, self.alerts.low_disk_mb)
        return 0.5

    def _check_worklist(self, path: Path) -> None:
        self._worklist_due = time.monotonic() + self.alerts.grace_seconds
        before, self._worklist_problem = self._worklist_problem, read_worklist(path).problem
        # It may have been caught while it was saved.
        if self._worklist_problem in (before, None):
            problem = self._worklist_problem and f"Every sample gets the strictest rule, as {self._worklist_problem}."
            self._health.report(PartKind.WORKLIST, self.folder.name, problem)


def report_disk(health: Health, name: str, path: Path, low_mb: int) -> None:
    with suppress(OSError):
        usage = shutil.disk_usage(path)
        # Some shares report no size at all. Between the limit and a tenth above it, the last report stands.
        if usage.total and usage.free < low_mb * 1e6:
            health.report(PartKind.DISK, name, f"The disk of {path} is nearly full: less than {low_mb} MB are free.")
        elif not usage.total or usage.free >= low_mb * 1.1e6:
            health.report(PartKind.DISK, name, None)
