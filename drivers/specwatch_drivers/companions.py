"""Which files make up one export. Only ENVI images have several: header and data, and Specim's references.

An export goes by the name of its header. Its other files are its companions, and are no samples.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

# Where one header fits several files, the earlier ending is taken.
_DATA_ENDINGS = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".bin", ".cube", ".hyspex", ".sli", "")
# What a camera's program saves with an image: settings, logs and a preview.
_NOTE_ENDINGS = (".xml", ".xsl", ".log", ".nav", ".validated", ".png", ".jpg")


class Reference(StrEnum):
    """By the start of its name."""

    DARK = "darkref_"
    WHITE = "whiteref_"
    DARK_OF_WHITE = "whitedarkref_"  # where the white was taken with another exposure


@dataclass(frozen=True)
class EnviPair:
    header: str
    data: str | None  # None while it is missing


@dataclass(frozen=True)
class EnviFiles:
    image: EnviPair
    references: dict[Reference, EnviPair]

    @property
    def names(self) -> list[str]:
        """The image's header comes first."""
        pairs = self.image, *self.references.values()
        return [name for pair in pairs for name in (pair.header, pair.data) if name is not None]


def is_header_name(name: str) -> bool:
    return name.lower().endswith(".hdr")


def may_be_envi_data(name: str) -> bool:
    """By its name alone, so its header may be yet to come. Text exports can have these names too."""
    return "." not in name or name.lower().endswith(_DATA_ENDINGS[:-1])


def is_reference_name(name: str) -> bool:
    return name.lower().startswith(tuple(Reference)) and (is_header_name(name) or may_be_envi_data(name))


def may_be_camera_note(name: str) -> bool:
    return name.lower().endswith(_NOTE_ENDINGS)


def camera_note(path: Path) -> str | None:
    """What the file is likely to be, if it lies beside an image of its name, or in or around Specim's `capture`."""
    if not may_be_camera_note(path.name):
        return None
    signs = path.parent / "capture", path.parent.parent / "capture", path.with_suffix(".hdr"), path.with_suffix(".HDR")
    return "a camera's note on an image" if any(map(os.path.exists, signs)) else None


def envi_exports(names: Iterable[str]) -> dict[str, EnviFiles]:
    """The ENVI exports among the names of one folder's files, by the name of the header."""
    present = set(names)
    by_lower = {name.lower(): name for name in sorted(present)}

    def find(name: str) -> str | None:
        return name if name in present else by_lower.get(name.lower())

    def pair(header: str) -> EnviPair:
        # `NAME.raw.hdr` goes with `NAME.raw`, and `NAME.hdr` with any.
        stem = header[:-4]
        endings = ("",) if stem.lower().endswith(_DATA_ENDINGS[:-1]) else _DATA_ENDINGS
        return EnviPair(header, next(filter(None, (find(stem + ending) for ending in endings)), None))

    return {
        header: EnviFiles(pair(header), {kind: pair(own) for kind in Reference if (own := find(kind.upper() + header))})
        for header in sorted(present)
        if is_header_name(header) and not is_reference_name(header)
    }


def export_files(path: Path) -> list[Path]:
    """The files of the export to which this one belongs, or belonged until now. The one that names it is first."""
    if not path.name:
        return [path]
    headers = (path.with_name(stem + ending) for stem in (path.stem, path.name) for ending in (".hdr", ".HDR"))
    # Listing a large folder for each of its files would be slow.
    if is_header_name(path.name) or (may_be_envi_data(path.name) and any(map(os.path.exists, headers))):
        stem = path.name.lower().partition(".")[0].rpartition("ref_")[2]
        with os.scandir(path.parent) as entries:
            names = [entry.name for entry in entries if stem in entry.name.lower() and entry.is_file()]
        for files in envi_exports([*names, path.name]).values():
            if path.name in files.names:
                return [path.with_name(name) for name in files.names]
    return [path]


def export_of(path: Path) -> Path:
    """The header for an image's data file, and any other file itself."""
    return path if is_header_name(path.name) or is_reference_name(path.name) else export_files(path)[0]


def image_part(path: Path) -> str | None:
    """What the file is, if it is a part of an image and no export of its own."""
    if is_reference_name(path.name):
        return "the dark or white reference of an image"
    return None if (first := export_of(path)) == path else f"the data of the image {first.name}"
