"""Spectra in the units in which they are to be written, on their own points."""

from dataclasses import replace

import numpy as np

from specwatch_drivers.averaging import average_repeats
from specwatch_drivers.conversion import convert_x, convert_y
from specwatch_drivers.errors import ConversionError
from specwatch_drivers.runs import with_assumptions
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import Y_SYMBOLS, XUnit, YUnit


def in_units(run: Spectra, x_unit: XUnit | None, y_unit: YUnit | None, *, average: bool = False) -> Spectra:
    """A unit that is not given stays. The mean is taken in the linear unit, whichever is written."""
    if "unknown" in (x_unit, y_unit):
        raise ConversionError('"unknown" is no unit to convert to')
    x_unit, y_unit = x_unit or run.x_unit, y_unit or run.y_unit
    run = replace(run, y=np.asarray(run.y))
    if average and len(run) > 1:
        run = average_repeats(run)
    if x_unit != run.x_unit and (run.x <= 0).any() and "cm-1" in (x_unit, run.x_unit):
        run = replace(run, x=run.x[run.x > 0], y=run.y[:, run.x > 0])
        run = with_assumptions(run, "Points at or below zero on the x axis have no counterpart, and are left out.")
    x, y = convert_x(run.x, run.x_unit, x_unit), convert_y(run.y, run.y_unit, y_unit)
    run = replace(run, x=x, y=y, x_unit=x_unit, y_unit=y_unit)
    if missing := np.count_nonzero(~np.isfinite(y)):
        return with_assumptions(
            run, f"Points without a value as {Y_SYMBOLS[y_unit]} are written as missing: {missing:,}."
        )
    return run
