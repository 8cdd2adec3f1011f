"""Who may read and change the service's files. Rights are written in Windows's own notation, SDDL."""

import hashlib
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

import ntsecuritycon
import pywintypes
import win32file
import win32security

from specwatch_drivers.filesystem import is_link

SERVICE = "specwatch"
READ = ntsecuritycon.FILE_GENERIC_READ | ntsecuritycon.FILE_GENERIC_EXECUTE
MODIFY = READ | ntsecuritycon.FILE_GENERIC_WRITE | ntsecuritycon.DELETE
# Nothing is inherited from above, and the system and the administrators may do everything.
_CLOSED = "D:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
_FILE, _DACL = win32security.SE_FILE_OBJECT, win32security.DACL_SECURITY_INFORMATION


def service_sid(name: str = SERVICE) -> str:
    """Windows derives it from the name. The service has it whichever account it logs on as."""
    digest = hashlib.sha1(name.upper().encode("utf-16-le"), usedforsecurity=False).digest()
    return "-".join(["S-1-5-80", *map(str, struct.unpack("<5L", digest))])


def close_to_others(path: Path) -> None:
    """Leave a file, or a folder with all in it, to the administrators and the service.

    The owner is set too: any user may have made the folder under ProgramData beforehand.
    """
    rights = _descriptor(f"O:BA{_CLOSED}(A;OICI;{MODIFY:#x};;;{service_sid()})")
    what = win32security.OWNER_SECURITY_INFORMATION | _DACL | win32security.PROTECTED_DACL_SECURITY_INFORMATION
    owner, dacl = rights.GetSecurityDescriptorOwner(), rights.GetSecurityDescriptorDacl()
    win32security.SetNamedSecurityInfo(str(path), _FILE, what, owner, None, dacl, None)
    if path.is_dir():
        for entry in list(os.scandir(path)):
            if not is_link(entry):
                close_to_others(Path(entry.path))


def let_service(access: int, path: Path) -> None:
    """Add to the rights that are there. Everyone else keeps theirs."""
    sid = win32security.ConvertStringSidToSid(service_sid())
    dacl = win32security.GetNamedSecurityInfo(str(path), _FILE, _DACL).GetSecurityDescriptorDacl()
    # Without a list, as on FAT, all may do all.
    if dacl is None or any(dacl.GetAce(number)[1:] == (access, sid) for number in range(dacl.GetAceCount())):
        return
    inherited = win32security.OBJECT_INHERIT_ACE | win32security.CONTAINER_INHERIT_ACE if path.is_dir() else 0
    dacl.AddAccessAllowedAceEx(win32security.ACL_REVISION, inherited, access, sid)
    win32security.SetNamedSecurityInfo(str(path), _FILE, _DACL, None, None, dacl, None)


def make_folder_of_private_folders(path: Path) -> None:
    """Any user may list it and add a folder, which is then closed to other users."""
    attributes = win32security.SECURITY_ATTRIBUTES()
    adding = READ | ntsecuritycon.FILE_ADD_SUBDIRECTORY
    attributes.SECURITY_DESCRIPTOR = _descriptor(f"{_CLOSED}(A;OICIIO;FA;;;CO)(A;;{adding:#x};;;BU)")
    # It exists, or making the state in it says why not.
    with suppress(pywintypes.error):
        win32file.CreateDirectory(str(path), attributes)


def _descriptor(sddl: str) -> Any:
    return win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(sddl, win32security.SDDL_REVISION_1)
