"""The table of blank and spiked samples: its columns are `file`, `matrix` and `level`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from specwatch.judging.file_sets import MAP_PATTERN, Together, sample_key
from specwatch_drivers.errors import ReadError
from specwatch_drivers.mapping import file_bytes
from specwatch_drivers.reading import read_described
from specwatch_drivers.tables.fields import Fields, key_of
from specwatch_drivers.tables.manifest import ManifestError
from specwatch_models.library.answers import one_spelling, parse_targets
from specwatch_models.library.entries import some_of
from specwatch_models.library.exports import find_listed
from specwatch_models.library.library import LibraryError

_LEVEL_HEADING = re.compile(r"\s*level\s*(?:[(\[]([^()\[\]]*)[)\]]|(%))?\s*", re.IGNORECASE)
_BLANK = frozenset({"blank", "clean", "none", "negative"})


@dataclass(frozen=True)
class PlannedSample:
    files: dict[str, Path]  # by their names in the table
    together: Together
    sample_id: str | None
    matrix: str
    level: float  # 0 for a blank


@dataclass(frozen=True)
class Plan:
    name: str
    samples: tuple[PlannedSample, ...]
    unit: str  # of the levels; with "%" they are held as fractions


def read_plan(path: Path) -> Plan | None:
    """None if the file is no such table, and so may be a library."""
    fields = _manifest(path)
    headings = (
        match for heading in (fields.headings if fields else ()) if (match := _LEVEL_HEADING.fullmatch(heading))
    )
    if (
        fields is None
        or (heading := next(headings, None)) is None
        or (fields.get("label") and not fields.get("matrix"))
    ):
        return None
    levels, unit = _levels(fields, heading[0], (heading[1] or heading[2] or "").strip())
    blank = [""] * len(fields.places)
    matrices = one_spelling([matrix or "not stated" for matrix in fields.get("matrix") or blank]).tolist()
    rows = zip(
        fields.places, fields.get("file") or blank, fields.get("sample_id") or blank, matrices, levels, strict=True
    )

    samples: dict[object, PlannedSample] = {}
    missing = []
    for place, name, sample_id, matrix, level in rows:
        if (found := find_listed(path.parent, name)) is None:
            missing.append(f"{name} ({place})")
            continue
        found = found.resolve()
        if (key := sample_key(found.as_posix(), map_pattern=MAP_PATTERN)) is None:
            raise LibraryError(f"{name} ({place}) is a document or picture: list the instrument's export")
        sample = samples.setdefault(
            key_of(sample_id) or key, PlannedSample({}, key.together, sample_id or None, matrix, level)
        )
        if (sample.matrix, sample.level) != (matrix, level):
            first = next(iter(sample.files))
            raise LibraryError(f"{first} and {name} ({place}) are one sample, but have another matrix or level")
        if found not in sample.files.values():
            sample.files[name] = found
    if missing:
        raise LibraryError(f"files that {path.name} lists are missing: {some_of(missing)}")
    return Plan(path.name, tuple(samples.values()), unit)


def _manifest(path: Path) -> Fields | None:
    # A table of spectra is far larger, and would be read twice.
    if not path.is_file() or path.stat().st_size > 2**21:
        return None
    try:
        read_described(file_bytes(path), path.name)
    except ManifestError as manifest:
        return manifest.fields
    except ReadError:
        pass
    return None


def _levels(fields: Fields, heading: str, unit: str) -> tuple[list[float], str]:
    cells = ["0" if cell.casefold() in _BLANK else cell for cell in fields.get(heading) or ()]
    places = one_spelling(list(fields.places))
    levels = parse_targets([cell.removesuffix("%").strip() for cell in cells], places, "level").tolist()
    # An empty cell may be a forgotten spike as well as a blank.
    if wrong := [place for place, level in zip(places, levels, strict=True) if not 0 <= level < math.inf]:
        raise LibraryError(f'"level" must be 0 for a blank, or the amount that was added: {some_of(wrong)}')
    in_percent = {cell.endswith("%") for cell, level in zip(cells, levels, strict=True) if level}
    if len(in_percent) > 1 and unit != "%":
        raise LibraryError('some cells of "level" have a % sign and some do not: write all in the same way')
    if unit == "%" or True in in_percent:
        return [float(f"{level / 100:.10g}") for level in levels], "%"
    return levels, unit
