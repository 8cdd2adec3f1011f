"""The service's entry in Windows's service manager."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

import pywintypes
import win32service
import winerror

from specwatch.system.windows import host
from specwatch.system.windows.rights import SERVICE
from specwatch_drivers.errors import SpecwatchError

# A virtual account: it has no password, and the rights of an ordinary user.
ACCOUNT = rf"NT SERVICE\{SERVICE}"
_STOP_SECONDS = 60
_RESTART = (win32service.SC_ACTION_RESTART, host.RESTART_SECONDS * 1000)
_SETTINGS: dict[int, Any] = {
    win32service.SERVICE_CONFIG_DESCRIPTION: "Judges a spectrometer's exports, and alerts to banned animal material.",
    win32service.SERVICE_CONFIG_FAILURE_ACTIONS: {
        "ResetPeriod": 86400,
        "RebootMsg": None,
        "Command": None,
        "Actions": [_RESTART],  # the last is repeated without end
    },
    win32service.SERVICE_CONFIG_FAILURE_ACTIONS_FLAG: True,
    win32service.SERVICE_CONFIG_SERVICE_SID_INFO: win32service.SERVICE_SID_TYPE_UNRESTRICTED,
    # It may pass through folders that it cannot list, and has no other privilege.
    win32service.SERVICE_CONFIG_REQUIRED_PRIVILEGES_INFO: ["SeChangeNotifyPrivilege"],
}


@contextmanager
def service_manager() -> Iterator["ServiceManager"]:
    """Windows's errors within the block become ours."""
    try:
        yield ServiceManager()
    except pywintypes.error as error:
        denied = error.winerror == winerror.ERROR_ACCESS_DENIED
        advice = " Open the command prompt with 'Run as administrator'." if denied else ""
        raise SpecwatchError(f"Windows refuses {error.funcname}: {error.strerror.rstrip('.')}.{advice}") from None


class ServiceManager:
    def __init__(self) -> None:
        self._manager = win32service.OpenSCManager(None, None, win32service.SC_MANAGER_ALL_ACCESS)
        self._service: Any = None
        try:
            self._service = win32service.OpenService(self._manager, SERVICE, win32service.SERVICE_ALL_ACCESS)
        except pywintypes.error as error:
            if error.winerror != winerror.ERROR_SERVICE_DOES_NOT_EXIST:
                raise

    @property
    def is_installed(self) -> bool:
        return self._service is not None

    def register(self, config: Path) -> None:
        """A service that is there keeps its account, which the lab may have changed to reach a share."""
        command = subprocess.list2cmdline([sys.executable, "-P", "-m", host.__name__, config])
        kind = win32service.SERVICE_WIN32_OWN_PROCESS, win32service.SERVICE_AUTO_START
        entry: tuple[Any, ...] = (*kind, win32service.SERVICE_ERROR_NORMAL, command, None, False, None)
        if self.is_installed:
            entry += (None, None, None)  # account, password and title stay
            win32service.ChangeServiceConfig(self._service, *entry)
        else:
            entry = (SERVICE, SERVICE, win32service.SERVICE_ALL_ACCESS, *entry, ACCOUNT, None)
            self._service = win32service.CreateService(self._manager, *entry)
        for level, value in _SETTINGS.items():
            try:
                win32service.ChangeServiceConfig2(self._service, level, value)
            except pywintypes.error as error:
                # Wine does not know them all.
                if error.winerror != winerror.ERROR_INVALID_LEVEL:
                    raise

    def start(self) -> None:
        win32service.StartService(self._service, None)

    def stop(self) -> None:
        deadline = time.monotonic() + _STOP_SECONDS
        while self.is_running():
            if time.monotonic() > deadline:
                raise SpecwatchError("The service does not stop. Restart the PC, and try again.")
            # It takes no order while it starts or stops.
            with suppress(pywintypes.error):
                win32service.ControlService(self._service, win32service.SERVICE_CONTROL_STOP)
            time.sleep(0.2)

    def is_running(self) -> bool:
        return self.is_installed and win32service.QueryServiceStatus(self._service)[1] != win32service.SERVICE_STOPPED

    def remove(self) -> None:
        self.stop()
        win32service.DeleteService(self._service)
