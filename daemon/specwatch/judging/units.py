"""Settling the units of spectra whose file leaves them open."""

from dataclasses import replace
from pathlib import Path

from specwatch.judging.settings import JudgingSettings
from specwatch_drivers.counts import counts_to_transmittance
from specwatch_drivers.errors import ConversionError, ReadError
from specwatch_drivers.reading import read
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS
from specwatch_models.model import Model

_REFLECTED = ("reflectance", "percent_reflectance", "log_inverse_reflectance", "kubelka_munk")
_TRANSMITTED = ("transmittance", "percent_transmittance")


def settle_units(spectra: Spectra, model: Model, settings: JudgingSettings) -> tuple[Spectra, list[str]]:
    """Give the spectra in units that convert to the model's, and what had to be assumed for that."""
    assumed = []
    if spectra.x_unit == "unknown" and (x_unit := settings.x_unit or model.source_x_unit) != "unknown":
        spectra = replace(spectra, x_unit=x_unit)
        assumed.append(f"The file states no x unit; {X_SYMBOLS[x_unit]} was taken {_whence(settings.x_unit)}.")
    set_unit = settings.y_unit or ("counts" if settings.dark else None)
    if spectra.y_unit == "unknown" and (y_unit := set_unit or model.source_y_unit) != "unknown":
        spectra = replace(spectra, y_unit=y_unit)
        assumed.append(f"The file states no y unit; {Y_SYMBOLS[y_unit]} was taken {_whence(set_unit)}.")
    if spectra.y_unit == "counts" and model.y_unit != "counts" and (pair := read_dark_and_reference(settings)):
        assert settings.dark and settings.reference
        spectra = counts_to_transmittance(spectra, *pair)
        assumed.append(
            f"Counts were set against the dark {settings.dark.name} and reference {settings.reference.name}."
        )
    elif (spectra.origin.reflection is False or spectra.y_unit in _TRANSMITTED) and (
        model.y_unit in _REFLECTED and not spectra.origin.reflection
    ):
        assumed.append("The file says transmission and the library was measured in reflection; both were taken alike.")

    if model.x_unit == "unknown":
        spectra = replace(spectra, x_unit="unknown")
        assumed.append("The model's library states no x unit, so the file's axis was taken to be in the same.")
    if model.y_unit == "unknown":
        spectra = replace(spectra, y_unit="unknown")
        assumed.append("The model's library states no y unit, so the file's values were taken to be in the same.")
    return spectra, assumed


def read_dark_and_reference(settings: JudgingSettings) -> tuple[Spectra, Spectra] | None:
    """Read anew for each export, as labs measure them again every day."""
    if settings.dark is None or settings.reference is None:
        return None
    return _read_one(settings.dark, "dark"), _read_one(settings.reference, "reference")


def _read_one(path: Path, role: str) -> Spectra:
    try:
        runs = read(path)
    except (ReadError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ConversionError(f"the {role} spectrum {path.name} cannot be read: {cause}") from error
    if len(runs) != 1:
        raise ConversionError(f"the {role} file {path.name} holds spectra on {len(runs)} different axes")
    return runs[0]


def _whence(setting: str | None) -> str:
    return "from the settings" if setting else "from the model's library"
