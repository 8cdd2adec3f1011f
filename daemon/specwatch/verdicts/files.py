"""The two files that go beside an export."""

import hashlib
import os
from pathlib import Path

from specwatch.verdicts.verdict import Verdict

VERDICT_SUFFIXES = (".verdict.json", ".verdict.html")
# File systems allow 255 bytes.
_LONGEST_STEM = 255 - len(VERDICT_SUFFIXES[0])


def verdict_paths(export_path: Path) -> tuple[Path, Path]:
    """The JSON file and the page."""
    json_name, page_name = verdict_names(export_path.name)
    return export_path.with_name(json_name), export_path.with_name(page_name)


def verdict_names(name: str) -> tuple[str, str]:
    """A name that leaves no room for the suffix is cut, and told from others by its hash."""
    if len(whole := os.fsencode(name)) > _LONGEST_STEM:
        name = f"{whole[:200].decode(errors='ignore')}~{hashlib.sha256(whole).hexdigest()[:16]}"
    return name + VERDICT_SUFFIXES[0], name + VERDICT_SUFFIXES[1]


def verdict_json(verdict: Verdict) -> bytes:
    return verdict.model_dump_json(indent=2).encode() + b"\n"
