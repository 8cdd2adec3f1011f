"""A configuration with all that it names loaded and checked. Only then does anything change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from specwatch.acquisition.component import instrument_settings
from specwatch.alerts.channel import Channel
from specwatch.alerts.heartbeat import heartbeat_address
from specwatch.config.configuration import Configuration
from specwatch.config.folder import FolderConfig
from specwatch.config.loading import ConfigError
from specwatch.judging.export import hash_of
from specwatch.judging.settings_check import check_settings
from specwatch.judging.units import read_dark_and_reference
from specwatch.ledger.folders import folder_paths, former_names
from specwatch.ledger.store import Ledger
from specwatch.service.model_reloader import ModelReloader, read_model
from specwatch_drivers.errors import SpecwatchError


@dataclass(frozen=True)
class Plan:
    config: Configuration
    reloaders: dict[str, ModelReloader]  # by folder
    channels: list[Channel]
    heartbeat: str | None
    former_names: dict[str, str]  # of the folders that the ledger knows under another name


def make_plan(config: Configuration, ledger: Ledger, *, starting: bool) -> Plan:
    _check_components(config)
    watched_before = set(folder_paths(ledger).values())
    renamed = former_names(ledger, {folder.name: folder.path for folder in config.folders}, _has_content)
    reloaders = {}
    for folder in config.folders:
        with _about(folder):
            # A folder that has been there is lost, and may return. One that never was is a typing mistake.
            if folder.path not in watched_before:
                _require_folder(folder)
            # Likewise, a dark or reference that is away must not keep the daemon from starting again.
            if folder.path not in watched_before or not starting:
                read_dark_and_reference(folder)
            reloaders[folder.name] = ModelReloader(
                folder, ledger, starting=starting, former_name=renamed.get(folder.name)
            )
    return Plan(
        config, reloaders, [Channel(one) for one in config.recipients], heartbeat_address(config.alerts), renamed
    )


def check_configuration(config: Configuration) -> list[str]:
    """Raise what a first start would, without touching the state. Gives what the lab should know of its models."""
    _check_components(config)
    notes = []
    for folder in config.folders:
        with _about(folder):
            _require_folder(folder)
            model, _ = read_model(folder)
            permitted = check_settings(model, folder.judging()).permitted
            notes += [f"Folder {folder.name}: {note}" for note in model.twin_notes(permitted)]
    for recipient in config.recipients:
        Channel(recipient)
    heartbeat_address(config.alerts)
    return notes


def _check_components(config: Configuration) -> None:
    if config.web:
        config.web.access()
    instrument_settings(config)


def _has_content(path: Path, sha256: str) -> bool:
    try:
        return path.is_file() and hash_of(path) == sha256
    except OSError:
        return False


def _require_folder(folder: FolderConfig) -> None:
    if not folder.path.is_dir():
        raise SpecwatchError(f"there is no folder at {folder.path}")


@contextmanager
def _about(folder: FolderConfig) -> Iterator[None]:
    try:
        yield
    except (SpecwatchError, OSError) as error:
        raise ConfigError(f"Folder {folder.name!r}: {str(error).rstrip('.')}.") from error
