"""Starting and stopping the daemon's instruments."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from specwatch.alerts.health import Health
from specwatch.config.configuration import Configuration
from specwatch.config.instrument import InstrumentConfig
from specwatch.ledger.status import PartKind
from specwatch.ledger.store import Ledger

_SHUTDOWN_SECONDS = 2


def instrument_settings(config: Configuration) -> list[tuple[InstrumentConfig, Path]]:
    return [(instrument, instrument.destination(config.folders).path) for instrument in config.instruments]


def start_instruments(config: Configuration, ledger: Ledger, health: Health) -> Callable[[], None]:
    health.keep_only(PartKind.INSTRUMENT, [instrument.name for instrument in config.instruments])
    if not config.instruments:
        return lambda: None
    from specwatch.acquisition.sampler import Sampler

    samplers = [
        Sampler(
            one, folder, config.state / "traces", partial(health.report, PartKind.INSTRUMENT, one.name), ledger.close
        )
        for one, folder in instrument_settings(config)
    ]
    for sampler in samplers:
        sampler.start()

    def stop() -> None:
        for sampler in samplers:
            sampler.stop()
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for sampler in samplers:
            sampler.join(max(deadline - time.monotonic(), 0))

    return stop
