"""A library that is named on the page may lead nowhere but into the data folders."""

import os
from pathlib import Path

from specwatch.config.data_folders import DataFolders, OutsideError
from specwatch_drivers.companions import export_files
from specwatch_drivers.errors import ReadError
from specwatch_drivers.reading import open_export, read_described
from specwatch_drivers.tables.manifest import ManifestError
from specwatch_models.library.exports import find_listed


def confined_library(given: str, folders: DataFolders) -> Path:
    path = folders.admit(given)
    if path.is_dir():
        _check_tree(path, folders)
    elif path.is_file():
        _check_export(path, folders)
        for name in _listed_in(path):
            _check_listed(name, path, folders)
    return path


def _check_tree(root: Path, folders: DataFolders) -> None:
    waiting, seen = [root], {root}
    while waiting:
        for entry in waiting.pop().iterdir():
            if (real := folders.followed(entry)) not in seen and real.is_dir():
                seen.add(real)
                waiting.append(real)


def _check_export(path: Path, folders: DataFolders) -> None:
    for part in (path, *export_files(path)):
        folders.followed(part)


def _check_listed(name: str, table: Path, folders: DataFolders) -> None:
    try:
        folders.admit(os.path.normpath(table.parent / name.replace("\\", "/")))
        if found := find_listed(table.parent, name):
            _check_export(found, folders)
    except OutsideError:
        raise OutsideError(f"{name}, which {table.name} lists,") from None


def _listed_in(path: Path) -> list[str]:
    try:
        read_described(*open_export(path))
    except ManifestError as manifest:
        return [name for name in manifest.fields.get("file") or () if name]
    except ReadError:
        # Loading it says why.
        pass
    return []
