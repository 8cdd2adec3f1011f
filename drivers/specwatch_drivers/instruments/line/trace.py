"""A record of the bytes on a line, for bug reports."""

import time
from collections import deque
from typing import Literal

_NAMES = {0: "NUL", 4: "EOT", 5: "ENQ", 6: "ACK", 9: "TAB", 10: "LF", 13: "CR", 0x15: "NAK", 0x1B: "ESC"}
_MAX_ENTRIES = 100_000
_BYTES_AN_ENTRY = 64


def spelled(data: bytes) -> str:
    return "".join(
        chr(byte) if 0x20 <= byte < 0x7F and byte != ord("<") else f"<{_NAMES.get(byte, f'{byte:02X}')}>"
        for byte in data
    )


class Trace:
    """Keeps the newest entries."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._notes: list[str] = []
        self._entries: deque[tuple[float, str, bytearray]] = deque(maxlen=_MAX_ENTRIES)

    def note(self, text: str) -> None:
        self._notes.append(" ".join(text.split()))

    def add(self, direction: Literal[">", "<"], data: bytes) -> None:
        now = time.monotonic() - self._began
        if self._entries and direction == "<":
            at, last_direction, last = self._entries[-1]
            # Bytes arrive one by one; a burst reads better as one entry.
            if last_direction == "<" and now - at < 0.5 and len(last) < _BYTES_AN_ENTRY:
                last += data
                return
        self._entries.append((now, direction, bytearray(data)))

    def text(self) -> str:
        head = [f"# {note}\n" for note in (*self._notes, "seconds, > sent or < received, bytes")]
        return "".join(head + [f"{at:9.3f} {way} {spelled(bytes(data))}\n" for at, way, data in self._entries])
