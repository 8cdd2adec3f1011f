"""What the daemon does by the clock."""

from collections.abc import Callable
from datetime import datetime

from specwatch.alerts.health import Health
from specwatch.alerts.post import Post
from specwatch.alerts.signs_of_life import send_summary_if_due
from specwatch.config.alerting import AlertSettings
from specwatch.ledger.store import Ledger
from specwatch.loops import Loop
from specwatch.service.station import Station, report_disk
from specwatch.system import release_memory


class Housekeeper(Loop):
    def __init__(self, ledger: Ledger, post: Post, health: Health, stations: Callable[[], list[Station]]) -> None:
        super().__init__("housekeeper")
        self.settings = AlertSettings()
        self._ledger, self._post, self._health, self._stations = ledger, post, health, stations

    def turn(self) -> float:
        for station in self._stations():
            station.watcher.report_if_hung()
        report_disk(self._health, "of the ledger", self._ledger.state, self.settings.low_disk_mb)
        release_memory()
        self._health.record()
        self._post.remind()
        send_summary_if_due(self._ledger, self._post, self._health, self.settings, datetime.now().astimezone())
        return min(2, self.settings.remind_minutes * 30, self.settings.escalate_minutes * 30)
