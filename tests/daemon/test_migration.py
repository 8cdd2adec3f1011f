"""A ledger that the daemon of release 0.1.0 wrote, on simulated exports, under this release."""

import csv
import io
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from specwatch.cli import app
from specwatch.config.access import Access
from specwatch.ledger.alerts import open_alerts
from specwatch.ledger.samples import all_samples
from specwatch.ledger.search import Search
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.web.app import create_app
from specwatch.web.ledger_client import LedgerClient
from specwatch.web.site import Site
from tests.daemon.pages.lab import contaminated_map, export, spectra_of, words
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon

STORED = Path(__file__).parents[1] / "stored" / "format_1" / "ledger"
SAMPLES = [
    ("A-01", "not_detected", None),
    ("A-02", "detected", "banned"),
    ("A-03", "detected", None),
    ("A-04", "not_detected", None),
    ("27", "detected", "banned"),
    ("S1", "detected", None),
    ("S1", "not_detected", None),
    ("QC-1", "out_of_spec", None),
    ("S2", "not_detected", None),
    ("S3", "detected", None),
]
HALTING = """
import sys, time
from pathlib import Path
from specwatch.ledger import migration, store

def halt_halfway(ledger, seq, take=migration.take_verdicts):
    take(ledger, seq)
    if ledger.value("SELECT count(*) FROM sample_verdicts") > 8:
        ledger.rows("PRAGMA shrink_memory")
        print("halfway", flush=True)
        time.sleep(600)

migration._ROWS_A_RECORD, migration.take_verdicts = 3, halt_halfway
store.Ledger(Path(sys.argv[1]), create=True)
"""


def query(state, statement):
    with closing(sqlite3.connect(state / "ledger.sqlite3")) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def state(tmp_path):
    state = tmp_path / "state"
    (state / "models").mkdir(parents=True)
    with closing(sqlite3.connect(state / "ledger.sqlite3")) as database:
        database.executescript("PRAGMA synchronous = OFF;" + (STORED / "ledger.sql").read_text(encoding="utf-8"))
    [(sha256,)] = query(state, "SELECT DISTINCT sha256 FROM models")
    shutil.copy(STORED / "simulated.model", state / "models" / f"{sha256}.model")
    return state


def run(state, *arguments):
    return CliRunner().invoke(app, [*arguments, "--state", str(state)], catch_exceptions=False)


def samples(ledger, **search):
    return [(one.name, one.outcome, one.result) for one in all_samples(ledger, Search(**search))]


def test_a_migration_that_is_killed_halfway_loses_nothing_and_old_heads_verify(state):
    records = query(state, "SELECT * FROM records")
    with subprocess.Popen([sys.executable, "-c", HALTING, state], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "halfway\n"
        finally:
            process.kill()
    assert (query(state, "PRAGMA user_version"), query(state, "SELECT * FROM records")) == ([(1,)], records)

    ledger = Ledger(state)
    assert samples(ledger) == samples(ledger, folder="Microscope") == SAMPLES
    assert query(state, "SELECT * FROM records")[: len(records)] == records
    assert [alert.title.split()[-2] for alert in open_alerts(ledger)] == ["S3", "QC-1", "S1"]
    for *_, head in (records[0], records[12], records[-1]):
        assert json.loads(run(state, "verify", "--no-files", "--json", "--head", head).stdout)["faults"] == []


def test_the_export_keeps_its_fields_and_gives_each_sample_its_own_alert(state):
    then = list(csv.DictReader(io.StringIO((STORED / "exported.csv").read_text(encoding="utf-8"))))
    now = list(csv.DictReader(io.StringIO(run(state, "export").stdout)))
    assert list(now[0])[: len(then[0])] == list(then[0])
    of_alert, official = ("alert_id", "acknowledged_by", "comment"), ("official_result", "official_label")
    for old, new in zip(then, now, strict=True):
        # Times are given in the reader's zone.
        kept = old.keys() - {*of_alert, *official, "recorded_at", "acknowledged_at"}
        assert {key: new[key] for key in kept} == {key: old[key] for key in kept}
        # A-03 was detected on judging again, and 0.1.0 showed it under the acknowledgement of A-02.
        had_alert = not old["sample_id"].startswith("A-") or old["sample_id"] == "A-02"
        assert [new[key] for key in of_alert] == [old[key] if had_alert else "" for key in of_alert]
        assert new["official_result"] == ("banned" if old["sample_id"] in ("A-02", "27", "27-0011") else "")
    additions = json.loads(run(state, "export", "--json").stdout.splitlines()[0])["ledger"]
    assert additions["official"] == {"A-02": {"result": "banned", "label": "bone", "value": None}}
    assert (additions["record"], additions["folder"], additions["comment"]) == (2, "exports", "A-02 held")


def test_every_old_sample_has_its_page(state):
    ledger = Ledger(state)
    client = create_app(Site(ledger, Access(), LedgerClient(str))).test_client()
    pages = {one.name: words(client.get(f"/samples/{one.number}").text) for one in all_samples(ledger, Search())}
    assert re.search("A-02 held.*Banned material suspected.*Holds bone.*withdrawn", pages["A-02"])
    assert ("No banned material was seen in A-01" in pages["A-01"], "A-02" in pages["A-01"]) == (True, False)
    assert "Acknowledged" not in pages["A-03"]


def test_reading_leaves_a_backup_as_it_is_and_writing_waits_for_the_old_daemon(state):
    with FileLock(state / "daemon.lock"):
        for command in (["status"], ["verify", "--no-files"], ["export"], ["agreement"]):
            assert run(state, *command).exit_code == 0
        with pytest.raises(LedgerError, match="earlier release"):
            Ledger(state)
    assert query(state, "PRAGMA user_version") == [(1,)]


def test_what_was_altered_before_the_migration_still_shows(state):
    query(state, "DROP TRIGGER documents_no_update")
    query(state, "UPDATE documents SET data = x'00' WHERE rowid = 1")
    assert ("S3", "detected", None) in samples(Ledger(state))
    [fault] = json.loads(run(state, "verify", "--no-files", "--json").stdout)["faults"]
    assert "its stored verdict has been altered" in fault


def test_the_daemon_goes_on_from_it_and_sends_only_what_was_still_waiting(tmp_path, state):
    shutil.copytree(STORED / "exports", tmp_path / "exports")
    folder = {"name": "Microscope", "control": {"files": "QC-*", "outcome": "detected"}}
    with HttpReceiver() as receiver:
        alerts = {"remind_minutes": 1_000_000}
        query(state, "UPDATE reminders SET reminded = 4e9")
        settings = {"folder": folder, "alerts": alerts, "limits": {"workers": 1}}
        with RunningDaemon(tmp_path, STORED / "simulated.model", [receiver], **settings) as daemon:
            for name in ("day.csv", "Supplier A/27-0011.csv", "S1.csv", "QC-1.csv", "S2.csv", "S3.csv"):
                assert daemon.verdict(name).get("settings") is None
            assert "QC-1.csv failed" in daemon.verdict(daemon.drop("S4.csv", export(spectra_of("bone"))))["caution"]
            daemon.wait_for(lambda: receiver.titled("S4"))
            assert [message.title.split()[4] for message in receiver.messages] == ["S3", "S4"]
            further = daemon.verdict(daemon.drop("Supplier A/27-0011_map3.csv", contaminated_map(seed=3)))
            assert len(further["judged_with"]) == 2
            assert samples(daemon.ledger, text="27-0011") == [("27-0011", "detected", "banned")]
    assert daemon.command("verify").returncode == 0
