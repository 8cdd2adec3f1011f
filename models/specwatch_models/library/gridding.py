"""Bringing all of a library's spectra onto one axis and unit."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from specwatch_drivers.conversion import Conversion, Grid, convert_x, describe_range, linear_unit, plan_conversion
from specwatch_drivers.errors import ConversionError
from specwatch_drivers.spectra import Floats, Mask, Spectra
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS, XUnit, YUnit
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import LibraryError

Runs = list[tuple[str, Spectra]]
_Item = TypeVar("_Item")

_SPECTRA_AT_ONCE = 2048
_MIN_POINTS = 3


def commonest(items: Iterable[_Item], default: _Item) -> _Item:
    counts = Counter(item for item in items if item != "unknown")
    return counts.most_common(1)[0][0] if counts else default


def assume_units(runs: Runs, x_unit: XUnit | None, y_unit: YUnit | None, grid: Grid | None) -> tuple[Runs, list[str]]:
    """Give a unit to spectra that state none: the one asked for, else the grid's, else that of the other files."""
    x = x_unit or (grid.x_unit if grid else commonest((run.x_unit for _, run in runs), "unknown"))
    y = y_unit or (grid.y_unit if grid else commonest((run.y_unit for _, run in runs), "unknown"))
    notes = []
    for axis, unit, symbol in (("x", x, X_SYMBOLS[x]), ("y", y, Y_SYMBOLS[y])):
        silent = [name for name, run in runs if getattr(run, f"{axis}_unit") == "unknown"]
        if silent and unit != "unknown":
            notes.append(f"No {axis} unit is stated in {some_of(silent)}: {symbol} is assumed.")

    def settle(run: Spectra) -> Spectra:
        return replace(
            run,
            x_unit=x if run.x_unit == "unknown" else run.x_unit,
            y_unit=y if run.y_unit == "unknown" else run.y_unit,
        )

    return [(name, settle(run)) for name, run in runs], notes


def choose_grid(runs: Runs) -> tuple[Grid, list[str]]:
    """The commonest axis, ascending, as far as all files cover it."""
    sharing: dict[tuple[XUnit, bytes], Runs] = defaultdict(list)
    for name, run in runs:
        sharing[run.x_unit, run.x.tobytes()].append((name, run))
    groups = sorted(sharing.values(), key=lambda group: (len(group), sum(len(run) for _, run in group)), reverse=True)
    unit = groups[0][0][1].x_unit
    axes = [_ascending(group[0][1], unit) for group in groups]
    starts_last = max(range(len(axes)), key=lambda at: axes[at][0])
    ends_first = min(range(len(axes)), key=lambda at: axes[at][-1])
    # Exports round their axes, which must not cost the end points.
    slack = 0.04 * min(np.diff(axis).min(initial=np.inf) for axis in axes)
    x = axes[0][(axes[0] >= axes[starts_last][0] - slack) & (axes[0] <= axes[ends_first][-1] + slack)]

    def coverage(at: int) -> str:
        return f"{describe_range(axes[at], unit)} in {some_of((name for name, _ in groups[at]), 3)}"

    limiting = "; ".join(map(coverage, dict.fromkeys((starts_last, ends_first))))
    if x.size < _MIN_POINTS:
        raise LibraryError(f"the library's spectra have no range in common: {limiting}")
    notes = []
    if x.size < axes[0].size:
        notes.append(f"Only {describe_range(x, unit)} is used, since some files cover no more: {limiting}.")
    y_unit = commonest((linear_unit(run.y_unit, run.origin.reflection) for _, run in runs), "unknown")
    return Grid(x, unit, y_unit), notes


def _ascending(run: Spectra, unit: XUnit) -> Floats:
    x = run.x if run.x_unit == unit else run.x[run.x > 0]
    return np.unique(convert_x(x.astype(np.float64), run.x_unit, unit)) if x.size else np.zeros(1)


def onto_grid(runs: Runs, grid: Grid, *, repair: bool) -> tuple[Floats, Mask, int]:
    """The values of all spectra on the grid, which spectra are valid there, and how many were repaired."""
    count = sum(len(run) for _, run in runs)
    y, valid = np.empty((count, grid.x.size)), np.empty(count, dtype=bool)
    plans: dict[tuple[XUnit, YUnit, bytes], Conversion] = {}
    faults: dict[str, list[str]] = defaultdict(list)
    at = repaired = 0
    for name, run in runs:
        key = run.x_unit, run.y_unit, run.x.tobytes()
        if key not in plans:
            try:
                plans[key] = plan_conversion(_as_the_grid_knows_it(run, grid), grid)
            except ConversionError as error:
                faults[str(error)].append(name)
                continue
        for start in range(0, len(run), _SPECTRA_AT_ONCE):
            part = run.y[start : start + _SPECTRA_AT_ONCE]
            rows = slice(at, at := at + len(part))
            y[rows], valid[rows], mended = plans[key].apply_repairing(part, repair=repair)
            repaired += mended
    if faults:
        raise LibraryError(some_of((f"{some_of(names)}: {fault}" for fault, names in faults.items()), separator="\n"))
    return y, valid, repaired


def _as_the_grid_knows_it(run: Spectra, grid: Grid) -> Spectra:
    """A grid without a unit takes values as they are."""
    return replace(
        run,
        x_unit="unknown" if grid.x_unit == "unknown" else run.x_unit,
        y_unit="unknown" if grid.y_unit == "unknown" else run.y_unit,
    )
