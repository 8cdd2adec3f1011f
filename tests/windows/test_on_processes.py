"""The daemon's processes, and the service's host."""

import pickle
import subprocess
import sys
import threading
import winreg

import psutil
import pytest

from specwatch.ledger.status import read_status
from specwatch.system.windows import host
from specwatch.system.windows.log_file import LogFile
from specwatch.system.windows.rights import service_sid
from specwatch.system.windows.signals import Events
from specwatch_drivers.instruments.errors import PortError
from specwatch_drivers.instruments.line.ports import LineSettings, open_port
from tests.end_to_end.running import COMMAND, RunningDaemon, wait_for
from tests.systems import UNDER_WINE


def test_a_killed_daemon_takes_its_processes_along_and_is_not_said_to_run(tmp_path, feed_model_path):
    with RunningDaemon(tmp_path, feed_model_path, web={"listen": "127.0.0.1:0"}) as daemon:
        daemon.wait_for(lambda: "page is at" in daemon.log, "the page")
        children = psutil.Process(daemon.process.pid).children()
        assert len(children) >= 3
        assert read_status(daemon.ledger).running
        # Suspended, they cannot end of their own accord.
        for child in children:
            child.suspend()
        daemon.kill()
        assert not psutil.wait_procs(children, timeout=30)[1]
        assert not read_status(daemon.ledger).running


def test_a_worker_whose_daemon_has_gone_ends_without_a_word(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "specwatch.workers"], **pipes) as worker:
        worker.stdout.close()
        worker.stdin.write(pickle.dumps((tmp_path, 1024, [])))
        worker.stdin.flush()
        assert worker.stderr.read() == b""


@pytest.mark.skipif(UNDER_WINE, reason="Wine enforces no limit")
def test_a_worker_cannot_take_more_than_its_memory():
    code = "from specwatch.system import confine_worker; confine_worker(256); bytearray(300 << 20)"
    assert b"MemoryError" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr


def test_the_host_ends_a_daemon_that_hangs_and_starts_it_again(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "WATCHDOG_SECONDS", 1)
    monkeypatch.setattr(host, "RESTART_SECONDS", 0)
    hanging = "import time; from specwatch import system; system.on_signals(exit, None); print('Grüße', flush=True)\n"
    hanging += "system.notify_manager('WATCHDOG=1')\nwhile True: time.sleep(0.05)"
    (tmp_path / "hanging.py").write_text(hanging, "utf-8")
    events, log = Events(), tmp_path / "log"
    running = threading.Thread(
        target=host.keep_running, args=(["cProfile", tmp_path / "hanging.py"], events, LogFile(log))
    )
    running.start()
    try:
        wait_for(lambda: log.read_text("utf-8").count("Grüße") > 1, log.read_text)
    finally:
        events.ask_to_stop()
        running.join()
    assert "no sign of life" in log.read_text("utf-8")
    assert "does not stop" not in log.read_text("utf-8")


def test_the_log_rotates_and_loses_nothing_while_a_viewer_has_it_open(tmp_path):
    log, lines = LogFile(tmp_path / "specwatch.log", max_bytes=100), [f"line {number:03} 100%" for number in range(99)]
    for line in lines[:20]:
        log.write(line)
    with (tmp_path / "specwatch.log").open():
        for line in lines[20:80]:
            log.write(line)
    for line in lines[80:]:
        log.write(line)
    assert sorted(line for path in tmp_path.iterdir() for line in path.read_text().splitlines()) == lines
    for line in lines:
        log.write(line)
    log.close()
    assert len(list(tmp_path.iterdir())) == 11


def test_the_sid_of_a_service_is_the_one_that_windows_gives():
    assert service_sid("TrustedInstaller") == "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"


def test_check_explains_a_drive_letter_that_a_service_cannot_see(tmp_path, feed_model_path):
    folders = "".join(f"[[folder]]\npath = '{x}:\\Spectra\\{x}'\nmodel = '{feed_model_path}'\n" for x in "QR")
    (tmp_path / "specwatch.toml").write_text(folders)
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Network\Q") as key:
        winreg.SetValueEx(key, "RemotePath", 0, winreg.REG_SZ, r"\\nir-pc\data")
    try:
        checked = subprocess.run(
            [*COMMAND, "run", "--config", tmp_path / "specwatch.toml", "--check"], capture_output=True, text=True
        )
    finally:
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, r"Network\Q")
    assert checked.returncode == 1
    assert r"Write '\\nir-pc\data\Spectra\Q' instead" in checked.stderr
    assert "There is no drive R:" in checked.stderr


def test_a_serial_port_that_is_missing_or_busy_gets_advice(tmp_path):
    with pytest.raises(PortError, match="no such port"):
        open_port("COM200", LineSettings(9600))
    # A port that is in use refuses with "Access is denied", and so does a folder.
    with pytest.raises(PortError, match="another program is using it"):
        open_port(str(tmp_path), LineSettings(9600))
