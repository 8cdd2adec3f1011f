"""What the daemon does by the clock."""

from collections.abc import Callable
from datetime import datetime

from specwatch.alerts.health import Health
from specwatch.alerts.heartbeat import send_summary_if_due
from specwatch.alerts.router import AlertRouter
from specwatch.config.alerting import AlertSettings
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.service.folder_service import FolderService, report_disk
from specwatch.system import release_memory


class Maintenance(Loop):
    def __init__(
        self, ledger: Ledger, router: AlertRouter, health: Health, services: Callable[[], list[FolderService]]
    ) -> None:
        super().__init__("maintenance")
        self.settings = AlertSettings()
        self._ledger, self._router, self._health, self._services = ledger, router, health, services

    def turn(self) -> float:
        for service in self._services():
            service.watcher.report_if_hung()
        report_disk(self._health, "of the ledger", self._ledger.state, self.settings.low_disk_mb)
        release_memory()
        self._health.record()
        self._router.address_alarms()
        self._router.remind()
        send_summary_if_due(self._ledger, self._router, self._health, self.settings, datetime.now().astimezone())
        return min(2, self.settings.remind_minutes * 30, self.settings.escalate_minutes * 30)
