"""The lines of settings above and below a table's numbers: whose export it is, its units, and whether it is whole."""

import re
from dataclasses import dataclass
from datetime import datetime

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.spectra import Origin
from specwatch_drivers.tables.fields import MODE_KEYS
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import RAMAN, SIMULATED_MARK, in_percent, x_unit_of, y_unit_of, y_unit_of_mode

PLAIN, JASCO, OCEAN, CARY = "table", "JASCO text", "Ocean Optics text", "Agilent Cary CSV"
_TIME_SERIES, _SPECTRUM = "Perkin-Elmer time-series CSV", "Perkin-Elmer Spectrum CSV"
UVPROBE, WASATCH = "Shimadzu UVProbe text", "Wasatch ENLIGHTEN CSV"
_AVANTES, _SED, _SIG, _SHIMADZU_IR = "Avantes text", "Spectral Evolution .sed", "SVC .sig", "Shimadzu IR text"
_INNOSPECTRA = "InnoSpectra CSV"
# These write the detector's readings beside the spectrum, against wavelengths in nm.
_WITH_SIGNALS = (OCEAN, WASATCH, _AVANTES, _SED, _SIG, _INNOSPECTRA)
_JAZ_HEADINGS = {"W": "Wavelength", "D": "Dark", "R": "Reference", "S": "Sample", "P": "Processed"}
_SIGNATURES = tuple(
    (name, re.compile(pattern, re.MULTILINE | re.IGNORECASE))
    for name, pattern in (
        (_SPECTRUM, r'^"?Created as New Dataset'),
        (_TIME_SERIES, r'^"?Num\.Points per Spectrum'),
        (JASCO, r'^"?XYDATA'),
        (OCEAN, r'^"?>>>>>'),
        (_INNOSPECTRA, r"\*\*\*Scan Data"),
        (WASATCH, r'^"?ENLIGHTEN Version'),
        (_AVANTES, r'^"?Data measured with spectrometer'),
        (_SED, r'^"?Columns \[\d+\]:'),
        (_SIG, r"/\*\*\* Spectra Vista|///GER "),
        (_SHIMADZU_IR, r'\A"?##TITLE=(.*\n)+"?##YUNITS='),
        (CARY, r'^"?Collection Time:|^Wavelength \(nm\)[,;\t](Abs|%T|%R)[,;\t]'),
        (UVPROBE, r'^"?Wavelength nm\.'),
        ("Perkin-Elmer UV WinLab CSV", r"\Anm, \S+$"),
    )
)
_SETTING = re.compile(r'["#\s]*([^:,;\t="]{1,60})[:,;\t="\s]*[:,;\t=]["\s]*(.*)')
# What may stand before the unit in `Lot 7 - Absorbance` or `Data type: %R`.
_TITLE_START = re.compile(r"^(?:[^,;\t]* - |(?:data|spectrum|spectral|y)(?: ?type| ?mode)? ?[:=,;\t])", re.IGNORECASE)
_DATES = (
    ("date time", "%y/%m/%d %H:%M:%S"),
    ("data date-time", "%Y/%m/%dT%H:%M:%S"),
    ("date", "%a %b %d %H:%M:%S %Y"),
    ("date", "%m-%d-%Y, %H:%M:%S"),
)


