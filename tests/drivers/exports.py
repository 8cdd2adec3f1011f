"""One made-up measurement, as each instrument would export it."""

import gzip
import io
import struct
from datetime import UTC, datetime

import numpy as np

from specwatch_drivers.spectra import Image, Origin, Spectra
from specwatch_drivers.writers.envi import envi_files
from specwatch_drivers.writers.fsm import fsm_bytes, spectrum_block
from specwatch_drivers.writers.jcamp import jcamp_bytes

X = np.arange(700.0, 399.0, -5)
ORIGIN = Origin(
    sample_name="Gerste 7",
    instrument="Spotlight 400",
    operator="analyst",
    measured_at=datetime(2024, 3, 9, 9, 17, 56, tzinfo=UTC),
    scans=32,
    reflection=True,
    simulated=True,
)


def band(x=X, centre=520.0, height=0.8):
    return np.round(0.1 + height * np.exp(-(((x - centre) / 40) ** 2)) + 0.004 * np.sin(x * centre), 4)


Y = band()
THREE = np.array([Y, band(centre=450), band(centre=610)])


def lines(*rows):
    return "".join(f"{row}\r\n" for row in rows)


def points(separator, decimal=".", ys=(Y,), end=""):
    rows = (
        separator.join(f"{value:.4f}".replace(".", decimal) for value in row) + end for row in zip(X, *ys, strict=True)
    )
    return lines(*rows)


def sp(spectra=None):
    spectra = Spectra(X, Y[None], "nm", "absorbance", origin=ORIGIN) if spectra is None else spectra
    return b"PEPE2D constant interval DataSet file".ljust(44, b"\0") + spectrum_block(spectra)


def fsm():
    return fsm_bytes(Spectra(X, np.tile(THREE, (4, 1)), "nm", "absorbance", origin=ORIGIN), 4, 3)


def asc():
    head = ["PE UV       SUBTECH     SPECTRUM    ASCII       PEDS        4.00", "   -1", "wine.asc", "24/02/27"]
    head += ["16:45:12.00", "24/02/27", "16:45:12.00", "analyst", "", "400.0", "1", "Lambda 25", "501S", "UV WinLab"]
    graph = ["#HDR", "-1", "-1", "#GR", "nm", "A", "0.0000238", "0.0", X[0], -5, X.size, 8, Y.max(), Y.min(), "#DATA"]
    return (lines(*head, *graph) + points("\t")).encode()


def spc(y=THREE, *, kinds="f", y_type=2, x=None, own_axes=False, planes=0):
    """`kinds` has a letter for each subfile in turn: f for floats, i for 32-bit and h for 16-bit fixed point."""
    flags = 4 * (len(y) > 1) + ("h" in kinds) + 0x80 * (x is not None) + 0x40 * own_axes
    header = bytearray(512)
    exponent = -128 if kinds[0] == "f" else 1
    struct.pack_into(
        "<BBBbIddIBB", header, 0, flags, 0x4B, 0, exponent, X.size * (not own_axes), X[0], X[-1], len(y), 3, y_type
    )
    struct.pack_into("<fIf", header, 312, 10, planes, 20)
    axis = b"" if x is None else x.astype("<f4").tobytes()
    parts = [bytes(header), b"" if own_axes else axis]
    for number, row in enumerate(y):
        kind = kinds[number % len(kinds)]
        values = (row * {"f": 1, "i": 2**31, "h": 2**15}[kind]).astype(f"<{kind}")
        parts += [struct.pack("<xbH12xI12x", -128 if kind == "f" else 1, number, row.size)]
        parts += [axis if own_axes else b"", values.tobytes()]
    return b"".join(parts)


def old_spc():
    header = struct.pack("<BBhfffBB", 4, 0x4D, 1, X.size, X[0], X[-1], 3, 2).ljust(224, b"\0")
    swapped = (THREE * 2**31).astype("<i4").view("<u2").reshape(3, -1, 2)[..., ::-1]
    return header + b"".join(struct.pack("<xb30x", 1) + row.tobytes() for row in swapped)


