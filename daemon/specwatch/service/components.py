"""The parts that run beside the judging, each in threads of its own."""

from collections.abc import Callable
from functools import partial

from specwatch.acquisition.component import instrument_settings, start_instruments
from specwatch.alerts.health import Health
from specwatch.config.configuration import Configuration
from specwatch.ledger.store import Ledger
from specwatch.service.management import Management
from specwatch.service.web_supervisor import page_access, start_page


class Components:
    def __init__(self, ledger: Ledger, health: Health, management: Management) -> None:
        self._ledger, self._health = ledger, health
        # For each: what it takes from the configuration, checked, and what starts it promptly and gives its stop
        # function. A SpecwatchError ends a daemon that is starting.
        self._components: dict[str, tuple[Callable[[Configuration], object], Callable[..., Callable[[], None]]]] = {
            "page": (page_access, partial(start_page, management=management)),
            "instruments": (instrument_settings, start_instruments),
        }
        self._running: dict[str, tuple[object, Callable[[], None]]] = {}

    def configure(self, config: Configuration) -> None:
        """A reload restarts a component only if its settings have changed."""
        for name, (settings_of, start) in self._components.items():
            settings = settings_of(config)
            if name in self._running:
                if self._running[name][0] == settings:
                    continue
                self._running.pop(name)[1]()
            self._running[name] = (settings, start(config, self._ledger, self._health))

    def stop(self) -> None:
        while self._running:
            self._running.popitem()[1][1]()
