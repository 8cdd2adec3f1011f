"""The two files that go beside an export."""

from pathlib import Path

from specwatch.verdicts.verdict import Verdict


def verdict_paths(export_path: Path) -> tuple[Path, Path]:
    """The JSON file and the page."""
    name = export_path.name
    return export_path.with_name(f"{name}.verdict.json"), export_path.with_name(f"{name}.verdict.html")


def verdict_json(verdict: Verdict) -> bytes:
    return verdict.model_dump_json(indent=2).encode() + b"\n"
