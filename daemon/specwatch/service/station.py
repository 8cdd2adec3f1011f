"""All that serves one watched folder."""

import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from specwatch.alerts.health import Health
from specwatch.config.alerting import AlertSettings
from specwatch.config.folder import FolderConfig
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.service.decisions import Decision
from specwatch.service.intake import Intake
from specwatch.service.models import ModelKeeper
from specwatch.watching.selection import Selection
from specwatch.watching.watcher import Watcher
from specwatch.watching.writer import Writer

_DISK_SECONDS = 30


class Station(Loop):
    """Its own thread minds the model, the control and the disk, any of which may lie on a share that hangs."""

    def __init__(
        self,
        folder: FolderConfig,
        keeper: ModelKeeper,
        own_paths: Iterable[Path],
        alerts: AlertSettings,
        ledger: Ledger,
        health: Health,
        later: Callable[[Callable[[], None]], None],
        decide: Callable[[Decision], None],
    ) -> None:
        super().__init__(f"station of {folder.name}")
        self.folder, self.keeper, self.alerts, self._health = folder, keeper, alerts, health
        self.writer: Writer = Writer(folder, ledger, health, lambda: self.watcher.present)
        self.intake = Intake(folder, ledger, self.writer, lambda decision: None if self.stopping else decide(decision))
        self.watcher: Watcher = Watcher(
            folder,
            Selection(folder, own_paths),
            ledger,
            health,
            alerts.grace_seconds,
            changed=lambda hints: later(lambda: self.intake.notice(hints)),
            verdict_gone=self.writer.restore,
        )
        self._disk_due = 0.0

    def loops(self) -> list[Loop]:
        return [self.watcher, self.writer, self]

    def retire(self) -> None:
        """What its workers still return is dropped, and found again by its successor's first scan."""
        for loop in self.loops():
            loop.stop()

    def turn(self) -> float:
        name = self.folder.name
        if self.folder.control:
            controls = self.intake.controls
            mark = controls.mark()
            problem = mark and f"{mark[0].upper()}{mark[1:]}. Verdicts say so until a control passes."
            # A failed control has raised an alert of its own.
            self._health.report("control", name, problem, alert=not controls.has_failed)
        refusal = self.keeper.check()
        if not self.keeper.is_changing:
            self._health.report("model", name, refusal)
        if time.monotonic() >= self._disk_due:
            self._disk_due = time.monotonic() + _DISK_SECONDS
            report_disk(self._health, f"of {name}", self.folder.path, self.alerts.low_disk_mb)
        return 0.5


def report_disk(health: Health, name: str, path: Path, low_mb: int) -> None:
    with suppress(OSError):
        usage = shutil.disk_usage(path)
        # Some shares report no size at all. Between the limit and a tenth above it, the last report stands.
        if usage.total and usage.free < low_mb * 1e6:
            health.report("disk", name, f"The disk of {path} is nearly full: less than {low_mb} MB are free.")
        elif not usage.total or usage.free >= low_mb * 1.1e6:
            health.report("disk", name, None)
