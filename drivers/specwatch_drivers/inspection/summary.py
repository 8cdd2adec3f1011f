"""What was read from a file, as JSON and as lines for the terminal."""

from dataclasses import asdict
from typing import Any

import numpy as np

from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS

Summary = dict[str, Any]

_CHUNK_VALUES = 1_000_000
_NAMES_SHOWN = 6


def summarise(run: Spectra) -> Summary:
    low, high, missing = np.inf, -np.inf, 0
    chunk = max(1, _CHUNK_VALUES // run.x.size)
    for start in range(0, len(run), chunk):
        part = run.y[start : start + chunk]
        finite = part[np.isfinite(part)]
        low, high = min(low, finite.min(initial=np.inf)), max(high, finite.max(initial=-np.inf))
        missing += part.size - finite.size
    origin = run.origin
    return {
        **asdict(origin),
        "measured_at": origin.measured_at and origin.measured_at.isoformat(),
        "spectra": len(run),
        "points": run.x.size,
        "x_unit": run.x_unit,
        "x_first": float(run.x[0]),
        "x_last": float(run.x[-1]),
        "y_unit": run.y_unit,
        "y_min": float(low) if low <= high else None,
        "y_max": float(high) if low <= high else None,
        "missing_values": missing,
        "map": _map_shape(run),
        "samples": run.sample_ids and len(set(run.sample_ids)),
        "names": run.names,
        "repeats": run.repeats,
    }


def _map_shape(run: Spectra) -> dict[str, int] | None:
    if run.image:
        return {"columns": run.image.columns, "rows": run.image.rows}
    if run.positions is None:
        return None
    columns, rows = (np.unique(axis).size for axis in run.positions.T)
    return {"columns": columns, "rows": rows}


def summary_lines(summaries: list[Summary]) -> list[str]:
    """The runs of one file. What a run shares with the one before it is not said again."""
    lines: list[str] = []
    earlier: list[tuple[str, str]] = []
    for summary in summaries:
        about, numbers = _about(summary), _numbers(summary)
        lines += [""] * bool(lines)
        lines += [f"  {key:<11} {text}" for key, text in [*(item for item in about if item not in earlier), *numbers]]
        earlier = about
    return lines


def _about(summary: Summary) -> list[tuple[str, str]]:
    items = [
        ("Format", summary["format"] + (", simulated" if summary["simulated"] else "")),
        ("Complete", "yes" if summary["proven_complete"] else "the file cannot show it"),
        ("Sample", summary["sample_name"]),
        ("Instrument", summary["instrument"]),
        ("Operator", summary["operator"]),
        ("Measured", summary["measured_at"] and summary["measured_at"].replace("T", " ")),
        ("Scans", summary["scans"]),
        ("Geometry", {True: "reflection", False: "transmission", None: None}[summary["reflection"]]),
        *(("Note", assumption) for assumption in summary["assumptions"]),
    ]
    return [(key, " ".join(str(text).split())) for key, text in items if text]


def _numbers(summary: Summary) -> list[tuple[str, str]]:
    count = f"{summary['spectra']:,}"
    if (shape := summary["map"]) and summary["spectra"] > 1:
        filled = shape["columns"] * shape["rows"] == summary["spectra"]
        count += f", a map of {shape['columns']} columns and {shape['rows']} rows" if filled else ", with positions"
    count += f", {summary['samples']:,} sample ids" if summary["samples"] else ""
    count += ", repeats of one measurement" if summary["repeats"] else ""
    values = "no values" if summary["y_min"] is None else f"{summary['y_min']:.5g} to {summary['y_max']:.5g}"
    values += f", {summary['missing_values']:,} values missing" if summary["missing_values"] else ""
    x_range = f"{summary['x_first']:.6g} to {summary['x_last']:.6g} {X_SYMBOLS[summary['x_unit']]}"
    items = [
        ("Spectra", count),
        ("x", f"{x_range}, {summary['points']:,} points"),
        ("y", f"{Y_SYMBOLS[summary['y_unit']]}, {values}"),
    ]
    if summary.get("particles") is not None:
        items.insert(1, ("Particles", f"{summary['particles']:,}"))
    if names := list(dict.fromkeys(summary["names"] or ())):
        items.insert(1, ("Names", ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")))
    return items
