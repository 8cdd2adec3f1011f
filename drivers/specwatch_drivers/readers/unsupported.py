"""Formats that are known and not read. Their files are sound, so the message says what to export instead."""

import re
from dataclasses import dataclass

from specwatch_drivers.errors import ReadError
from specwatch_drivers.mapping import Buffer

EXPORT_ADVICE = "export the spectrum as text, CSV or JCAMP-DX"


@dataclass(frozen=True)
class _Format:
    name: str
    advice: str
    extensions: str = ""  # for files whose first bytes tell nothing
    signature: bytes | None = None


_FORMATS = (
    _Format(
        "an ASD spectrum", "export it as ASCII from ViewSpec Pro or Indico", "asd", rb"(?:ASD|asd|as\d)[^\n]{0,200}\0\0"
    ),
    _Format(
        "an Ocean Optics .ProcSpec",
        "save it as tab-delimited text with its header",
        "procspec",
        signature=rb"PK\x03\x04.{26}(?:ps_\w*\.xml|OOI)",
    ),
    _Format(
        "an Avantes binary",
        "convert it to ASCII in AvaSoft",
        r"trm|abs|roh|drk|ref|irr|(?:raw|rwd|abs|trm|rfl|irr|drk|ref|str)8x?",
        rb"AVS\d\d.{0,20}\0",
    ),
    _Format(
        "an Agilent ChemStation UV-Vis file", "export the spectra as CSV", "kd|sd", rb".{0,40}REGISTER FILE.{0,40}\0"
    ),
    _Format(
        "an Agilent Cary binary", "save it as Spreadsheet ASCII (.csv)", "[bcd]sw|bsk", rb".Varian UV-VIS.{0,99}\0"
    ),
    _Format("an Agilent Resolutions Pro file", "export it as GRAMS .spc or CSV, or an image as ENVI", "bsp|dmt|seq"),
    _Format("a JASCO interval measurement", "export its spectra as text from Spectra Manager", "jwb"),
    _Format(
        "an old Shimadzu .spc, or another that is not Galactic's",
        "export it as text, as with UVProbe's Data Print Table",
        "spc",
    ),
    _Format("a Büchi NIRCal project", "export the spectra as JCAMP-DX", signature=rb"NIRCAL Project File"),
    _Format("a FOSS Vision file", "export the spectra as text or as a WinISI .nir", "da"),
    _Format("a Pirouette data file", "save it as an Excel workbook", signature=rb"#d +\d+ *x *\d+\s"),
)
_CONTAINERS = {"procspec": b"PK", "bsp": b"\xd0\xcf\x11\xe0", "dmt": b"\xd0\xcf\x11\xe0", "jwb": b""}


def require_supported(data: Buffer, name: str) -> None:
    """Refuse a file whose first bytes show one of these formats, or a container with the extension of one."""
    head = data[:512]
    for each in _FORMATS:
        if each.signature and re.match(each.signature, head, re.DOTALL):
            raise _refusal(each)
    extension = name.rpartition(".")[2].lower()
    if extension in _CONTAINERS and head.startswith(_CONTAINERS[extension]):
        require_supported_extension(data, name)


def require_supported_extension(data: Buffer, name: str) -> None:
    """For a file that no reader of binaries knows. Text, even in UTF-16, has no two zero bytes in a row."""
    head = data[:512]
    if b"\0\0" not in head or re.match(rb"[\t-~]{40}", head):
        return
    for each in _FORMATS:
        if each.extensions and re.fullmatch(rf".*\.(?:{each.extensions})", name, re.IGNORECASE):
            raise _refusal(each)


def _refusal(unsupported: _Format) -> ReadError:
    return ReadError(f"the file is {unsupported.name}, a format that is not read: {unsupported.advice}")
