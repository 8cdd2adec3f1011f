"""The ledger, through the commands that read it."""

import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from specwatch.alerts.health import Health
from specwatch.alerts.router import AlertRouter
from specwatch.cli import app
from specwatch.config.folder import FolderConfig
from specwatch.ledger.files import update_file
from specwatch.ledger.models import keep_model
from specwatch.ledger.official_results import add_official_result, official_results_of
from specwatch.ledger.samples import search_samples
from specwatch.ledger.search import Search
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import stored_verdict
from specwatch.service.notices import Notices
from specwatch.service.writer import Writer
from specwatch.verdicts.pages.verdict_page import render_verdict
from tests.daemon.recorded import record


@pytest.fixture
def root(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"


@pytest.fixture
def ledger(tmp_path, root):
    (tmp_path / "state").mkdir()
    ledger = Ledger(tmp_path / "state", create=True)
    router = AlertRouter(ledger)
    ledger.alert = record(ledger, "Größe.fsm", router=router, root=root)  # records 1 and 2
    cut = record(ledger, "b.fsm", "unreadable", root=root)
    record(ledger, "b.fsm", "not_detected", root=root, replaces=cut.verdict_id)
    keep_model(ledger, "exports", "feed.model", tmp_path / "feed.model", b"a model")
    return ledger


def run(ledger, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--state", str(ledger.state)], catch_exceptions=False)


def faults(ledger, *arguments):
    result = run(ledger, "verify", "--json", *arguments)
    found = json.loads(result.stdout)["faults"]
    assert result.exit_code == bool(found)
    return "\n".join(found)


def tamper(ledger, script):
    with closing(sqlite3.connect(ledger.path)) as database:
        guards = database.execute("SELECT name FROM sqlite_schema WHERE type = 'trigger'").fetchall()
        database.executescript("BEGIN;" + "".join(f"DROP TRIGGER {name};" for (name,) in guards) + script + ";COMMIT")


def test_the_ledger_only_appends(ledger):
    for statement in ("DELETE FROM records", "UPDATE verdicts SET outcome = 'measured'", "DELETE FROM documents"):
        with pytest.raises(LedgerError, match="only appends"):
            ledger.change(statement)
    assert faults(ledger) == ""


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("UPDATE records SET body = replace(body, 'detected', 'measured') WHERE seq = 1", "Record 1 (verdict on Größe"),
        ("UPDATE records SET body = 'x' WHERE seq = 4", "Record 4 (verdict on b.fsm) has been altered"),
        ("UPDATE records SET at = '2020' WHERE seq = 2", "Record 2 (alert) has been altered"),
        ("DELETE FROM records WHERE seq = 2", "Record 2 has been removed"),
        ("DELETE FROM records WHERE seq = 5", "Row 5 of the table models has no record"),
        ("UPDATE verdicts SET outcome = 'measured' WHERE seq = 1", "altered in the table verdicts"),
        ("UPDATE sample_verdicts SET outcome = 'measured' WHERE seq = 1", "altered in the table sample_verdicts"),
        ("UPDATE samples SET outcome = 'measured' WHERE number = 1", "Sample 1 is altered"),
        ("UPDATE samples SET official = 'clean' WHERE number = 1", "Sample 1 is altered"),
        ("UPDATE samples SET words = '' WHERE number = 1", "Sample 1 is altered"),
        ("DELETE FROM samples WHERE number = 1", "Sample 1 is altered"),
        ("DELETE FROM alerts", "Record 2 (alert) is altered in the table alerts"),
        ("INSERT INTO acknowledgements VALUES (3, '', 'id', 'nobody', '')", "Row 3 of the table acknowledgements"),
        ("UPDATE documents SET data = x'00' WHERE rowid = 1", "its stored verdict has been altered"),
        ("UPDATE files SET verdict_seq = 3 WHERE verdict_seq = 4", "a verdict that has been replaced"),
        ("DELETE FROM records WHERE seq > 3; DELETE FROM files WHERE verdict_seq = 4", "b.fsm.verdict.json is not in"),
    ],
)
def test_verify_names_an_altered_record(ledger, script, named):
    tamper(ledger, script)
    assert named in faults(ledger)


def test_a_noted_head_shows_a_cut_ledger(ledger):
    head = ledger.head()[1]
    assert faults(ledger, "--head", head) == ""
    tamper(ledger, "DELETE FROM records WHERE seq = 5; DELETE FROM models")
    assert "was cut" in faults(ledger, "--head", head)


@pytest.mark.parametrize("name", ["b.fsm", "b.fsm.verdict.json", "b.fsm.verdict.html", "forged.verdict.json"])
def test_verify_names_an_altered_file(ledger, root, name):
    with (root / name).open("ab") as file:
        file.write(b" ")
    [fault] = faults(ledger).splitlines()
    assert f"{root / name} " in fault


def test_verify_names_an_altered_model(ledger):
    [copy] = (ledger.state / "models").iterdir()
    copy.write_bytes(b"another model")
    assert "feed.model" in faults(ledger)


