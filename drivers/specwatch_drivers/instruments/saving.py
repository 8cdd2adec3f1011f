"""Putting a measurement into the export folder."""

import re
from itertools import count
from os.path import lexists
from pathlib import Path

from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.jcamp import jcamp_bytes

# Leaves room for the time, and for the endings of the verdict files.
_NAME_BYTES = 120


def save_measurement(spectra: Spectra, folder: Path) -> Path:
    """Write SAMPLE_TIME.jdx, under a name that nothing has yet."""
    origin = spectra.origin
    stem = f"{file_stem(origin.sample_name or '')}_{origin.measured_at:%Y-%m-%dT%H%M%S}"
    data = jcamp_bytes(spectra)
    for number in count(1):
        path = folder / (f"{stem}.jdx" if number == 1 else f"{stem}({number}).jdx")
        # Renaming replaces what is there, so the name is claimed first, against other instruments.
        claim = folder / f".specwatch-{path.name}.tmp"
        try:
            claim.touch(exist_ok=False)
        except FileExistsError:
            continue
        try:
            if not lexists(path):
                write_atomically(path, data)
                break
        finally:
            claim.unlink(missing_ok=True)
    return path


def file_stem(text: str) -> str:
    """Letters, digits and hyphens only: the name cannot leave its folder, hide, or pass for a file to be skipped."""
    plain = re.sub(r"[^\w-]+", "_", text).strip("_-")
    return plain.encode()[:_NAME_BYTES].decode(errors="ignore") or "sample"
