"""Writing a file so that a watcher, or a crash, never leaves half of it."""

import os
import secrets
from pathlib import Path

from specwatch_drivers.filesystem import long_path, replace


def write_atomically(path: Path, data: bytes, *, durable: bool = True) -> None:
    """Write under a temporary name and rename. `durable=False` is for what can be written again."""
    temporary = long_path(path).with_name(f".specwatch-{secrets.token_hex(6)}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        replace(temporary, long_path(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary.unlink(missing_ok=True)