def test_an_archived_export_is_no_fault_but_a_missing_verdict_is(ledger, root):
    (root / "archive").mkdir()
    for path in list(root.glob("b.fsm*")):
        path.rename(root / "archive" / path.name)
    assert faults(ledger) == ""
    (root / "Größe.fsm.verdict.json").unlink()
    assert "Größe.fsm.verdict.json is missing" in faults(ledger)


def test_status_lists_an_alert_until_it_is_acknowledged(ledger):
    assert "NOT RUNNING" in (before := run(ledger, "status").stdout)
    assert ledger.alert.id in before
    assert run(ledger, "ack", ledger.alert.id, "--by", "supervisor", "--comment", "=held").exit_code == 0
    assert json.loads(run(ledger, "status", "--json").stdout)["open_alerts"] == []
    add_official_result(ledger, ledger.alert.verdict_id, "Größe", "supervisor", "undecided")
    add_official_result(ledger, ledger.alert.verdict_id, "Größe", "supervisor", "banned", "bone", 0.5)
    assert [finding.result for finding in official_results_of(ledger, 1)] == [
        "undecided",
        "banned",
    ]
    [row] = csv.DictReader(io.StringIO(run(ledger, "export", "--outcome", "Detected").stdout))
    assert (row["sample_id"], row["acknowledged_by"], row["comment"]) == ("Größe", "supervisor", "'=held")
    assert row["official_result"] == "banned"
    assert faults(ledger) == ""


def test_export_filters_by_day_outcome_and_record(ledger, root):
    def outcomes(*arguments):
        return [json.loads(line)["outcome"] for line in run(ledger, "export", "--json", *arguments).stdout.splitlines()]

    day = datetime.fromisoformat(ledger.value("SELECT at FROM verdicts")).astimezone().date()
    assert outcomes("--since", day) == ["detected", "unreadable", "not_detected"]
    assert outcomes("--until", day)[0] == "detected"
    assert outcomes("--until", day - timedelta(1)) == outcomes("--since", day + timedelta(2)) == []
    assert outcomes("--outcome", "unreadable,detected") == ["detected", "unreadable"]
    assert outcomes("--current") == ["detected", "not_detected"]
    assert outcomes("--after", 3) == ["not_detected"]
    assert run(ledger, "export", "--outcome", "positive").exit_code == 2
    run(ledger, "export", "-o", root / "lims.jsonl")
    assert json.loads((root / "lims.jsonl").read_text().splitlines()[1])["ledger"]["replaced_by"]


def test_search_finds_part_of_a_name_in_any_case(ledger):
    assert [row.path for row in search_samples(ledger, Search(text="GRÖSS"))] == ["Größe.fsm"]
    assert search_samples(ledger, Search(text="%")) == []
    assert [row.verdict_seq for row in search_samples(ledger, Search(), 1, before=4)] == [3]


def test_a_backup_is_a_whole_state(ledger, tmp_path):
    assert run(ledger, "backup", tmp_path / "copy").exit_code == 0
    copy = Ledger(tmp_path / "copy")
    assert (copy.head(), faults(copy)) == (ledger.head(), "")


def test_a_newer_or_foreign_ledger_is_refused(ledger, tmp_path):
    ledger.rows("PRAGMA user_version = 3")
    with pytest.raises(LedgerError, match="newer specwatch"):
        Ledger(ledger.state, create=True)
    with pytest.raises(LedgerError, match="no ledger"):
        Ledger(tmp_path)
    (tmp_path / "ledger.sqlite3").write_text("Something else altogether. " * 100)
    with pytest.raises(LedgerError, match="not a database"):
        Ledger(tmp_path, create=True)


def test_a_verdict_replaces_the_old_files_even_if_its_export_has_just_gone(ledger, root):
    before = {path: path.read_bytes() for path in root.glob("b.fsm.verdict.*")}
    record(ledger, "b.fsm", "detected", root=root)
    for path, data in before.items():
        path.write_bytes(data)
    update_file(ledger, "exports", "b.fsm", written=False)
    (root / "b.fsm").unlink()
    folder, router = FolderConfig(path=root, model="feed.model"), AlertRouter(ledger)
    Writer(folder, ledger, Health(ledger, router), Notices(ledger, router), lambda: True).turn()
    assert json.loads((root / "b.fsm.verdict.json").read_bytes())["outcome"] == "detected"
    assert faults(ledger) == ""


def test_a_ledger_of_format_1_opens_verifies_and_takes_more(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite3")) as database:
        database.executescript(Path(__file__).with_name("ledger_format_1.sql").read_text(encoding="utf-8"))
    ledger = Ledger(tmp_path, create=True)
    record(ledger, "new.fsm", router=AlertRouter(ledger))
    # The copy of its model is not kept here.
    [fault] = faults(ledger, "--no-files").splitlines()
    assert "stored copy of feed.model" in fault
    rows = list(csv.DictReader(io.StringIO(run(ledger, "export").stdout)))
    assert [row["outcome"] for row in rows] == ["unreadable", "detected", "detected"]
    assert (rows[1]["acknowledged_by"], rows[1]["official_label"]) == ("supervisor", "Blood meal")
    assert "Blood meal" in render_verdict(*stored_verdict(ledger, int(rows[1]["record"])))