@dataclass(frozen=True)
class Metadata:
    above: str
    below: str
    format: str
    settings: dict[str, str]

    @classmethod
    def of(cls, above: list[str], below: list[str]) -> "Metadata":
        above, below = ([line[:400].replace("\xa0", " ") for line in lines] for lines in (above, below[:1000]))
        text = "\n".join(above + below)
        name = next((name for name, pattern in _SIGNATURES if pattern.search(text)), PLAIN)
        matches = filter(None, map(_SETTING.match, reversed(above + below)))
        settings = {match[1].strip().lower(): match[2].strip(' \t,;"') for match in matches}
        if "raman" in settings.get("data type", "").lower():
            raise ReadError(RAMAN)
        return cls("\n".join(above), "\n".join(below), name, settings)

    def text(self, *keys: str) -> str:
        return next((self.settings[key] for key in keys if self.settings.get(key)), "")

    def count(self, *keys: str) -> int | None:
        match = re.match(r"[0-9]{1,15}", self.text(*keys))
        return int(match[0]) if match else None

    @property
    def has_signals(self) -> bool:
        return self.format in _WITH_SIGNALS

    def implied_headings(self, last_row: list[str], width: int) -> list[str] | None:
        """For the programs that head their columns with single letters, or not at all."""
        if self.format == _SIG and width == 4:
            signals = ["Target", "Reference"] if "///GER" in self.above else ["Reference", "Target"]
            return ["Wavelength", *signals, "%R"]
        if self.format == OCEAN and last_row[:1] == ["W"]:
            return [_JAZ_HEADINGS.get(letter.upper(), letter) for letter in last_row]
        return None

    def x_unit(self) -> XUnit:
        return "nm" if self.has_signals else x_unit_of(self.text("xunits", "x unit", "x units", "x_unit"))

    def y_unit(self, name: str) -> YUnit:
        """For spectra whose own heading states none."""
        if self.format == OCEAN:
            # OOIBase32 states the mode only as the extension.
            return in_percent(y_unit_of(name.rpartition(".")[2], letters=False))
        if self.format == WASATCH:
            return "unknown" if "/" in self.text("technique") else in_percent(y_unit_of(self.text("technique")))
        if self.format == _AVANTES:
            return "counts" if "Scope" in self.above else "unknown"
        if self.format == _SED:
            return "unknown"  # its mode is that of the result, which has its own heading
        if stated := self.text("yunits", "y unit", "y units", "y_unit"):
            return in_percent(y_unit_of(stated)) if self.format == JASCO else y_unit_of(stated)
        modes = [
            *(self.text(key) for key in MODE_KEYS),
            *(_TITLE_START.sub("", line.strip('#", ;\t')) for line in self.above.split("\n")),
        ]
        units = set(map(y_unit_of_mode, modes)) - {"unknown"}
        return units.pop() if len(units) == 1 else "unknown"

    def origin(self, spectra: int, points: int, *, line_ended: bool) -> Origin:
        """Raises IncompleteFileError where a count or a missing end mark shows that the file is cut."""
        announced = self.count("num.spectra")
        doubt = None if announced in (None, spectra) else f"the file announces {announced} spectra but holds {spectra}"
        instrument = self.text(
            "spectrometer/data system", "spectrometers", "spectrometer", "spectrometer serial number"
        )
        cary = re.search(r"^Instrument +(Cary[^,;\t\n]*)", self.below, re.MULTILINE)
        title = re.match(r'"?Created as New Dataset"?[,;\t](.*)', self.above)
        titled = self.format in (JASCO, _SHIMADZU_IR)
        return Origin(
            format=self.format,
            proven_complete=self._is_proven_whole(points) and line_ended and not doubt,
            sample_name=(title[1].strip(' \t,;"') if title else self.text("title") if titled else "") or None,
            instrument=(cary[1].strip() if cary else instrument or self.text("model name").split(",")[0]) or None,
            operator=self.text("user", "operator name", "owner") or None,
            measured_at=self._date(),
            scans=self.count("spectra averaged", "scans to average", "averaging nr. [scans]", "num repeats"),
            simulated=SIMULATED_MARK in self.above,
            doubt=doubt,
            assumptions=(f"{doubt.capitalize()}.",) if doubt else (),
        )

    def _is_proven_whole(self, points: int) -> bool:
        if self.format == OCEAN:
            if ">>>>>" in self.below:
                return True
            # OceanView writes no end mark, and its count is wrong for spliced spectra.
            if re.search("SpectraSuite|OOIBase32|Jaz Data File", self.above):
                raise IncompleteFileError("the file ends early, before the line that closes its data")
            announced = None if "splic" in self.above.lower() else self.count("number of pixels in spectrum")
        elif self.format == _SED:
            announced = self.count("channels")
        else:
            announced = self.count("npoints", "num.points per spectrum", "digital resolution")
        if announced is None:
            return "Collection Time" in self.below
        if points < announced:
            raise IncompleteFileError(f"the file ends early, after {points:,} of {announced:,} points")
        exact = self.format in (JASCO, _TIME_SERIES)
        if points > announced and exact:
            raise ReadError(f"the file holds {points:,} points but announces {announced:,}")
        return exact

    def _date(self) -> datetime | None:
        """Only spellings that a program fixes: others leave the order of day and month open."""
        if self.format == PLAIN:
            return None
        texts = {
            "date time": f"{self.text('date')} {self.text('time')}",
            "data date-time": self.text("data date-time")[:19],
            "date": re.sub(r" [A-Z]{3,4} (?=\d{4})", " ", self.text("date")),
        }
        for key, spelling in _DATES:
            if texts[key].strip():
                try:
                    return datetime.strptime(texts[key], spelling)  # noqa: DTZ007 (the file names no zone)
                except ValueError:
                    continue
        return None
