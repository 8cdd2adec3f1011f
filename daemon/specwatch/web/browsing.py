"""Looking through the data folders, to choose an export folder or a library."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from flask import abort, request

from specwatch.config.data_folders import OutsideError
from specwatch.web.site import site
from specwatch_drivers.names import is_certainly_no_sample

_MAX_LISTED = 200


@dataclass
class Listing:
    path: Path | None  # None for the list of the data folders themselves
    parent: str | None = None
    folders: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    is_cut: bool = False


def asked_listing(*, with_files: bool) -> Listing:
    data = site().data_folders
    roots = [Path(root) for root in data.roots]
    # Windows's Explorer puts quotes around a path that it copies.
    given = request.args.get("path", "").strip().strip('"') or (str(roots[0]) if len(roots) == 1 else "")
    if not given:
        return Listing(None, folders=roots)
    path = data.admit(given)
    try:
        path, chosen = (path.parent, [path]) if path.is_file() else (path, [])
        entries = chosen or sorted(path.iterdir(), key=lambda entry: entry.name.casefold())
    except OSError as error:
        abort(404, f"specwatch cannot open the folder {path}: {error.strerror}.")
    listing = Listing(path, str(path.parent) if path not in roots else "" if len(roots) > 1 else None)
    for entry in entries:
        with suppress(OutsideError, OSError):
            is_folder = entry.is_dir()
            if entry.name.startswith(".") or not (is_folder or (with_files and not is_certainly_no_sample(entry.name))):
                continue
            if len(kept := listing.folders if is_folder else listing.files) >= _MAX_LISTED:
                listing.is_cut = True
            elif data.admit(entry):
                kept.append(entry)
    return listing
