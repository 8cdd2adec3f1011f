"""The real daemon, in a process of its own, with a folder and a configuration under one directory."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from specwatch.ledger.store import Ledger
from specwatch_drivers.filesystem import replace
from specwatch_drivers.mapping import file_bytes
from tests.systems import Control

COMMAND = [sys.executable, "-m", "specwatch"]
QUICK_FOLDER = {"settle_seconds": 0.3, "stall_seconds": 1, "scan_seconds": 1}


def wait_for(condition, what="the condition", seconds=90, pause=0.02):
    """Give the condition's value once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(pause)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(str(value) if isinstance(value, Path) else value)


def drop(path, data):
    """Put a file in place whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name[:100]}.tmp")
    temporary.write_bytes(data)
    replace(temporary, path)
    return path


def read_verdict(export):
    try:
        return json.loads(file_bytes(Path(f"{export}.verdict.json")))
    except FileNotFoundError:
        return None


class RunningDaemon:
    """`with RunningDaemon(tmp_path, model, [receiver]) as daemon:` starts it and waits until it is ready.

    `folder` adds keys to the one [[folder]], and `folders` gives several instead, by name. A recipient is a
    receiver or the keys of a [[recipient]]. Other keywords are sections, such as `alerts={"remind_minutes": 1}`.
    """

    def __init__(self, home, model, recipients=(), *, folder=None, folders=None, env=None, arguments=None, **sections):
        self.home, self.env = home, env or {}
        self.config, self.state, self._log = home / "specwatch.toml", home / "state", home / "daemon.log"
        self.arguments = arguments or ["--config", self.config]
        folders = folders or {"exports": folder or {}}
        self.folder = home / next(iter(folders))
        for name in folders:
            (home / name).mkdir(parents=True, exist_ok=True)
        self.settings = {
            "folder": [{"path": name, "model": model, **QUICK_FOLDER, **keys} for name, keys in folders.items()],
            "recipient": [
                one if isinstance(one, dict) else {"name": f"receiver {number}", "url": one.url}
                for number, one in enumerate(recipients, 1)
            ],
            **sections,
        }
        self.write_config()
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, failure, *_):
        if self.process.poll() is None:
            assert self.stop() == 0, self.log
        assert failure or "Traceback" not in self.log or self.env.get("EXPECT_TRACEBACK"), self.log

    def write_config(self):
        self.config.write_text("".join(f"{key} = {toml(value)}\n" for key, value in self.settings.items()))

    def start(self, wait=True):
        before = self.log.count("Ready: ")
        with self._log.open("ab") as log:
            command = [*COMMAND, "run", *map(str, self.arguments)]
            self._control = Control()
            self.process = subprocess.Popen(command, stderr=log, env=os.environ | self._control.env | self.env)
        if wait:
            self.wait_for(lambda: self.log.count("Ready: ") > before, "the daemon to be ready")
        return self

    def stop(self):
        self._control.stop(self.process)
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def reload(self):
        self._control.reload(self.process, self.config)

    @property
    def log(self):
        return self._log.read_text(errors="replace") if self._log.exists() else ""

    @property
    def ledger(self):
        return Ledger(self.state)

    def wait_for(self, condition, what="the condition", **options):
        def holds():
            assert self.process.poll() is None, f"the daemon has ended:\n{self.log[-5000:]}"
            return condition()

        return wait_for(holds, lambda: f"{what}; the log ends:\n{self.log[-5000:]}", **options)

    def drop(self, name, data):
        return drop(self.folder / name, data)

    def verdict(self, export, fits=lambda verdict: True):
        """Wait for the verdict beside an export, given by its name or path."""

        def found():
            verdict = read_verdict(self.folder / export)
            return verdict if verdict and fits(verdict) else None

        return self.wait_for(found, f"the verdict on {export}")

    def command(self, *arguments):
        """Run another command on this daemon's state."""
        command = [*COMMAND, *map(str, arguments), "--state", str(self.state)]
        return subprocess.run(command, capture_output=True, text=True, check=False)
