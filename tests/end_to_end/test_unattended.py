"""What can go wrong around a daemon that nobody watches."""

import hashlib
import json
import os
import socket
import subprocess
import textwrap

import psutil
import pytest

from benchmarks import faults
from benchmarks.feed_lab import train_feed_model
from tests.end_to_end.lab import BANNED, CLEAN, alerts_on, catch_up, history, outcome_is, troubles
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import COMMAND, RunningDaemon, drop, read_verdict, wait_for
from tests.systems import UNDER_WINE, linux_only

READER = """
    import os, pathlib, time

    def read(data, name):
        if data.startswith(b"CRASH"):
            os.abort()
        if data.startswith(b"GREED"):
            bytearray(1 << 31)
        if data.startswith(b"HANG"):
            print("A reader that prints must not confuse the daemon.")
            pathlib.Path(__file__).with_name(name).touch()
            time.sleep(600)
"""


@pytest.fixture
def bad_reader(tmp_path):
    """An installed plug-in that crashes, hangs or eats memory."""
    site = tmp_path / "site"
    drop(site / "bad_reader.py", textwrap.dedent(READER).encode())
    drop(site / "bad_reader-1.dist-info" / "METADATA", b"Name: bad-reader\nVersion: 1\n")
    drop(site / "bad_reader-1.dist-info" / "entry_points.txt", b"[specwatch.readers]\nbad = bad_reader:read\n")
    return site


def test_no_file_stops_the_daemon_or_holds_up_the_rest(tmp_path, feed_model_path, bad_reader):
    with RunningDaemon(
        tmp_path, feed_model_path, env={"PYTHONPATH": str(bad_reader)}, limits={"memory_mb": 1000}
    ) as daemon:
        assert "NO RECIPIENT" in daemon.log
        for name in ("hang 1.dat", "hang 2.dat"):
            daemon.drop(name, b"HANG")
            daemon.wait_for((bad_reader / name).exists)
        assert daemon.verdict(daemon.drop("behind.sp", BANNED))["outcome"] == "detected"
        assert read_verdict(daemon.folder / "hang 1.dat") is None

        daemon.settings["limits"]["seconds"] = 2
        daemon.write_config()
        daemon.reload()
        crash, greed = daemon.drop("crash.dat", b"CRASH"), daemon.drop("greed.dat", b"GREED")
        assert "longer than 2 seconds" in daemon.verdict("hang 1.dat", outcome_is("unreadable"))["summary"]
        # Wine takes the limit, but does not enforce it.
        assert "memory" in daemon.verdict(greed, outcome_is("unreadable"))["summary"].lower() or UNDER_WINE
        verdict = daemon.verdict(crash, outcome_is("unreadable"))
        assert "crashed its reader" in verdict["summary"]
        assert verdict["file"]["sha256"] == hashlib.sha256(b"CRASH").hexdigest()

        workers = psutil.Process(daemon.process.pid).children()
        daemon.kill()
        wait_for(lambda: not any(map(is_at_work, workers)), "the workers to end with the daemon")


