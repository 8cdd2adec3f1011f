"""The words in which files state their units, and the mark of simulated data."""

import re
from functools import lru_cache

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_drivers.units import XUnit, YUnit

# Written into every file of simulated spectra, wherever the format has room for a remark.
SIMULATED_MARK = "Simulated by specwatch, not measured"
RAMAN = "the file holds no absorption spectrum: its x axis is a Raman shift"

_X_WORDS: dict[XUnit, str] = {
    "cm-1": r"cm\s*\^?[({]?\s*[-−–⁻]\s*[1¹]|1\s*/\s*cm|wave ?numbers?|wellenzahl|nombre d.onde",
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[uµμ]m|microns?|micromet(?:er|re)s?",
}
_X_QUANTITY = re.compile(
    r"wave ?len|wave ?n[ou]|wellen[lz]|nombre d.onde|longueur d"
    r"|longitud de onda|lunghezza d|golflengte|^(?:lambda|λ|wl|wvl|wave|x)$"
)
_TRANSMITTANCE = r"transmi(?:ttance|ssion|tancia|ttanza)"
_REFLECTANCE = r"r[eé]fle(?:ctance|ction|ctivity|xion|ctancia)"


def _abbreviated(word: str) -> str:
    """An abbreviation counts only on its own: ABS plastic and trans fat are samples."""
    return rf"^{word}\.?(?=(?: ?\d+| ?[(\[].*)?$)|(?<=[(\[]){word}(?=[)\]])"


def _percent(words: str) -> str:
    """`%T` or `T (%)`, but not the sample `Blend 10% T`."""
    return rf"(?<!\d)(?<!\d )(?:%|percent) ?(?:{words})|(?:{words})\W*(?:in )?(?:%|percent)"


# In the order in which they are tried.
_Y_WORDS: dict[YUnit, str] = {
    "log_inverse_reflectance": r"log(?:10)? ?[(\[]? ?1 ?/ ?r|-log(?:10)? ?\(?r(?:eflect\w*)?|log inverse reflectance",
    "kubelka_munk": r"kubelka[ -]?munk|^k-?m$|f\(r\)",
    "absorbance": r"absorban(?:ce|cia|za|z)|extin[ck]tion$|optical density|log(?:10)? ?\(?1 ?/ ?t|"
    + _abbreviated("abs"),
    "percent_transmittance": _percent(f"{_TRANSMITTANCE}|trans|t"),
    "percent_reflectance": _percent(f"{_REFLECTANCE}|reflect|refl|r"),
    "transmittance": f"{_TRANSMITTANCE}|{_abbreviated('trans')}",
    "reflectance": f"{_REFLECTANCE}|{_abbreviated('refl(?:ect)?')}",
    "counts": r"counts",
}
_Y_LETTERS: dict[str, YUnit] = {"a": "absorbance", "au": "absorbance", "t": "transmittance", "r": "reflectance"}
# Scaled or derived quantities whose names contain that of a unit we know.
_OTHER_QUANTITY = re.compile(r"deriv|milli|\bmau\b|molar|epsilon|coefficient")
_AROUND_A_UNIT = re.compile(
    r"[(\[](?:a\.? ?u\.?|a|abs|1\.0|unitless)[)\]]|\b(?:values?|units?|spectrum|spectra|data)\b"
)
_PERCENT: dict[YUnit, YUnit] = {"transmittance": "percent_transmittance", "reflectance": "percent_reflectance"}
# A fraction can pass 1 a little, through noise or a poor reference, but does not stay above this.
_MAX_FRACTION = 2.0
_MAX_HEADING_LENGTH = 200


def _as_word(pattern: str) -> str:
    return rf"(?<![^\W\d])(?:{pattern})(?![^\W\d])"


def _has_word(pattern: str, text: str) -> bool:
    return re.search(_as_word(pattern), text) is not None


def _plain(text: str) -> str:
    return text[:_MAX_HEADING_LENGTH].lower().replace("_", " ").strip()


@lru_cache(maxsize=256)
def x_unit_of(text: str) -> XUnit:
    plain = _plain(text)
    return next((unit for unit, words in _X_WORDS.items() if _has_word(words, plain)), "unknown")


def names_x_axis(text: str) -> bool:
    """True for a heading like `Wavelength` or `Position (nm)`, but not for a sample called `Gold 40 nm`."""
    return only_names_x_axis(text) or (x_unit_of(text) != "unknown" and not re.search(r"[02-9]|1\d", text))


@lru_cache(maxsize=256)
def only_names_x_axis(text: str) -> bool:
    """True where the heading cannot be about anything else, as `Grain size (µm)` could."""
    plain = _plain(text)
    return bool(_X_QUANTITY.search(plain) or re.fullmatch(rf"x?\W*(?:{'|'.join(_X_WORDS.values())})\W*", plain))


@lru_cache(maxsize=256)
def y_unit_of(text: str, *, letters: bool = True) -> YUnit:
    """The unit that a heading names. Without `letters`, a lone A, T or R is taken for a sample's name."""
    plain = _plain(text)
    if plain in _Y_LETTERS:
        return _Y_LETTERS[plain] if letters else "unknown"
    if _OTHER_QUANTITY.search(plain):
        return "unknown"
    return next((unit for unit, words in _Y_WORDS.items() if _has_word(words, plain)), "unknown")


def without_y_unit(text: str) -> str:
    """What else a heading says, in lower case: `lot 7` for `Lot 7 (%T)`."""
    plain = _plain(text)
    if (unit := y_unit_of(text, letters=False)) != "unknown":
        plain = _AROUND_A_UNIT.sub(" ", re.sub(_as_word(_Y_WORDS[unit]), " ", plain))
    return " ".join(re.findall(r"\w+", plain))


def is_y_unit(text: str) -> bool:
    """True for a unit and nothing more: `Absorbance (AU)`, but not `Reflectance standard`."""
    return y_unit_of(text) != "unknown" and (_plain(text) in _Y_LETTERS or not without_y_unit(text))


def y_unit_of_mode(text: str) -> YUnit:
    """The unit that a title or a `Mode` states. "Reflection" is a way to measure, whose values may be in any unit."""
    is_geometry = re.fullmatch(r"\W*(?:transmission|refle(?:ct|x)ion)\W*", _plain(text)) and "%" not in text
    return y_unit_of(text, letters=False) if is_y_unit(text) and not is_geometry else "unknown"


def in_percent(unit: YUnit) -> YUnit:
    return _PERCENT.get(unit, unit)


def settle_scale(unit: YUnit, y: Floats) -> tuple[YUnit, tuple[str, ...]]:
    """Tell a fraction from percent where the file says only "transmittance" or "reflectance", and say so."""
    if unit not in _PERCENT:
        return unit, ()
    if np.count_nonzero(y > _MAX_FRACTION) > 0.02 * y.size:
        return _PERCENT[unit], (f"The file gives {unit} without a scale; its values show percent.",)
    return unit, (f"The file gives {unit} without a scale; its values show a fraction of 1.",)


def reflection_of(unit: YUnit) -> bool | None:
    """True where the unit itself shows reflection. %T proves nothing: instruments use it for both."""
    return True if "reflectance" in unit or unit == "kubelka_munk" else None