def foss():
    """A .cal of three samples, the second deleted, on an axis of two segments."""
    header = bytearray(896)
    struct.pack_into("<5H", header, 0, 2, 2, 1, X.size, 2)
    struct.pack_into("<H21s9s3H", header, 128, 9, b"NIRS 6500", b"1234", 2, 20, X.size - 20)
    struct.pack_into("<H2f20x2f", header, 202, 1, 400, 500, 5, 5)
    struct.pack_into("16s16s", header, 384, b"Protein", b"Fat")
    records, index = [], []
    for at, (y, values) in enumerate(zip(THREE, [(11.3, 0), (9, 9), (12.1, 2.5)], strict=True)):
        index.append(struct.pack("<13sH?", f"W{at + 1}".encode(), at, at == 1))
        about = (index[-1] + struct.pack("<2xH", 7 + at)).ljust(256, b"\0")
        records += [about, y[::-1].astype("<f4").tobytes().ljust(256, b"\0"), struct.pack("<2f120x", *values)]
    return b"".join([header, *records, *index])


def wide_rows(ids=("s1", "s1", "s2"), labels=("wheat", "wheat", "bone meal")):
    yield ["sample_id", "label", *X.tolist()]
    yield from ([sample, label, *y.tolist()] for sample, label, y in zip(ids, labels, THREE, strict=True))


def delimited(rows, separator=",", decimal="."):
    def cell(value):
        return value if isinstance(value, str) else str(value).replace(".", decimal)

    return lines(*(separator.join(map(cell, row)) for row in rows))


def xlsx(**sheets):
    from openpyxl import Workbook

    workbook = Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


_JASCO = lines(
    "TITLE\tport", "ORIGIN\tJASCO", "XUNITS\tNANOMETERS", "YUNITS\tABSORBANCE", f"NPOINTS\t{X.size}", "XYDATA"
)
_OCEAN = lines("SpectraSuite Data File", "Spectra Averaged: 15 (USB2)", ">>>>>Begin Processed Spectral Data<<<<<")
_CARY_LOG = lines("", "600,", "Collection Time: 5/10/2018 5:26:59 PM", "Instrument   Cary 50", "Stop (nm)   400.0")
_SERIES = lines('"Name:", ""S5.spp"', '"Num.Spectra:",3', f'"Num.Points per Spectrum:",{X.size}', "")
_INNOSPECTRA = lines("Digital Resolution:,61,,", "Coefficients:,1794.3,0.92,0.0002", "***Scan Data***,,,")

# Each holds Y as its first spectrum.
TEXTS = {
    "spectrum.csv": (lines("Created as New Dataset,Sample 7, Friday", "nm,A") + points(",")).encode("utf-8-sig"),
    "uvwinlab.csv": (lines("nm, A") + points(", ", ",")).encode(),
    "cary.csv": (lines("600,,", "Wavelength (nm),Abs,") + points(",", end=",") + _CARY_LOG).encode(),
    "uvprobe.txt": (lines('"port - RawData"', '"Wavelength nm." "Abs."') + points(" ", ",")).encode(),
    "jasco.txt": (_JASCO + points("\t") + lines("", "[測定情報]", "機種名\tV-730")).encode("cp932"),
    "ocean.Absorbance": (_OCEAN + points("\t", ",") + lines(">>>>>End Processed Spectral Data<<<<<")).encode(),
    "series.csv": (_SERIES + lines('"Time (secs)",7.6,308,606', '"Wavenumber"') + points(",", ys=THREE)).encode(),
    "innospectra.csv": (
        _INNOSPECTRA
        + lines("Wavelength (nm),Absorbance (AU),Reference Signal (unitless),Sample Signal (unitless)")
        + points(",", ys=THREE)
    ).encode(),
    "bare.dpt": (points("\t") + "# a comment").encode(),
    "wide.csv": delimited(wide_rows()).encode(),
    "wide.csv.gz": gzip.compress(delimited(wide_rows()).encode()),
    "european.csv": delimited(wide_rows(), ";", ",").encode("utf-16"),
    "turned.csv": delimited(zip(*wide_rows(), strict=True)).encode(),
}
ENVI = envi_files(Spectra(X, THREE, "nm", "absorbance", image=Image(1, 3, (25, 25))), "image", dtype="<i2", scale=1000)
BINARIES = {"one.sp": sp(), "map.fsm": fsm(), "new.spc": spc(kinds="if"), "old.spc": old_spc()}
ALL = {
    **TEXTS,
    **BINARIES,
    "one.asc": asc(),
    "three.jdx": jcamp_bytes(Spectra(X, THREE, "nm", "absorbance", repeats=True, origin=ORIGIN)),
}
