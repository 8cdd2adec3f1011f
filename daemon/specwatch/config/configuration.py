"""The whole configuration of a daemon."""

import hashlib
import os
from collections.abc import Iterable
from itertools import permutations
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from specwatch.config.alerting import AlertSettings, Recipient
from specwatch.config.folder import FolderConfig
from specwatch.config.instrument import InstrumentConfig, check_instruments
from specwatch.config.section import ConfigPath, Duration, Section
from specwatch.config.web import WebSettings
from specwatch.system import default_states


class Limits(Section):
    """What judging one file may take."""

    workers: int = Field(default=2, ge=1, le=64)
    seconds: Duration = 300
    memory_mb: int = Field(default=4096, ge=256)


class Configuration(Section):
    state: ConfigPath = Field(default=Path("state"), validate_default=True)
    folders: tuple[FolderConfig, ...] = Field(alias="folder", default=())
    recipients: tuple[Recipient, ...] = Field(alias="recipient", default=())
    instruments: tuple[InstrumentConfig, ...] = Field(alias="instrument", default=())
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    limits: Limits = Field(default_factory=Limits)
    web: WebSettings | None = None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        # A fresh installation has only the page.
        if not (self.folders or self.web):
            raise ValueError("folder: missing")
        _check_distinct("folder", (folder.name for folder in self.folders))
        _check_distinct("recipient", (recipient.name for recipient in self.recipients))
        check_instruments(self.instruments, self.folders)
        for outer, inner in permutations(self.folders, 2):
            outer_path, inner_path = (Path(os.path.normpath(folder.path)) for folder in (outer, inner))
            if outer_path == inner_path or (outer.subfolders and inner_path.is_relative_to(outer_path)):
                raise ValueError(f"the folder {inner.path} is already watched as part of {outer.path}")
        for folder in self.folders:
            if folder.path == self.state:
                raise ValueError("state must not be a watched folder")
        return self


def _check_distinct(section: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"two [[{section}]] sections are called {name!r}; give each its own name")
        seen.add(name)


def default_state(folder: Path) -> Path:
    """A state folder on the local disk, for a daemon that is started without a configuration file."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()
    return default_states() / f"{folder.name[:60]}-{digest[:8]}"
