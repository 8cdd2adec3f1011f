"""Where specwatch keeps things on Windows. All of them are the same for every user."""

import sys
import winreg
from contextlib import suppress
from pathlib import Path

from platformdirs import site_data_path

assert sys.platform == "win32"

_KEY, _VALUE = r"Software\specwatch", "Configuration"
# Asked of Windows itself, as a service may have another environment than its administrator.
_PROGRAM_DATA = site_data_path()
HOME = _PROGRAM_DATA / "specwatch"
FIRST_CONFIGURATION = HOME / "specwatch.toml"
LOG = HOME / "logs" / "specwatch.log"
PAGE_SHORTCUT = _PROGRAM_DATA / "Microsoft/Windows/Start Menu/Programs/specwatch/specwatch.url"


def default_states() -> Path:
    """A folder has one ledger, whoever is logged in. It is not under HOME, which is closed to analysts."""
    return _PROGRAM_DATA / "specwatch-folders"


def make_default_states() -> None:
    from specwatch.system.windows.rights import make_folder_of_private_folders

    make_folder_of_private_folders(default_states())


def installed_configuration() -> Path | None:
    """The service's. It is remembered after a removal, so that a new installation carries on with it."""
    with suppress(FileNotFoundError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _KEY) as key:
        return Path(winreg.QueryValueEx(key, _VALUE)[0])
    return None


def remember_configuration(path: Path) -> None:
    with winreg.CreateKey(winreg.HKEY_LOCAL_MACHINE, _KEY) as key:
        winreg.SetValueEx(key, _VALUE, 0, winreg.REG_SZ, str(path))
