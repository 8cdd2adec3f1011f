"""Drivers by name: our own, and those in the entry point group `specwatch.instruments`."""

from importlib.metadata import entry_points

from specwatch_drivers.instruments.errors import RequestError
from specwatch_drivers.instruments.instrument import Instrument
from specwatch_drivers.instruments.jenway import Jenway6300
from specwatch_drivers.instruments.shimadzu.drivers import UV1600, UVmini1240

_OWN: dict[str, type[Instrument]] = {
    "shimadzu-uvmini-1240": UVmini1240,
    "shimadzu-uv-1600": UV1600,
    "jenway-6300": Jenway6300,
}


def find_driver(name: str) -> type[Instrument]:
    key = name.strip().lower()
    if key in _OWN:
        return _OWN[key]
    installed = {entry.name.lower(): entry for entry in entry_points(group="specwatch.instruments")}
    if key not in installed:
        raise RequestError(f'There is no driver "{name}". There are: {", ".join(sorted({*_OWN, *installed}))}.')
    try:
        driver = installed[key].load()
    except Exception as error:
        raise RequestError(f'The driver "{name}" is installed but does not load: {error!r}') from error
    if not (isinstance(driver, type) and issubclass(driver, Instrument)):
        raise RequestError(f'The driver "{name}" is no subclass of Instrument.')
    return driver
