"""The parts that run beside the judging, each in threads of its own."""

from collections.abc import Callable
from dataclasses import dataclass

from specwatch.acquisition.component import instrument_settings, start_instruments
from specwatch.alerts.health import Health
from specwatch.config.configuration import Configuration
from specwatch.ledger.store import Ledger
from specwatch.service.web_supervisor import page_access, start_page

Stop = Callable[[], None]


@dataclass(frozen=True)
class Component:
    # What it takes from the configuration, checked. A reload restarts it only if that has changed.
    settings: Callable[[Configuration], object]
    # Returns promptly, with the function that stops it. A SpecwatchError ends a daemon that is starting.
    start: Callable[[Configuration, Ledger, Health], Stop]


COMPONENTS: dict[str, Component] = {
    "page": Component(page_access, start_page),
    "instruments": Component(instrument_settings, start_instruments),
}


def check_components(config: Configuration) -> None:
    for component in COMPONENTS.values():
        component.settings(config)


class Components:
    def __init__(self, ledger: Ledger, health: Health) -> None:
        self._ledger, self._health = ledger, health
        self._running: dict[str, tuple[object, Stop]] = {}

    def configure(self, config: Configuration) -> None:
        for name, component in COMPONENTS.items():
            settings = component.settings(config)
            if name in self._running:
                if self._running[name][0] == settings:
                    continue
                self._running.pop(name)[1]()
            self._running[name] = (settings, component.start(config, self._ledger, self._health))

    def stop(self) -> None:
        while self._running:
            self._running.popitem()[1][1]()
