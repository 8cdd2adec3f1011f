"""Drive letters that belong to one user's session, and that a service therefore does not have."""

import sys
import winreg
from contextlib import suppress
from pathlib import Path, PureWindowsPath

assert sys.platform == "win32"

import pywintypes
import win32file


def why_no_service_sees(path: Path) -> str | None:
    letter = path.drive.upper()
    if len(letter) != 2:
        return None
    kind = win32file.GetDriveType(f"{letter}\\")
    if target := _substituted(letter) or (kind != win32file.DRIVE_FIXED and _mapped_share(letter)):
        advice = f"Write '{PureWindowsPath(target, *path.parts[1:])}' instead."
    elif kind == win32file.DRIVE_REMOTE:
        advice = r"Write its network path instead, such as '\\server\share\exports'."
    elif kind == win32file.DRIVE_NO_ROOT_DIR:
        return (
            f"There is no drive {letter} for {path}. If it is a mapped network drive, a service cannot see it: "
            r"write its network path instead, such as '\\server\share\exports'."
        )
    else:
        return None
    return f"A service cannot see {path}, since the drive {letter} exists only for the user who mapped it. {advice}"


def _substituted(letter: str) -> str | None:
    """The folder behind a letter that `subst` has made."""
    with suppress(pywintypes.error):
        device: str = win32file.QueryDosDevice(letter).partition("\0")[0]
        if device.startswith("\\??\\"):
            return device.removeprefix("\\??\\").replace("UNC\\", "\\\\", 1)
    return None


def _mapped_share(letter: str) -> str | None:
    """From the registry, since an administrator's prompt does not have the user's letters either."""
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, rf"Network\{letter[0]}") as key:
        return str(winreg.QueryValueEx(key, "RemotePath")[0])
    return None
