"""Readers from other packages, named in the entry point group `specwatch.readers`.

Each is a function of (data, name) that gives a list of Spectra, or None for a file that is not its own.
"""

import logging
from collections.abc import Callable
from functools import cache

from specwatch_drivers.errors import ReadError
from specwatch_drivers.mapping import Buffer
from specwatch_drivers.spectra import Spectra

Reader = Callable[[bytes, str], list[Spectra] | None]

_log = logging.getLogger(__name__)


@cache
def installed_readers() -> dict[str, Reader]:
    from importlib.metadata import entry_points

    readers = {}
    for entry in sorted(entry_points(group="specwatch.readers"), key=lambda entry: entry.name):
        try:
            readers[entry.name] = entry.load()
        except Exception as error:
            _log.warning('The reader "%s" is installed but does not load: %r', entry.name, error)
    return readers


def read_with_plugins(data: Buffer, name: str) -> list[Spectra] | None:
    for plugin, reader in installed_readers().items():
        try:
            runs = reader(data[:], name)
        except ReadError:
            raise
        except Exception as error:
            raise ReadError(f'the reader "{plugin}" failed: {error!r}') from error
        if runs is None:
            continue
        if not isinstance(runs, list) or not all(isinstance(run, Spectra) for run in runs):
            raise ReadError(f'the reader "{plugin}" gave something that is no list of Spectra')
        return runs
    return None
