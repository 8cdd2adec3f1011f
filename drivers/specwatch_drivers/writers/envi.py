"""ENVI images, as the simulator delivers them."""

import numpy as np

from specwatch_drivers.readers.envi import DATA_TYPES, INTERLEAVES, OWN_UNIT
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import XUnit
from specwatch_drivers.vocabulary import SIMULATED_MARK

_X_UNITS: dict[XUnit, str] = {"nm": "Nanometers", "um": "Micrometers", "cm-1": "Wavenumber", "unknown": "Unknown"}
_CODES = {kind: code for code, kind in DATA_TYPES.items()}


def envi_files(
    spectra: Spectra, name: str, *, interleave: str = "bil", dtype: str = "<f4", scale: float = 1.0
) -> dict[str, bytes]:
    """The content of `name`.raw and `name`.hdr. The values are stored times `scale`, as integers need."""
    image, kind = spectra.image, np.dtype(dtype)
    if image is None:
        raise ValueError("the spectra are no image")
    values = np.asarray(spectra.y).reshape(image.rows, image.columns, -1)
    values = values if scale == 1 else values * scale
    if kind.kind != "f":
        values = np.rint(values)
        if not np.iinfo(kind).min <= values.min() <= values.max() <= np.iinfo(kind).max:
            raise ValueError(f"the values do not fit {kind.name}")
    entries = {
        "description": spectra.origin.simulated and [SIMULATED_MARK],
        "samples": image.columns,
        "lines": image.rows,
        "bands": spectra.x.size,
        "header offset": "0",
        "file type": "ENVI Standard",
        "data type": _CODES[kind.str[1:]],
        "interleave": interleave,
        "byte order": "1" if kind.str[0] == ">" else "0",
        "pixel size": image.pixel_um and [side / 1e6 for side in image.pixel_um],
        "data gain values": scale != 1 and [1 / scale] * spectra.x.size,
        OWN_UNIT: spectra.y_unit != "unknown" and spectra.y_unit,
        "wavelength units": _X_UNITS[spectra.x_unit],
        "wavelength": spectra.x.tolist(),
    }
    lines = [
        f"{key} = {{{', '.join(map(str, value))}}}" if isinstance(value, list) else f"{key} = {value}"
        for key, value in entries.items()
        if value
    ]
    data = values.transpose(INTERLEAVES[interleave]).astype(kind, order="C").tobytes()
    return {f"{name}.raw": data, f"{name}.hdr": "\n".join(["ENVI", *lines, ""]).encode()}
