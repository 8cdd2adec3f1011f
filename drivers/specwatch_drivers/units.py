"""The names of units. Free of NumPy, so that the command line starts quickly."""

from typing import Literal

XUnit = Literal["nm", "cm-1", "um", "unknown"]
YUnit = Literal[
    "absorbance",
    "transmittance",
    "percent_transmittance",
    "reflectance",
    "percent_reflectance",
    "log_inverse_reflectance",
    "kubelka_munk",
    "counts",
    "unknown",
]

X_SYMBOLS: dict[XUnit, str] = {"nm": "nm", "cm-1": "cm-1", "um": "µm", "unknown": "(unit not stated)"}
Y_SYMBOLS: dict[YUnit, str] = {
    "absorbance": "absorbance",
    "transmittance": "T",
    "percent_transmittance": "%T",
    "reflectance": "R",
    "percent_reflectance": "%R",
    "log_inverse_reflectance": "log(1/R)",
    "kubelka_munk": "Kubelka-Munk",
    "counts": "counts",
    "unknown": "unit not stated",
}
