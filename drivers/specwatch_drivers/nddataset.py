"""Spectra to and from SpectroChemPy's NDDataset, for notebooks."""

import atexit
import os
import shutil
import sys
import tempfile
import warnings
from functools import cache
from typing import Any, get_args

import numpy as np

from specwatch_drivers.errors import ConversionError
from specwatch_drivers.runs import with_settled_scale
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.units import Y_SYMBOLS, XUnit, YUnit
from specwatch_drivers.vocabulary import in_percent, x_unit_of, y_unit_of

_X_AXES: dict[XUnit, tuple[str, str | None]] = {
    "nm": ("wavelength", "nm"),
    "um": ("wavelength", "um"),
    "cm-1": ("wavenumber", "cm^-1"),
    "unknown": ("x", None),
}
# SpectroChemPy's "transmittance" is in percent.
_Y_UNITS: dict[YUnit, str] = {
    "absorbance": "absorbance",
    "transmittance": "absolute_transmittance",
    "percent_transmittance": "transmittance",
    "percent_reflectance": "percent",
    "kubelka_munk": "Kubelka_Munk",
    "counts": "count",
}
_OWN = "specwatch"
_KEPT = ("positions", "sample_ids", "names")


@cache
def spectrochempy() -> Any:
    """Import SpectroChemPy without its check for updates, its folder in the home folder, or its hooks.

    A program that has imported it already keeps it as it is.
    """
    if "spectrochempy" in sys.modules:
        return sys.modules["spectrochempy"]
    home = tempfile.mkdtemp(prefix="specwatch-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    os.environ["SCP_CHECK_UPDATES"] = "0"
    for variable in ("SCP_CONFIG_HOME", "SCP_LOGS", "SCP_PROJECTS_HOME"):
        os.environ.setdefault(variable, home)
    homes = {variable: os.environ.get(variable) for variable in ("HOME", "USERPROFILE")}
    hooks = sys.excepthook, warnings.showwarning, sys.stdout, sys.stderr
    os.environ.update(dict.fromkeys(homes, home))
    try:
        import spectrochempy as module

        # It starts lazily, so make it start while its home is ours.
        module.NDDataset([0.0])
        module.preferences.datadir  # noqa: B018
    finally:
        sys.excepthook, warnings.showwarning, sys.stdout, sys.stderr = hooks
        for variable, value in homes.items():
            if value is None:
                del os.environ[variable]
            else:
                os.environ[variable] = value
    return module


def to_nddataset(spectra: Spectra) -> Any:
    """A copy, with spectra along y. What an NDDataset has no place for is kept in `meta.specwatch`."""
    scp = spectrochempy()
    title, unit = _X_AXES[spectra.x_unit]
    labels = spectra.sample_ids or spectra.names
    dataset = scp.NDDataset(np.array(spectra.y), units=_Y_UNITS.get(spectra.y_unit), title=Y_SYMBOLS[spectra.y_unit])
    # By default an even axis is rounded to four digits.
    x = scp.Coord(np.array(spectra.x), units=unit, title=title, rounding=False, sigdigits=12)
    dataset.set_coordset(y=scp.Coord(np.arange(len(spectra)), labels=labels and list(labels), title="spectrum"), x=x)
    dataset.name = spectra.origin.sample_name or "spectra"
    dataset.meta[_OWN] = {key: getattr(spectra, key) for key in (*_KEPT, "repeats", "origin", "y_unit")}
    return dataset


def from_nddataset(dataset: Any) -> Spectra:
    """Masked values become NaN. Rows that were taken from one of our datasets keep their samples and positions."""
    x = dataset.coord(dataset.dims[-1]) if dataset.coordset is not None else None
    if dataset.ndim > 2 or x is None or x.data is None or np.iscomplexobj(dataset.data):
        raise ConversionError("the dataset must hold real spectra in one or two dimensions, with an x axis")
    y = np.atleast_2d(np.where(dataset.mask, np.nan, np.asarray(dataset.data, dtype=float)))
    x_unit = x_unit_of(f"{x.units:~C}".replace("**", "^")) if x.units is not None else "unknown"
    if x_unit == "unknown" and x.units is not None:
        raise ConversionError(f"the x unit {x.units} is none of nm, µm and cm-1")
    rows = dataset.coord(dataset.dims[0]) if dataset.ndim == 2 else None
    own = dict(dataset.meta[_OWN] or {})
    y_unit = _y_unit(dataset)
    if own and rows is not None and rows.title == "spectrum":
        taken = np.asarray(rows.data, dtype=int)
        positions, ids, names = (own[key] for key in _KEPT)
        return Spectra(
            np.array(x.data, dtype=float),
            y,
            x_unit,
            y_unit,
            None if positions is None else np.asarray(positions)[taken],
            ids and tuple(ids[row] for row in taken),
            names and tuple(names[row] for row in taken),
            own["repeats"],
            own["origin"],
        )
    labels = None if rows is None or rows.labels is None else np.asarray(rows.labels).reshape(len(y), -1)[:, -1]
    origin = own.get("origin") or Origin("NDDataset", sample_name=dataset.name)
    names = None if labels is None else tuple(map(str, labels))
    spectra = Spectra(np.array(x.data, dtype=float), y, x_unit, y_unit, names=names, origin=origin)
    return spectra if str(dataset.units) == "absolute_transmittance" else with_settled_scale(spectra)


def _y_unit(dataset: Any) -> YUnit:
    """The unit says most, since converting a dataset changes it; the title tells the rest."""
    unit = "" if dataset.units is None else f"{dataset.units:D}"
    by_title = y_unit_of(dataset.title)
    if unit == "percent":
        return in_percent(by_title)
    return next((ours for ours in get_args(YUnit) if _Y_UNITS.get(ours) == unit), by_title)
