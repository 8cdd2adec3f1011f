"""An ENVI header: `key = value` lines, with lists in braces that may span lines."""

import re
from dataclasses import dataclass

import numpy as np

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.mapping import Buffer
from specwatch_drivers.spectra import Floats
from specwatch_drivers.tables.decoding import decode

_MAX_BYTES = 16 * limits.MB
_ENTRY = re.compile(r"^([^=;{}\n]{1,200})=(?:\s{0,99}\{([^}]*)(\}?)|([^\n]*))", re.MULTILINE)


@dataclass(frozen=True)
class Header:
    values: dict[str, str]  # by key in lower case, without braces

    def text(self, *keys: str) -> str:
        return next((self.values[key] for key in keys if self.values.get(key)), "")

    def items(self, key: str) -> list[str]:
        return [item.strip() for item in self.text(key).strip(", \n\t").split(",")] if self.text(key) else []

    def integer(self, key: str, default: int | None = None) -> int:
        text = self.text(key)
        if not text and default is not None:
            return default
        if not re.fullmatch(r"[0-9]{1,15}(\.0*)?", text):
            raise self._fault(key, text)
        return int(text.partition(".")[0])

    def number(self, key: str) -> float | None:
        try:
            return float(self.text(key).replace(",", ".")) if self.text(key) else None
        except ValueError:
            raise self._fault(key, self.text(key)) from None

    def per_band(self, key: str, bands: int) -> Floats | None:
        cells = self.text(key).replace(",", " ").split()
        if not cells:
            return None
        if len(cells) != bands:
            # A PC with decimal commas still puts a space or a line break after each value.
            cells = [cell.strip(",").replace(",", ".") for cell in self.text(key).split() if cell != ","]
        if len(cells) != bands:
            raise ReadError(f'the header has {len(self.items(key)):,} values of "{key}" for {bands:,} bands')
        try:
            return np.array(cells, dtype=float)
        except ValueError:
            raise ReadError(f'the header has something that is no number in "{key}"') from None

    @staticmethod
    def _fault(key: str, text: str) -> ReadError:
        if not text:
            return ReadError(f'the header lacks "{key}"')
        return ReadError(f'the header has "{text[:40]}" for "{key}", where a number should be')


def parse_header(data: Buffer) -> Header:
    limits.require_within(len(data), _MAX_BYTES, "bytes of header")
    text = decode(data)
    if not text.lstrip().upper().startswith("ENVI"):
        raise IncompleteFileError("the header is empty") if len(text) < 4 else ReadError("the header is not ENVI's")
    values = {}
    for key, listed, closed, plain in _ENTRY.findall(text):
        if listed and not closed:
            raise IncompleteFileError(f'the header ends early, in the middle of "{key.strip()}"')
        values[" ".join(key.lower().replace("_", " ").split())] = (listed or plain).strip()
    return Header(values)
