"""A configuration with all that it names loaded and checked. Only then does anything change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from specwatch.alerts.channel import Channel
from specwatch.alerts.heartbeat import heartbeat_address
from specwatch.config.configuration import Configuration
from specwatch.config.folder import FolderConfig
from specwatch.config.loading import ConfigError
from specwatch.judging.units import read_dark_and_reference
from specwatch.ledger.files import folder_paths
from specwatch.ledger.store import Ledger
from specwatch.service.components import check_components
from specwatch.service.model_reloader import ModelReloader, read_model
from specwatch_drivers.errors import SpecwatchError


@dataclass(frozen=True)
class Plan:
    config: Configuration
    reloaders: dict[str, ModelReloader]  # by folder
    channels: list[Channel]
    heartbeat: str | None


def make_plan(config: Configuration, ledger: Ledger, *, starting: bool) -> Plan:
    check_components(config)
    watched_before = set(folder_paths(ledger).values())
    reloaders = {}
    for folder in config.folders:
        with _about(folder):
            # A folder that has been there is lost, and may return. One that never was is a typing mistake.
            if folder.path not in watched_before:
                _require_folder(folder)
            # Likewise, a dark or reference that is away must not keep the daemon from starting again.
            if folder.path not in watched_before or not starting:
                read_dark_and_reference(folder)
            reloaders[folder.name] = ModelReloader(folder, ledger, starting=starting)
    return Plan(config, reloaders, [Channel(one) for one in config.recipients], heartbeat_address(config.alerts))


def check_configuration(config: Configuration) -> None:
    """Raise what a first start would, without touching the state."""
    check_components(config)
    for folder in config.folders:
        with _about(folder):
            _require_folder(folder)
            read_model(folder)
            read_dark_and_reference(folder)
    for recipient in config.recipients:
        Channel(recipient)
    heartbeat_address(config.alerts)


def _require_folder(folder: FolderConfig) -> None:
    if not folder.path.is_dir():
        raise SpecwatchError(f"there is no folder at {folder.path}")


@contextmanager
def _about(folder: FolderConfig) -> Iterator[None]:
    try:
        yield
    except (SpecwatchError, OSError) as error:
        raise ConfigError(f"Folder {folder.name!r}: {str(error).rstrip('.')}.") from error
