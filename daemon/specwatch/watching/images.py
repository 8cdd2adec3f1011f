"""An image is several files and one export. A change of any of them is a change of its header."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from specwatch.judging.export import status_behind_links
from specwatch_drivers.companions import (
    envi_exports,
    export_files,
    image_part,
    is_header_name,
    is_reference_name,
    may_be_camera_note,
    may_be_envi_data,
)
from specwatch_drivers.filesystem import lstat

# Of each part. It changes only when the file stops being one, and must then be looked at on its own.
PART_SIGNATURE = "0:1:1"


def may_await_other_files(name: str) -> bool:
    """What cannot be judged alone may turn out to be of an image whose other files are still on their way."""
    return may_be_of_an_image(name) or may_be_camera_note(name)


def may_be_of_an_image(name: str) -> bool:
    return is_header_name(name) or may_be_envi_data(name)


def export_status(path: Path) -> os.stat_result:
    """For `signature_of`: like `lstat`, but a header's status covers all the files of its image."""
    status = lstat(path)
    if image_part(path):
        return _of_a_part(status)
    return _together(status, export_files(path)[1:]) if is_header_name(path.name) else status


def export_statuses(folder: Path, files: Sequence[str], links: Sequence[str]) -> Iterator[tuple[str, os.stat_result]]:
    """The same for all such files of a folder, which is then listed only once. Links may be parts."""
    images = envi_exports([*files, *links])
    parts = {name for image in images.values() for name in image.names[1:]}
    for name in files:
        with suppress(FileNotFoundError):
            status = lstat(folder / name)
            if name in images:
                yield name, _together(status, [folder / part for part in images[name].names[1:]])
            else:
                yield name, _of_a_part(status) if name in parts or is_reference_name(name) else status


def header_of(root: Path, path: str) -> str | None:
    """The export that a file is a part of, or was until it went."""
    folder, slash, name = path.rpartition("/")
    if may_be_envi_data(name) or is_reference_name(name):
        with suppress(OSError):
            if (header := export_files(root / path)[0].name) != name:
                return folder + slash + header
    return None


def _together(header: os.stat_result, parts: Sequence[Path]) -> os.stat_result:
    statuses = [header]
    for part in parts:
        with suppress(FileNotFoundError):
            statuses.append(status_behind_links(part))
    # A sum, since a part that is replaced by an older file leaves the latest time as it was.
    changed = sum(status.st_mtime_ns + status.st_ctime_ns for status in statuses)
    latest = max(statuses, key=lambda status: status.st_mtime_ns)
    return _status(header, sum(status.st_size for status in statuses), latest.st_mtime, latest.st_mtime_ns, changed)


def _of_a_part(status: os.stat_result) -> os.stat_result:
    size, modified, changed = map(int, PART_SIGNATURE.split(":"))
    return _status(status, size, status.st_mtime, modified, changed)


def _status(like: os.stat_result, size: int, modified: float, modified_ns: int, changed_ns: int) -> os.stat_result:
    times = {"st_mtime": modified, "st_mtime_ns": modified_ns, "st_ctime_ns": changed_ns}
    return os.stat_result((*like[:6], size, *like[7:]), times)
