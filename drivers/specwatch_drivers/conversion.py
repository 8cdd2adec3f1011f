"""Conversion of units and axes: the one way by which spectra reach a model, in training and in judging."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.errors import ConversionError
from specwatch_drivers.spectra import Floats, Integers, Mask, Spectra
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS, XUnit, YUnit

_NM_PER_UNIT = {"nm": 1.0, "um": 1e3}
_NM_PER_CM = 1e7
_RATIO_SCALE = {
    "transmittance": 1.0,
    "reflectance": 1.0,
    "percent_transmittance": 100.0,
    "percent_reflectance": 100.0,
}
_LOGARITHMIC = ("absorbance", "log_inverse_reflectance")
# Exports round their axes, so an end may fall short by this share of a step.
_END_TOLERANCE = 0.05
# The shares of a spectrum's points that may be interpolated: anywhere, and where it is ten times darker than its best.
_MAX_REPAIRED, _MAX_DARK, _DARK_ABSORBANCE = 0.04, 1 / 3, 1.0
# Interpolating over a hole this many steps wide would invent the spectrum.
_MAX_GAP_STEPS = 8.0


@dataclass(frozen=True, eq=False)
class Grid:
    """An ascending axis and the units of both directions."""

    x: Floats
    x_unit: XUnit
    y_unit: YUnit


def convert_x(x: Floats, source: XUnit, target: XUnit) -> Floats:
    """Give the same points in another unit, in the same order."""
    if source == target:
        return x
    if "unknown" in (source, target):
        raise ConversionError("the x unit is not stated: give it with --x-unit")
    if "cm-1" in (source, target) and np.any(x <= 0):
        raise ConversionError("an axis that reaches zero cannot be turned between wavenumber and wavelength")
    nm = _NM_PER_CM / x if source == "cm-1" else x * _NM_PER_UNIT[source]
    return _NM_PER_CM / nm if target == "cm-1" else nm / _NM_PER_UNIT[target]


def convert_y(y: Floats, source: YUnit, target: YUnit) -> Floats:
    """Give the values in another unit. A point that has no logarithm comes out as not finite."""
    _require_convertible(source, target)
    if source == target or (source in _LOGARITHMIC and target in _LOGARITHMIC):
        return y
    with np.errstate(all="ignore"):
        if source in _LOGARITHMIC:
            ratio = 10.0**-y
        elif source == "kubelka_munk":
            # The root of (1 - R)² / 2R = y, in the form that keeps its digits for dark samples.
            ratio = np.where(y >= 0, 1 / (1 + y + np.sqrt(y * (y + 2))), np.nan)
        else:
            ratio = y / _RATIO_SCALE[source]
        if target in _LOGARITHMIC:
            logarithm: Floats = -np.log10(ratio)
            return logarithm
        if target == "kubelka_munk":
            return np.where(ratio > 0, (1 - ratio) ** 2 / (2 * ratio), np.nan)
        return ratio * _RATIO_SCALE[target]


def _require_convertible(source: YUnit, target: YUnit) -> None:
    if source == target:
        return
    if "unknown" in (source, target):
        raise ConversionError("the y unit is not stated: give it with --y-unit")
    if source == "counts":
        raise ConversionError(f"counts become {Y_SYMBOLS[target]} only with a dark and a reference spectrum")
    if target == "counts":
        raise ConversionError(f"{Y_SYMBOLS[source]} cannot be turned back into counts")


def linear_unit(y_unit: YUnit, reflection: bool | None = None) -> YUnit:
    """The unit in which such spectra are about proportional to composition, and so are averaged and modelled."""
    if y_unit in _RATIO_SCALE:
        return "log_inverse_reflectance" if reflection or "reflectance" in y_unit else "absorbance"
    return y_unit


@dataclass(frozen=True, eq=False)
class Conversion:
    """The way from one source axis to a grid, worked out once and applied to any number of spectra."""

    source_y_unit: YUnit
    grid: Grid
    below: Integers  # (grid points,) source column on each side of a grid point
    above: Integers
    weight: Floats  # (grid points,) share of the column above
    steps: tuple[str, ...]  # what is done, in words

    def apply(self, y: Floats) -> tuple[Floats, Mask]:
        """Give (spectra, grid points) values and which spectra are valid. Invalid ones are all zero."""
        return self.apply_repairing(y, repair=False)[:2]

    def apply_repairing(self, y: Floats, *, repair: bool) -> tuple[Floats, Mask, int]:
        """With `repair`, a spectrum stays valid if a few of its points can be interpolated. Counts those spectra."""
        values = convert_y(np.take(y, self.below, axis=1), self.source_y_unit, self.grid.y_unit)
        if self.weight.any():
            above = convert_y(np.take(y, self.above, axis=1), self.source_y_unit, self.grid.y_unit)
            with np.errstate(all="ignore"):
                above -= values
                above *= self.weight.astype(above.dtype)
                values += above
        # No measurement is this large, and squares of larger values overflow single precision.
        valid = np.asarray((np.abs(values) < 1e15).all(axis=1))
        faulty = np.flatnonzero(~valid)
        for row in faulty if repair else ():
            valid[row] = _repair(values[row], logarithmic=self.grid.y_unit in _LOGARITHMIC)
        values[~valid] = 0
        return values, valid, int(valid[faulty].sum())


def _repair(values: Floats, *, logarithmic: bool) -> bool:
    good = np.isfinite(values)
    if good.mean() < 1 - _MAX_DARK or np.abs(values[good]).max() >= 1e15:
        return False
    points = np.arange(values.size)
    filled = np.interp(points, points[good], values[good])
    # Where a spectrum is dark, its noise reaches zero, and nothing is lost that was not lost already.
    lost = ~good & ~(logarithmic & (filled > values[good].min() + _DARK_ABSORBANCE))
    if np.count_nonzero(lost) > _MAX_REPAIRED * values.size:
        return False
    values[:] = filled
    return True


def plan_conversion(spectra: Spectra, grid: Grid) -> Conversion:
    """Plan linear interpolation onto the grid. Raises ConversionError rather than extrapolate."""
    _require_convertible(spectra.y_unit, grid.y_unit)
    # Some FT-IR axes run down to 0 cm-1, which has no wavelength.
    columns = np.flatnonzero((spectra.x > 0) | (spectra.x_unit == grid.x_unit))
    x = convert_x(spectra.x[columns].astype(np.float64), spectra.x_unit, grid.x_unit)
    x, first = np.unique(x, return_index=True)
    columns = columns[first]
    _require_cover(x, grid)

    upper = np.clip(np.searchsorted(x, grid.x), 1, x.size - 1)
    gap = x[upper] - x[upper - 1]
    weight = np.clip((grid.x - x[upper - 1]) / gap, 0, 1)
    # On a source point, leave its neighbour out: it may have no logarithm.
    on_upper, on_lower = weight > 1 - 1e-9, weight < 1e-9
    between = ~(on_upper | on_lower)
    _require_no_hole(x, grid, upper, between)

    steps = []
    if spectra.y_unit != grid.y_unit:
        steps.append(f"{Y_SYMBOLS[spectra.y_unit]} to {Y_SYMBOLS[grid.y_unit]}")
    if spectra.x_unit != grid.x_unit:
        steps.append(f"{X_SYMBOLS[spectra.x_unit]} to {X_SYMBOLS[grid.x_unit]}")
    if between.any():
        steps.append(f"interpolated to {grid.x.size} points, {describe_range(grid.x, grid.x_unit)}")
    return Conversion(
        spectra.y_unit,
        grid,
        below=columns[np.where(on_upper, upper, upper - 1)],
        above=columns[np.where(on_lower, upper - 1, upper)],
        weight=np.where(between, weight, 0.0),
        steps=tuple(steps),
    )


def describe_range(x: Floats, unit: XUnit) -> str:
    return f"{x.min():.6g}-{x.max():.6g} {X_SYMBOLS[unit]}"


def _require_cover(x: Floats, grid: Grid) -> None:
    needed = describe_range(grid.x, grid.x_unit)
    if x.size < 2:
        raise ConversionError(f"the spectra have fewer than two points, but {needed} is needed")
    low = x[0] - _END_TOLERANCE * min(x[1] - x[0], grid.x[1] - grid.x[0])
    high = x[-1] + _END_TOLERANCE * min(x[-1] - x[-2], grid.x[-1] - grid.x[-2])
    if grid.x[0] < low or grid.x[-1] > high:
        raise ConversionError(f"the spectra cover {describe_range(x, grid.x_unit)}, but {needed} is needed")


def _require_no_hole(x: Floats, grid: Grid, upper: Integers, between: Mask) -> None:
    grid_steps = np.diff(grid.x)
    grid_step = np.maximum(np.r_[grid_steps[0], grid_steps], np.r_[grid_steps, grid_steps[-1]])
    steps = np.diff(x)
    gap = steps[upper - 1]
    neighbour = np.minimum(steps[np.maximum(upper - 2, 0)], steps[np.minimum(upper, steps.size - 1)])
    hole = between & (gap > _MAX_GAP_STEPS * np.maximum(grid_step, neighbour))
    if hole.any():
        at = upper[hole][0]
        raise ConversionError(f"the spectra have no points in {describe_range(x[at - 1 : at + 1], grid.x_unit)}")
