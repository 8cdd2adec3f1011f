"""Libraries of exports: listed in a manifest, or lying in a folder for each class."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from specwatch_drivers.companions import camera_note, envi_exports, export_files
from specwatch_drivers.errors import NotASampleError, ReadError
from specwatch_drivers.mapping import file_bytes
from specwatch_drivers.names import is_certainly_no_sample, is_sample_name, repeat_set_name, storable
from specwatch_drivers.reading import read_file, shows_spectra
from specwatch_drivers.tables.fields import Fields
from specwatch_models.library.class_names import class_key
from specwatch_models.library.entries import Entries, Wanted, some_of
from specwatch_models.library.library import LibraryError
from specwatch_models.progress import Progress

_DOCUMENT = re.compile(r"^(readme|licen[cs]e)\b|\.(md|pdf|docx?|pptx?|rtf|html?|png|jpe?g|bmp|tiff?|model)$", re.I)
_WINLAB_ENDING = re.compile(r"(?<=.)\.(sample|probe)(\.raw)?$", re.IGNORECASE)
_HIDDEN_FOLDER = re.compile(r"[.$]|__MACOSX$|@eaDir$")


@dataclass(frozen=True)
class _Export:
    path: Path
    name: str  # as the user knows it
    sample_id: str | None
    label: str = ""
    target: str = ""


def read_manifest(path: Path, fields: Fields, wanted: Wanted, progress: Progress) -> Entries:
    blank = [""] * len(fields.places)
    labels, targets = wanted.cells(fields)
    files, ids = fields.get("file") or blank, fields.get("sample_id")
    _require_filled("file", files, fields)
    if ids is not None:
        _require_filled("sample_id", ids, fields)
    if labels is not None:
        _require_filled(str(wanted.label), labels, fields)

    exports: dict[Path, _Export] = {}
    missing, repeated = [], []
    for place, file, *cells in zip(fields.places, files, ids or blank, labels or blank, targets or blank, strict=True):
        found = find_listed(path.parent, file)
        if found is None:
            missing.append(f"{file} ({place})")
            continue
        export = _Export(found, f"{file} ({place})", cells[0] or None, cells[1], cells[2])
        earlier = exports.setdefault(export_files(found)[0].resolve(), export)
        if earlier is not export:
            if (class_key(earlier.label), earlier.target) != (class_key(export.label), export.target):
                raise LibraryError(f"one file is listed with two answers: {earlier.name} and {export.name}")
            repeated.append(export.name)
    if missing:
        raise LibraryError(f"files that {path.name} lists are missing: {some_of(missing)}")
    notes = [f"Files listed a second time count once: {some_of(repeated)}."] if repeated else []
    return _read_exports(list(exports.values()), path.parent, wanted, notes, progress)


def _require_filled(heading: str, cells: list[str], fields: Fields) -> None:
    if not all(cells):
        places = (place for place, cell in zip(fields.places, cells, strict=True) if not cell)
        raise LibraryError(f'"{heading}" is blank in {some_of(places)}')


def find_listed(folder: Path, file: str) -> Path | None:
    """A manifest typed on Windows has backslashes, and letter case that need not match."""
    path = folder
    for part in PurePosixPath(file.replace("\\", "/")).parts:
        if not os.path.exists(path / part) and path.is_dir():  # noqa: PTH110 (no error for a name that is too long)
            alike = [entry for entry in path.iterdir() if entry.name.casefold() == part.casefold()]
            if len(alike) != 1:
                return None
            path = alike[0]
        else:
            path /= part
    return path if path.is_file() else None


def read_folder(folder: Path, wanted: Wanted, progress: Progress) -> Entries:
    if wanted.target is not None:
        raise LibraryError(f'a folder gives no values: list its files in a table with "file" and "{wanted.target}"')
    exports, skipped, loose = [], [], []
    for path in _files_under(folder):
        relative = path.relative_to(folder)
        name = storable(relative.as_posix())
        if not _may_be_a_sample(path):
            skipped.append(name)
        elif wanted.label is not None and len(relative.parts) == 1:
            loose.append(name)
        else:
            exports.append(_Export(path, name, None, label=storable(relative.parts[0])))
    if loose:
        raise LibraryError(
            f"these files lie in no class's subfolder: {some_of(loose)}. "
            "Move them, or if one of them is the library's table, name that instead of the folder"
        )
    notes = [f"Files that are no samples are left out: {some_of(skipped)}."] if skipped else []
    if wanted.label is not None:
        filled = {export.label for export in exports}
        classes = (storable(path.name) for path in folder.iterdir() if path.is_dir())
        if empty := sorted(name for name in classes if name not in filled and not _HIDDEN_FOLDER.match(name)):
            notes.append(f"Subfolders without exports give no class: {some_of(empty)}.")
    return _read_exports(exports, folder, wanted, notes, progress)


def _may_be_a_sample(path: Path) -> bool:
    if _DOCUMENT.search(path.name) or is_certainly_no_sample(path.name):
        return False
    if is_sample_name(path.name):
        return True
    try:
        return shows_spectra(file_bytes(path), path.name)
    except OSError:
        return False


def _files_under(folder: Path, visited: frozenset[Path] = frozenset()) -> list[Path]:
    # A link may lead back up the tree.
    if (real := folder.resolve()) in visited:
        return []
    paths = sorted(folder.iterdir())
    images = envi_exports(path.name for path in paths if path.is_file()).values()
    companions = {name for image in images for name in image.names[1:]}
    files = []
    for path in paths:
        if not path.is_dir():
            files += [] if path.name in companions or camera_note(path) else [path]
        elif not _HIDDEN_FOLDER.match(path.name):
            files += _files_under(path, visited | {real})
    return files


def _read_exports(exports: list[_Export], root: Path, wanted: Wanted, notes: list[str], progress: Progress) -> Entries:
    ids: list[str] = []
    runs, owners, faults, no_samples = [], [], [], []
    for done, export in enumerate(exports, 1):
        try:
            found = read_file(export.path)
        except NotASampleError:
            no_samples.append(export.name)
        except ReadError as error:
            faults.append(f"{export.name}: {error}")
        else:
            for run in found:
                runs.append((export.name, run))
                own_ids = None if export.sample_id else run.sample_ids
                ids += own_ids or [export.sample_id or storable(_sample_of(export.path, root))] * len(run)
                owners += [export] * len(run)
        progress("Reading the library", done, len(exports))
    if faults:
        raise LibraryError("files of the library cannot be read:\n  " + some_of(faults, separator="\n  "))
    if no_samples:
        notes.append(f"Files that hold no sample are left out: {some_of(no_samples)}.")
    return Entries(
        runs,
        ids,
        sources=[export.name for export in owners],
        labels=None if wanted.label is None else [export.label for export in owners],
        targets=None if wanted.target is None else [export.target for export in owners],
        notes=tuple(notes),
    )


def _sample_of(path: Path, root: Path) -> str:
    """Repeats, and one measurement exported in two formats, are one sample."""
    folder = path.parent.relative_to(root) if path.is_relative_to(root) else path.parent
    return (folder / (repeat_set_name(path.name) or _WINLAB_ENDING.sub("", path.stem))).as_posix()
