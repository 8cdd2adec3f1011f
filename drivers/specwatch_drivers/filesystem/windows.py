"""Windows, where a file that is open in the usual way cannot be renamed, deleted or opened exclusively."""

import ctypes
import errno
import os
import stat
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from pathlib import Path
from typing import Any

from specwatch_drivers.limits import BLOCK_BYTES

assert sys.platform == "win32"

import pywintypes
import win32event
import win32file
import winerror

MAPPING_LOCKS = True
_SHARE_ALL = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE | win32file.FILE_SHARE_DELETE
_LOCKED = (winerror.ERROR_SHARING_VIOLATION, winerror.ERROR_LOCK_VIOLATION)
_FSCTL_REQUEST_OPLOCK = 0x90240
# A REQUEST_OPLOCK_INPUT_BUFFER: version, length, the level CACHE_READ | CACHE_HANDLE, and the flag REQUEST.
_OPLOCK_REQUEST, _OPLOCK_ANSWER_BYTES = struct.pack("HHLL", 1, 12, 3, 1), 24
_QUIET_SECONDS = 0.2
_REPLACE_PAUSES = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.1)
_OBJ_CASE_INSENSITIVE = 0x40
_TICKS_UNTIL_1970 = 116_444_736_000_000_000
_ntdll = ctypes.WinDLL("ntdll")


class _UnicodeString(ctypes.Structure):
    _fields_ = (("length", wintypes.USHORT), ("room", wintypes.USHORT), ("text", wintypes.LPCWSTR))


class _ObjectAttributes(ctypes.Structure):
    _fields_ = (
        ("length", wintypes.ULONG),
        ("root", wintypes.HANDLE),
        ("name", ctypes.POINTER(_UnicodeString)),
        ("flags", wintypes.ULONG),
        ("security", wintypes.LPVOID * 2),
    )


def long_path(path: Path) -> Path:
    """The form that may be longer than 260 characters, as a verdict's path can be where its export's is not."""
    return Path(_extended(path))


def lstat(path: str | Path) -> os.stat_result:
    """As os.lstat, but st_ctime is the last change and not the creation, and the file is not opened for it."""
    text = "\\??" + _extended(path)[3:]
    length = len(text.encode("utf-16-le", "surrogatepass"))
    name = _UnicodeString(length, length, text)
    request = _ObjectAttributes(ctypes.sizeof(_ObjectAttributes), None, ctypes.pointer(name), _OBJ_CASE_INSENSITIVE)
    answer = (ctypes.c_int64 * 7)()  # a FILE_NETWORK_OPEN_INFORMATION
    if failure := _ntdll.NtQueryFullAttributesFile(ctypes.byref(request), answer):
        raise _os_error(_ntdll.RtlNtStatusToDosError(failure), path)
    _, _, written, changed, _, size, attributes = answer
    mode = stat.S_IFDIR if attributes & stat.FILE_ATTRIBUTE_DIRECTORY else stat.S_IFREG
    if attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT:
        mode = os.lstat(path).st_mode
    # FAT keeps no time of change.
    mtime, ctime = ((ticks - _TICKS_UNTIL_1970) * 100 for ticks in (written, changed or written))
    times = {"st_mtime": mtime / 1e9, "st_mtime_ns": mtime, "st_ctime": ctime / 1e9, "st_ctime_ns": ctime}
    return os.stat_result((mode, 0, 0, 1, 0, 0, size, 0, mtime // 10**9, ctime // 10**9), times)


def is_link(entry: os.DirEntry[str]) -> bool:
    """Python takes a junction for a plain folder."""
    return entry.is_symlink() or entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT


def true_spelling(root: Path, path: str) -> str:
    """A path within `root` in the letter case that it has on the disk, or as it is given if it is not there."""
    names: list[str] = []
    for name in path.split("/"):
        try:
            [found] = win32file.FindFilesW(_extended(root.joinpath(*names, name)))
        except (pywintypes.error, ValueError):
            return path
        names.append(found[8])
    return "/".join(names)


def read_blocks(path: Path) -> Iterator[bytes]:
    """The file is open only while a block is fetched, so that its writer never has to wait for long."""
    offset, size = 0, 1
    while offset < size:
        with _opened(path, _SHARE_ALL) as handle:
            size = win32file.GetFileSize(handle)  # type: ignore[no-untyped-call, call-arg]
            block = _read(handle, offset, min(size - offset, BLOCK_BYTES)) if offset < size else b""
        if not block:
            return
        offset += len(block)
        yield block


def is_open_for_writing(path: Path) -> bool | None:
    """Asking shuts writers out for an instant, so a file that has just been written gives None."""
    try:
        if abs(time.time() - lstat(path).st_mtime) < _QUIET_SECONDS:
            return None
        with _opened(path, _SHARE_ALL & ~win32file.FILE_SHARE_WRITE):
            return False
    except OSError as error:
        return isinstance(error, BlockingIOError) or None


def replace(source: Path, target: Path) -> None:
    """Windows refuses while anyone has the target open, as readers and virus scanners do for a moment."""
    for pause in _REPLACE_PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


@contextmanager
def _opened(path: Path, sharing: int) -> Iterator[Any]:
    """With an oplock, a program that wants the file to itself is not refused, but waits until we have closed it."""
    oplock, answer, granted = _overlapped(), bytearray(_OPLOCK_ANSWER_BYTES), False
    try:
        how: tuple[Any, ...] = None, win32file.OPEN_EXISTING, win32file.FILE_FLAG_OVERLAPPED
        handle: Any = win32file.CreateFileW(_extended(path), win32file.GENERIC_READ, sharing, *how)
        try:
            # Shares, FAT and Wine grant none.
            with suppress(pywintypes.error):
                win32file.DeviceIoControl(handle, _FSCTL_REQUEST_OPLOCK, _OPLOCK_REQUEST, answer, oplock)
                granted = True
            yield handle
        finally:
            handle.Close()
            if granted:
                # Closing ends the request, and Windows then writes to `answer`.
                win32event.WaitForSingleObject(oplock.hEvent, 10_000)
    except pywintypes.error as error:
        raise _os_error(error.winerror, path) from None


def _read(handle: Any, offset: int, length: int) -> bytes:
    request, block = _overlapped(), bytearray(length)
    request.OffsetHigh, request.Offset = divmod(offset, 1 << 32)
    try:
        win32file.ReadFile(handle, block, request)
        return bytes(memoryview(block)[: win32file.GetOverlappedResult(handle, request, True)])
    except pywintypes.error as error:
        if error.winerror == winerror.ERROR_HANDLE_EOF:
            return b""
        raise


def _overlapped() -> Any:
    request: Any = pywintypes.OVERLAPPED()
    request.hEvent = win32event.CreateEvent(None, True, False, None)
    return request


def _extended(path: str | Path) -> str:
    text = os.path.abspath(path)  # noqa: PTH100 - this also settles dots and slashes, as the prefix no longer does
    if text.startswith(("\\\\?\\", "\\\\.\\")):
        return text
    return "\\\\?\\" + (f"UNC{text[1:]}" if text.startswith("\\\\") else text)


def _os_error(code: int, path: str | Path) -> OSError:
    if code in _LOCKED:
        return BlockingIOError(errno.EAGAIN, "Another program has it locked", str(path))
    return OSError(None, ctypes.FormatError(code).rstrip("."), str(path), code)
