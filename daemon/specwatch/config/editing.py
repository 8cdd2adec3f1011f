"""Changing the configuration file, with its comments and its owner's edits kept."""

import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Table

from specwatch.config.configuration import Configuration
from specwatch.config.loading import configuration_bytes, configuration_text, parse_text
from specwatch_drivers.errors import SpecwatchError

_EMPTIED = "removed by the page"


class Draft:
    """The file as it is now, and changes to its [[folder]] and [[recipient]] sections until they are saved."""

    def __init__(self, path: Path, listen: str | None = None) -> None:
        self.path, self._listen = path, listen
        self._original = configuration_bytes(path)
        self.version = hashlib.sha256(self._original).hexdigest()[:16]
        text = configuration_text(self._original, path)
        self.before = parse_text(text, path, listen)
        self._newline = "\r\n" if b"\r" in self._original else "\n"
        try:
            self._document = tomlkit.parse(text.rstrip("\n") + "\n")
        except TOMLKitError:
            raise SpecwatchError(f"The page cannot edit {path} as it is written. Change it by hand.") from None

    def require_version(self, version: str) -> None:
        if version != self.version:
            raise SpecwatchError("The configuration has been changed meanwhile, so nothing was saved. Look again.")

    def add(self, section: str, keys: Mapping[str, Any]) -> None:
        sections = self._document.get(section)
        if sections is None or isinstance(sections, AoT):
            # As text, since tomlkit would put it before the comments that end the file's last section.
            self._document = tomlkit.parse(f"{self._document.as_string()}\n{tomlkit.dumps({section: [dict(keys)]})}")
        else:
            table = tomlkit.inline_table()
            table.update(keys)
            sections.append(table)

    def change(self, section: str, name: str, keys: Mapping[str, Any]) -> None:
        """A key whose value is None is taken out."""
        table = self._sections(section)[self._position(section, name)]
        for key, value in keys.items():
            if value is None:
                table.pop(key, None)
            elif table.get(key) != value:
                table[key] = value

    def remove(self, section: str, name: str) -> None:
        sections, position = self._sections(section), self._position(section, name)
        if isinstance(sections[position], Table):
            _empty(sections[position])
        else:
            del sections[position]

    def configuration(self) -> Configuration:
        return parse_text(self._text(), self.path, self._listen)

    def save(self) -> None:
        """In place, so that the file keeps its owner and its rights, and its folder need not be writable."""
        self.configuration()
        data = self._text().replace("\n", self._newline).encode()
        with self.path.open("r+b", buffering=0) as file:
            if file.read() != self._original:
                self.require_version("")
            # A full disk fails here, while the file still says what it said.
            while (missing := len(data) - file.tell()) > 0:
                file.write(b"\n" * missing)
            os.fsync(file.fileno())
            size = file.tell()
            file.seek(0)
            file.write(data.ljust(size, b"\n"))
            file.truncate(len(data))
            os.fsync(file.fileno())

    def _text(self) -> str:
        return re.sub(rf"(?m)^[ \t]*\[.*\][ \t]*# {_EMPTIED}\n", "", self._document.as_string())

    def _sections(self, section: str) -> Any:
        return self._document[section]

    def _position(self, section: str, name: str) -> int:
        names = [one.name for one in (self.before.folders if section == "folder" else self.before.recipients)]
        if name not in names:
            raise SpecwatchError(f"The configuration has no {section} called {name}.")
        return names.index(name)


def _empty(table: Table) -> None:
    """The comments at a section's end are mostly about the next one, so only its keys go, and later its heading."""
    for key, value in list(table.items()):
        if isinstance(value, AoT) or (isinstance(value, Table) and not value.is_super_table()):
            for inner in value if isinstance(value, AoT) else [value]:
                _empty(inner)
        else:
            del table[key]
    table.comment(_EMPTIED)
