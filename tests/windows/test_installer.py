"""The installer's whole life on a fresh Windows under Wine. The tests follow on from each other."""

import json
import shutil
import tomllib
from urllib.request import urlopen

import psutil
import pytest
from werkzeug.security import check_password_hash

from specwatch.ledger.store import Ledger
from tests.end_to_end.lab import BANNED_MAP, CLEAN_MAP
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import drop, read_verdict, wait_for
from tests.windows.wine import fresh_wine

pytestmark = [pytest.mark.installer, pytest.mark.timeout(400)]
PROGRAM, HOME = "Program Files/specwatch", "ProgramData/specwatch"
PASSWORD = 'Süß & "sauer" $1 %PATH%'
MENU = "ProgramData/Microsoft/Windows/Start Menu/Programs/specwatch"


@pytest.fixture(scope="module")
def pc(tmp_path_factory):
    from installer.build import build

    scratch = tmp_path_factory.mktemp("installer")
    try:
        installer = build(scratch, quick=True)
        with fresh_wine(scratch / "prefix") as wine, HttpReceiver() as receiver:
            wine.path("Labor Süd").mkdir()
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("SPECWATCH_SETUP_PASSWORD", PASSWORD)
                wine.run(installer, "/S", "/FOLDER=C:\\Labor Süd", "/MANAGER=manager")
            yield Pc(wine, installer, receiver)
    finally:
        shutil.rmtree(scratch)


class Pc:
    def __init__(self, wine, installer, receiver):
        self.wine, self.installer, self.receiver = wine, installer, receiver
        self.exports, self.config = wine.path("NIR exports"), wine.path(f"{HOME}/specwatch.toml")

    @property
    def log(self):
        return self.wine.path(f"{HOME}/logs/specwatch.log").read_text("utf-8")

    def specwatch(self, *arguments, check=True):
        return self.wine.run(self.wine.path(f"{PROGRAM}/specwatch.exe"), *arguments, check=check).stdout

    def wait_for(self, condition):
        return wait_for(condition, lambda: f"the service; its log:\n{self.log}")

    def judge(self, name, data):
        export = drop(self.exports / name, data)
        return self.wait_for(lambda: read_verdict(export))["outcome"]

    def daemons(self):
        mine = (one for one in psutil.process_iter(["environ", "cmdline"]) if one.info["environ"])
        mine = (one for one in mine if one.info["environ"].get("WINEPREFIX") == str(self.wine.prefix))
        return [one for one in mine if "--config" in (one.info["cmdline"] or ())]


def test_a_silent_installation_leaves_a_service_that_serves_its_page(pc):
    url = pc.wine.path(f"{MENU}/specwatch.url").read_text().split("URL=")[1].strip()
    pc.wait_for(lambda: f" at {url}" in pc.log)
    if "cannot be served" in pc.log:
        pytest.skip(f"another program on this computer listens at {url}")
    with urlopen(url) as page:
        assert b"specwatch" in page.read()
    entry = pc.wine.run("reg", "query", r"HKLM\System\CurrentControlSet\Services\specwatch").stdout
    assert r"NT SERVICE\specwatch" in entry
    assert "Start REG_DWORD 0x2" in " ".join(entry.split())


def test_the_first_manager_and_the_data_folder_are_those_given(pc):
    assert tomllib.loads(pc.config.read_text("utf-8"))["web"]["data_folders"] == ["C:\\Labor Süd"]
    assert [user["role"] for user in json.loads(pc.specwatch("user", "list", "--json"))] == ["manager"]


def test_a_saved_configuration_is_taken_up_and_a_detection_alerts(pc, feed_model_path):
    pc.exports.mkdir()
    shutil.copy(feed_model_path, pc.config.with_name("feed.model"))
    pc.wine.path(f"{HOME}/secrets/supervisor").write_text(pc.receiver.url)
    added = (
        "[[folder]]\npath = 'C:\\NIR exports'\nmodel = 'feed.model'\n[[recipient]]\nname = 'S'\nsecret = 'supervisor'\n"
    )
    pc.config.write_text(pc.config.read_text() + added)
    assert pc.judge("Schrot für Hühner.fsm", BANNED_MAP) == "detected"
    pc.wait_for(lambda: pc.receiver.titled("Schrot für Hühner"))
    assert "Schrot für Hühner.fsm in NIR exports: detected" in pc.log


def test_the_service_goes_on_after_its_daemon_is_killed(pc):
    [daemon] = pc.daemons()
    daemon.kill()
    assert pc.judge("after a crash.fsm", CLEAN_MAP) == "not_detected"
    assert "The daemon has ended" in pc.log


def test_an_upgrade_stops_the_service_cleanly_and_keeps_ledger_model_and_configuration(pc):
    kept = {path: path.read_bytes() for path in (pc.config, pc.config.with_name("feed.model"))}
    left_over = pc.wine.path(f"{PROGRAM}/specwatch-python/Lib/site-packages/specwatch/of_the_old_release.py")
    left_over.touch()
    pc.wine.run(pc.installer, "/S")
    assert not left_over.exists()
    assert "Stopped." in pc.log
    assert all(path.read_bytes() == data for path, data in kept.items())
    assert [json.loads(line)["outcome"] for line in pc.specwatch("export", "--format", "jsonl").splitlines()] == [
        "detected",
        "not_detected",
    ]


def test_the_service_starts_with_windows(pc):
    pc.wine.switch_off()
    pc.wine.switch_on()
    assert pc.judge("after a boot.fsm", CLEAN_MAP) == "not_detected"
    assert len(pc.receiver.titled("Schrot für Hühner")) == 1
    pc.specwatch("verify")


def test_a_removal_keeps_what_the_lab_has_stored(pc):
    pc.wine.run(pc.wine.path(f"{PROGRAM}/uninstall.exe"), "/S")
    pc.wait_for(lambda: not pc.wine.path(PROGRAM).exists() and not pc.wine.path(MENU).exists())
    assert not pc.daemons()
    assert pc.wine.run("reg", "query", r"HKLM\System\CurrentControlSet\Services\specwatch", check=False).returncode
    assert all(pc.config.with_name(name).exists() for name in ("specwatch.toml", "feed.model", "state"))
    [stored] = Ledger(pc.config.with_name("state")).rows("SELECT * FROM passwords")
    assert any(check_password_hash(str(field), PASSWORD) for field in stored)
    assert "Traceback" not in pc.log
