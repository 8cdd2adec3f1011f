"""JCAMP-DX 5.01, with plain numbers that keep every digit. Several spectra become the blocks of one file."""

import json
import math
import re
import textwrap
from collections.abc import Iterator, Sequence

import numpy as np

from specwatch_drivers.readers.jcamp import OWN_LABEL, OWN_VERSION
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import XUnit, YUnit
from specwatch_drivers.vocabulary import SIMULATED_MARK

_LINE = 80
_X_UNITS: dict[XUnit, str] = {"nm": "NANOMETERS", "cm-1": "1/CM", "um": "MICROMETERS", "unknown": "ARBITRARY UNITS"}
_Y_UNITS: dict[YUnit, str] = {
    "absorbance": "ABSORBANCE",
    "transmittance": "TRANSMITTANCE",
    "percent_transmittance": "%T",
    "reflectance": "REFLECTANCE",
    "percent_reflectance": "%R",
    "log_inverse_reflectance": "LOG(1/R)",
    "kubelka_munk": "KUBELKA-MUNK",
    "counts": "COUNTS",
    "unknown": "ARBITRARY UNITS",
}


def jcamp_bytes(spectra: Spectra | Sequence[Spectra]) -> bytes:
    runs = [spectra] if isinstance(spectra, Spectra) else spectra
    members = [(run, row) for run in runs for row in range(len(run))]
    linked = len(members) > 1
    lines = []
    if linked:
        title = runs[0].origin.sample_name or "Spectra"
        lines += [_label("TITLE", title), "##JCAMP-DX=5.01", "##DATA TYPE=LINK", f"##BLOCKS={len(members)}"]
    for number, (run, row) in enumerate(members, 1):
        lines.append("\r\n".join(_block(run, row, number if linked else None)))
    if linked:
        lines.append("##END=")
    return "\r\n".join([*lines, ""]).encode("ascii", "replace")


def _label(label: str, text: object) -> str:
    """Users' text stays on its line, and opens no comment."""
    printable = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return f"##{label}={re.sub(r'[$]+', '$', printable)}"[:_LINE]


def _block(run: Spectra, row: int, block_id: int | None) -> Iterator[str]:
    origin, x = run.origin, run.x.astype(np.float64)
    title = (run.names and run.names[row]) or (run.sample_ids and run.sample_ids[row]) or origin.sample_name
    yield _label("TITLE", title or f"Spectrum {block_id or 1}")
    yield "##JCAMP-DX=5.01"
    yield f"##DATA TYPE={'UV/VIS' if run.x_unit == 'nm' and x.min() < 700 else 'INFRARED'} SPECTRUM"
    if block_id:
        yield f"##BLOCK_ID={block_id}"
    yield _label("ORIGIN", SIMULATED_MARK if origin.simulated else "specwatch")
    yield _label("OWNER", origin.operator or "")
    if origin.instrument:
        yield _label("SPECTROMETER/DATA SYSTEM", origin.instrument)
    if origin.measured_at:
        yield f"##LONG DATE={origin.measured_at:%Y/%m/%d %H:%M:%S%z}"
    yield f"##{OWN_LABEL}="
    yield from _own_label(run, row)

    # Each value in the fewest digits that give it back exactly.
    values = [text if math.isfinite(float(text)) else "?" for text in map(str.upper, run.y[row].astype(str))]
    yield from (f"##XUNITS={_X_UNITS[run.x_unit]}", f"##YUNITS={_Y_UNITS[run.y_unit]}", "##XFACTOR=1", "##YFACTOR=1")
    yield from (f"##FIRSTX={x[0]}", f"##LASTX={x[-1]}", f"##NPOINTS={x.size}", f"##FIRSTY={values[0]}")
    step = (x[-1] - x[0]) / max(x.size - 1, 1)
    if np.allclose(np.diff(x), step, rtol=1e-9, atol=0):
        yield from (f"##DELTAX={step}", "##XYDATA=(X++(Y..Y))")
        per_line = max(1, (_LINE - 13) // (max(map(len, values)) + 1))
        yield from (f"{x[at]:.10G} {' '.join(values[at : at + per_line])}" for at in range(0, x.size, per_line))
    else:
        yield "##XYPOINTS=(XY..XY)"
        yield from (f"{at},{value}" for at, value in zip(x.tolist(), values, strict=True))
    yield "##END="


def _own_label(run: Spectra, row: int) -> list[str]:
    origin = run.origin
    x_um, y_um = (None, None) if run.positions is None else map(float, run.positions[row])
    own = {
        "version": OWN_VERSION,
        "y_unit": run.y_unit,
        "sample_name": origin.sample_name,
        "sample_id": run.sample_ids and run.sample_ids[row],
        "name": run.names and run.names[row],
        "instrument": origin.instrument,
        "operator": origin.operator,
        "measured_at": origin.measured_at and origin.measured_at.isoformat(),
        "scans": origin.scans and int(origin.scans),
        "reflection": origin.reflection,
        "simulated": origin.simulated or None,
        "repeats": run.repeats or None,
        "x_um": x_um,
        "y_um": y_um,
    }
    text = json.dumps({key: value for key, value in own.items() if value is not None}, separators=(",", ":"))
    # Without spaces the text can be broken anywhere; $ and # would open a comment or a label.
    return textwrap.wrap(re.sub(r"[ $#]", lambda match: f"\\u{ord(match[0]):04x}", text), _LINE, break_on_hyphens=False)