def is_at_work(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@linux_only("a limit on the size of files")
def test_alerts_go_out_when_nothing_can_be_written(tmp_path, feed_model_path):
    import resource

    with HttpReceiver() as webhook, RunningDaemon(tmp_path, feed_model_path, [webhook]) as daemon:
        # A folder in the verdict's place refuses it, even to root.
        obstacle = daemon.folder / "read-only.sp.verdict.json"
        obstacle.mkdir()
        daemon.drop("read-only.sp", BANNED)
        daemon.wait_for(lambda: webhook.titled("in read-only") and webhook.titled("Trouble with verdict files"))

        # No file can grow past this size, as on a full disk.
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
        daemon.drop("full.sp", BANNED)
        daemon.wait_for(lambda: webhook.titled("in full") and webhook.titled("Trouble with ledger"))
        assert history(daemon, "full.sp") == []
        obstacle.rmdir()
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        assert [daemon.verdict(name)["outcome"] for name in ("read-only.sp", "full.sp")] == ["detected"] * 2
        daemon.wait_for(lambda: not troubles(daemon) and not daemon.ledger.value("SELECT count(*) FROM outbox"))
        assert len(webhook.titled("in full")) == 1
    assert daemon.command("verify").returncode == 0


def test_models_and_settings_change_without_a_restart(tmp_path, feed_model_path):
    model = drop(tmp_path / "exports" / "feed.model", feed_model_path.read_bytes())
    better = train_feed_model(tmp_path / "better.model", most_samples=3, points=21).read_bytes()
    new = hashlib.sha256(better).hexdigest()
    with HttpReceiver() as webhook, HttpReceiver() as added, RunningDaemon(tmp_path, model, [webhook]) as daemon:
        old = daemon.verdict(daemon.drop("old.sp", BANNED))
        model.write_bytes(better)
        daemon.wait_for(lambda: "now uses the new" in daemon.log)
        model.write_bytes(better[:1000])
        daemon.wait_for(lambda: webhook.titled("Trouble with model"))
        assert daemon.verdict(daemon.drop("new.sp", CLEAN))["model"]["sha256"] == new

        # After a restart too, the last good model serves and old files rest.
        daemon.stop()
        daemon.start()
        assert daemon.verdict(daemon.drop("restarted.sp", CLEAN))["model"]["sha256"] == new
        assert read_verdict(daemon.folder / "old.sp") == old
        model.write_bytes(better)
        daemon.wait_for(lambda: webhook.titled("In order again: model"))
        assert len(webhook.titled("Trouble with model")) == 1

        assert daemon.command("rejudge", daemon.folder / "old.sp").stdout.endswith(": 1\n")
        assert daemon.verdict("old.sp", lambda verdict: verdict["replaces"] == old["id"])["model"]["sha256"] == new
        assert alerts_on(daemon, "File: old.sp") == ["detected"]

        daemon.settings["folder"][0]["permited"] = ["Blood meal"]
        daemon.write_config()
        daemon.reload()
        [refusal] = daemon.wait_for(lambda: webhook.titled("Trouble with configuration"))
        assert "folder[1].permited: unknown key; did you mean permitted?" in refusal.body
        assert daemon.verdict(daemon.drop("strict.sp", BANNED))["outcome"] == "detected"

        folder = daemon.settings["folder"][0]
        folder.update(permitted=folder.pop("permited"), name="renamed")
        daemon.settings["recipient"].append({"name": "added", "url": added.url, "outcomes": "not_detected"})
        daemon.write_config()
        daemon.reload()
        daemon.wait_for(lambda: "has been reloaded" in daemon.log)
        assert daemon.verdict(daemon.drop("lenient.sp", BANNED))["outcome"] == "not_detected"
        daemon.wait_for(lambda: added.titled("Not detected: lenient"))
        catch_up(daemon)
        assert (history(daemon, "strict.sp"), history(daemon, "feed.model")) == (["detected"], [])
    assert daemon.command("verify").returncode == 0


@linux_only("a Unix socket")
def test_systemd_and_a_monitor_hear_from_a_working_daemon(tmp_path, feed_model_path):
    address = f"specwatch-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, HttpReceiver() as webhook:
        manager.bind(f"\0{address}")
        manager.settimeout(90)

        def hear(message):
            while message not in manager.recv(4096).decode().splitlines():
                pass

        drop(tmp_path / "credentials" / "secret_hook", f"{webhook.url}\n".encode())
        env = {"NOTIFY_SOCKET": f"@{address}", "WATCHDOG_USEC": "400000"}
        env["CREDENTIALS_DIRECTORY"] = str(tmp_path / "credentials")
        alerts = {"heartbeat_url": f"http://127.0.0.1:{webhook.port}/alive", "heartbeat_minutes": 0.002}
        alerts["low_disk_mb"] = 10**12
        daemon = RunningDaemon(tmp_path, feed_model_path, [{"name": "hook", "secret": "hook"}], env=env, alerts=alerts)
        daemon.start(wait=False)
        try:
            for message in ("READY=1", "WATCHDOG=1", "WATCHDOG=1"):
                hear(message)
            daemon.reload()
            for message in ("RELOADING=1", "READY=1", "WATCHDOG=1"):
                hear(message)
            daemon.wait_for(lambda: "/alive" in webhook.pings and webhook.titled("Trouble with disk"))
            daemon.process.terminate()
            hear("STOPPING=1")
            assert daemon.process.wait(60) == 0
        finally:
            daemon.kill()


def test_kills_a_lost_folder_and_stopped_recipients_lose_nothing(tmp_path, feed_model_path):
    happened, found = faults.run(tmp_path, feed_model_path, files=90, kills=3, seed=1)
    assert found == []
    assert happened["Detections"] == 12


def test_status_finds_the_ledger_of_a_daemon_that_was_given_none(tmp_path, feed_model_path):
    arguments = [tmp_path / "exports", "--model", feed_model_path]
    env = {"XDG_STATE_HOME": str(tmp_path / "home"), "WIN_PD_OVERRIDE_COMMON_APPDATA": str(tmp_path)}
    with RunningDaemon(tmp_path, feed_model_path, arguments=arguments, env=env) as daemon:
        daemon.verdict(daemon.drop("a.sp", BANNED))
        shown = subprocess.run([*COMMAND, "status", "--json"], env=os.environ | env, capture_output=True, check=True)
    status = json.loads(shown.stdout)
    assert (status["running"], status["verdicts"], len(status["open_alerts"])) == (True, {"detected": 1}, 1)
    assert not status["healthy"]  # it has no recipient
