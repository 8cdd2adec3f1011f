"""An export's bytes, fixed at one moment, so that what is hashed is what is judged."""

import hashlib
from dataclasses import dataclass
from mmap import mmap


@dataclass(frozen=True)
class Export:
    name: str
    data: bytes | mmap
    sha256: str

    @classmethod
    def of(cls, name: str, data: bytes) -> "Export":
        return cls(name, data, hashlib.sha256(data).hexdigest())
