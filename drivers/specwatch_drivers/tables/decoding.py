"""From bytes to text."""

import re
import zlib
from collections.abc import Iterable

from charset_normalizer import CharsetMatch, from_bytes

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, NoSpectraError, ReadError
from specwatch_drivers.mapping import Buffer, release_pages

# Exports are nearly all digits, which give too little to tell code pages apart: among all, "crème" reads "crčme".
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
# AvaSoft pads the names in its header with zero bytes. A part of a file that is yet to be written is longer.
_PADDING = re.compile(rb"(?<=[ -~]{4})\0{1,255}(?=[ -~]{0,80}\r?\n)")
_HEADER = re.compile(rb"(?:(?:[^\n]{0,400}[A-Za-z][^\n]{0,400}|[^\n]{0,9})\n){1,12}")


def decode(data: Buffer) -> str:
    """The file's text, with every kind of line end as a newline."""
    content = data[:]
    release_pages(data)
    if b"\0" in content[:2000] and (header := _HEADER.match(content)):
        content = _PADDING.sub(b"", header[0]) + content[header.end() :]
    blank = content.find(b"\0" * 8) if b"\0" in content else -1
    matches: Iterable[CharsetMatch] = from_bytes(content, threshold=1.0, cp_isolation=_ENCODINGS) if blank < 0 else []
    # Bytes that are valid UTF-8 are meant as such, even where another reading looks more like a language.
    match = min(matches, key=lambda each: each.encoding != "utf_8" or "\0" in str(each), default=None)
    if match is None or "\0" in (text := str(match)):
        zero = data.find(b"\0") if blank < 0 else blank
        if zero > 16 and min(data[: min(zero, 4096)]) >= ord("\t"):
            raise IncompleteFileError(f"the file is blank at byte {zero:,}, in the middle of its text")
        raise NoSpectraError("the file is of no known format")
    del content, matches, match  # a large library would be in memory three times
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # DOS programs end a file with Ctrl-Z.
    return text.removeprefix("\ufeff").rstrip("\x1a")


def gunzip(data: Buffer) -> bytes:
    parts, size, rest = [], 0, data[:]
    while rest:
        stream = zlib.decompressobj(wbits=31)
        try:
            while rest and not stream.eof:
                parts.append(stream.decompress(rest, 16 * limits.MB))
                size += len(parts[-1])
                # Tables pack to a tenth or so, never to a thousandth.
                limits.require_within(size, min(limits.FILE_BYTES, 200 * len(data) + 16 * limits.MB), "unpacked bytes")
                rest = stream.unused_data if stream.eof else stream.unconsumed_tail
        except zlib.error:
            raise ReadError("the packed file is damaged") from None
        if not stream.eof:
            raise IncompleteFileError("the packed file ends early")
    return b"".join(parts)
