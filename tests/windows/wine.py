"""A fresh Windows under Wine."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_SETTINGS = r"""Windows Registry Editor Version 5.00

[HKEY_CURRENT_USER\Software\Wine]
"Version"="win10"

[HKEY_CURRENT_USER\Software\Wine\WineDbg]
"ShowCrashDialog"=dword:0
"""
# Wine 8's C library lacks functions that NumPy calls, so Microsoft's is taken from beside python.exe.
_LIBRARIES = "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe="
# Packages written in Rust get their random numbers from a library that Wine 8 does not have.
_RANDOM_NUMBERS = "LIBRARY bcryptprimitives.dll\nEXPORTS ProcessPrng = advapi32.SystemFunction036\n"
# Python under Wine does not start with a plain file as its output.
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


@dataclass(frozen=True)
class Wine:
    prefix: Path

    @property
    def env(self):
        own = {"WINEPREFIX": str(self.prefix), "WINEDEBUG": "-all", "WINEDLLOVERRIDES": _LIBRARIES, "LANG": "C.UTF-8"}
        return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | own

    def path(self, on_c):
        return self.prefix / "drive_c" / on_c

    def run(self, *command, check=True):
        ended = subprocess.run(["wine", *command], env=self.env, text=True, errors="replace", **PIPES)
        assert not (check and ended.returncode), f"{command} gave {ended.returncode}:\n{ended.stdout}"
        return ended

    def switch_on(self):
        """Services end with the last command, unless the server is told to stay."""
        subprocess.run(["wineserver", "--persistent"], env=self.env, check=True)
        # Services inherit these streams, so a pipe would never close.
        subprocess.run(["wine", "wineboot"], env=self.env, check=True, **dict.fromkeys(PIPES, subprocess.DEVNULL))

    def switch_off(self):
        for order in ("--kill", "--wait"):
            subprocess.run(["wineserver", order], env=self.env, check=False)


@contextmanager
def fresh_wine(prefix):
    wine = Wine(prefix)
    prefix.mkdir()
    try:
        wine.switch_on()
        (prefix / "settings.reg").write_text(_SETTINGS)
        wine.run("reg", "import", prefix / "settings.reg")
        (prefix / "random.def").write_text(_RANDOM_NUMBERS)
        library = wine.path("windows/system32/bcryptprimitives.dll")
        subprocess.run(["ld", "-mi386pep", "--shared", "--entry=0", prefix / "random.def", "-o", library], check=True)
        yield wine
    finally:
        wine.switch_off()
