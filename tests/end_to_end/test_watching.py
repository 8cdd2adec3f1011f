"""One daemon with several folders, and the ways in which files arrive."""

import hashlib
import os
import shutil
import time
from dataclasses import replace

import pytest

from benchmarks.feed_lab import feed_map, point, point_file
from specwatch_drivers.writers.table import csv_bytes
from tests.end_to_end.lab import (
    BANNED,
    BANNED_MAP,
    CLEAN,
    CLEAN_MAP,
    RESULTS_TABLE,
    alerts_on,
    as_columns,
    catch_up,
    history,
    outcome_is,
    troubles,
)
from tests.end_to_end.receivers import HttpReceiver, SmtpReceiver
from tests.end_to_end.running import RunningDaemon, read_verdict
from tests.systems import ON_WINDOWS, linux_only

FOLDERS = {
    "exports": {"ignore": ["archive", "*.PDF"]},
    "patient": {"settle_seconds": 600, "stall_seconds": 600},
    "share": {"events": False, "scan_seconds": 0.2},
    "vanishing": {},
    "empty": {"placeholder_minutes": 0.005},
    "fish feed": {"permitted": "blood MEAL", "subfolders": False},
    "repeats": {"repeats": {"pattern": "{sample}_rep{n}", "count": 3}, "stall_seconds": 600},
    "hurried": {"repeats": {"count": 3, "deadline_minutes": 0.01}},
    "maps": {"maps": {"pattern": "{sample}_map{n}"}},
    "controlled": {"control": {"files": "QC-*", "outcome": "detected"}},
    "overdue": {"control": {"files": "QC-*", "label": "blood meal", "every_hours": 0.0001}},
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, feed_model_path):
    home = tmp_path_factory.mktemp("watching")
    with HttpReceiver() as webhook, SmtpReceiver() as mail:
        alerts = {"grace_seconds": 0.1, "digest_after": 1000}
        running = RunningDaemon(home, feed_model_path, [webhook, mail], folders=FOLDERS, alerts=alerts)
        running.webhook, running.mail = webhook, mail
        running.drop("line 1/early.sp", CLEAN)
        with running:
            yield running


def test_a_file_from_before_the_start_is_judged(daemon):
    assert daemon.verdict("line 1/early.sp")["outcome"] == "not_detected"


def test_a_detection_reaches_both_recipients_and_the_mail_carries_its_page(daemon):
    name = "batch &lt;17" if ON_WINDOWS else "batch <b>17"
    export = daemon.drop(f"{name}.fsm", BANNED_MAP)
    verdict = daemon.verdict(export)
    assert verdict["outcome"] == "detected"
    assert verdict["file"]["sha256"] == hashlib.sha256(BANNED_MAP).hexdigest()
    assert export.read_bytes() == BANNED_MAP
    [hook] = daemon.wait_for(lambda: daemon.webhook.titled(name))
    [mail] = daemon.wait_for(lambda: daemon.mail.titled(name))
    assert hook.alert_id == mail.alert_id
    hits = verdict["samples"][0]["banned_spectra"]
    for words in (f"File: {name}.fsm", "Meat and bone meal", f"{hits} of 234 spectra", "simulated"):
        assert words in hook.body
    page = export.with_name(f"{export.name}.verdict.html")
    assert mail.attachments == {page.name: page.read_bytes()}


def test_only_a_format_that_proves_itself_whole_is_judged_at_once(daemon):
    folder = daemon.home / "patient"
    text = daemon.drop(folder / "a.csv", as_columns("Wheat"))
    cut = daemon.drop(folder / "b.fsm", CLEAN_MAP[:50_000])
    reserved = daemon.drop(folder / "c.fsm", CLEAN_MAP[:-1000] + bytes(1000))
    daemon.verdict(daemon.drop(folder / "d.fsm", CLEAN_MAP))
    catch_up(daemon)
    assert [read_verdict(path) for path in (text, cut, reserved)] == [None] * 3
    with cut.open("ab") as file:
        file.write(CLEAN_MAP[50_000:])
    assert daemon.verdict(cut)["outcome"] == "not_detected"
    assert history(daemon, "b.fsm") == ["not_detected"]


def test_a_writer_that_holds_its_file_open_is_waited_for(daemon):
    with (daemon.folder / "slow.fsm").open("wb", buffering=0) as file:
        file.write(BANNED_MAP[:100_000])
        daemon.verdict(daemon.drop("cut.fsm", CLEAN_MAP[:100_000]), outcome_is("unreadable"))
        file.write(BANNED_MAP[100_000:])
    daemon.verdict("slow.fsm")
    assert history(daemon, "slow.fsm") == ["detected"]
    assert alerts_on(daemon, "File: cut.fsm") == ["unreadable"]


def test_an_empty_placeholder_waits_but_not_for_ever(daemon):
    placeholder = daemon.drop("reserved.sp", b"")
    failed = daemon.drop(daemon.home / "empty" / "failed.sp", b"")
    assert "empty" in daemon.verdict(failed, outcome_is("unreadable"))["summary"]
    placeholder.write_bytes(CLEAN)
    daemon.verdict(placeholder)
    assert history(daemon, "reserved.sp") == ["not_detected"]


def test_a_completed_text_file_loses_its_clearing_verdict(daemon):
    clean, banned = point("Wheat"), point("Blood meal")
    whole = csv_bytes([replace(clean, sample_ids=("S1",)), replace(banned, sample_ids=("S2",))])
    cut = whole.index(b"\nS2") + 1
    export = daemon.drop("growing.csv", whole[:cut])
    first = daemon.verdict(export, outcome_is("not_detected"))
    with export.open("ab") as file:
        file.write(whole[cut:])
    assert daemon.verdict(export, outcome_is("detected"))["replaces"] == first["id"]


def test_a_touch_changes_nothing_and_new_content_withdraws_no_alert(daemon):
    export = daemon.drop("again.sp", BANNED)
    first = daemon.verdict(export)
    export.touch()
    export.write_bytes(BANNED)
    catch_up(daemon)
    assert read_verdict(export) == first
    export.write_bytes(CLEAN)
    assert daemon.verdict(export, outcome_is("not_detected"))["replaces"] == first["id"]
    assert history(daemon, "again.sp") == ["detected", "not_detected"]
    assert "in again" in daemon.command("status").stdout


@pytest.mark.parametrize("folder", ["exports", "share"])
def test_deleted_verdict_files_are_restored_byte_for_byte(daemon, folder):
    export = daemon.drop(daemon.home / folder / "tidied.fsm", BANNED_MAP)
    daemon.verdict(export)
    written = {path: path.read_bytes() for path in export.parent.glob("tidied.fsm.verdict.*")}
    for path in written:
        path.unlink()
    daemon.wait_for(lambda: all(path.exists() for path in written))
    assert len(written) == 2
    assert {path: path.read_bytes() for path in written} == written


def test_a_share_without_events_shows_a_rewrite_that_keeps_size_and_date(daemon):
    export = daemon.drop(daemon.home / "share" / "new" / "deeper" / "same.sp", CLEAN)
    daemon.verdict(export, outcome_is("not_detected"))
    before = export.stat()
    with export.open("r+b") as file:
        file.write(BANNED)
    os.utime(export, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert export.stat().st_size == before.st_size
    daemon.verdict(export, outcome_is("detected"))


def test_a_moved_file_keeps_its_verdict_and_a_copy_gets_its_own(daemon):
    first = daemon.verdict(daemon.drop("week 1/moved.sp", BANNED))
    (daemon.folder / "week 1").rename(daemon.folder / "week 1 done")
    daemon.wait_for(lambda: daemon.ledger.value("SELECT 1 FROM records WHERE kind = 'move'"))
    export = (daemon.folder / "week 1 done" / "moved.sp").rename(daemon.folder / "moved.sp")
    assert daemon.verdict(export) == first
    assert alerts_on(daemon, "moved.sp") == ["detected"]
    assert daemon.verdict(shutil.copy2(export, daemon.folder / "line 1"))["id"] != first["id"]


def test_what_is_no_sample_is_skipped_without_an_alert(daemon):
    folder = daemon.folder / "litter"
    for name in ("Thumbs.db", "._a.sp", "~$a.xlsx", "a.Correction.Raw.sp", "a.pdf", "Archive/a.sp"):
        daemon.drop(folder / name, BANNED)
    daemon.drop(folder / "a.sp.part", b"")
    daemon.drop(folder / "notes.tmp", b"Call the supplier.\n")
    daemon.drop(folder / "Results Table.csv", RESULTS_TABLE)
    skipped = ["Thumbs.db", "a.sp.part", "notes.tmp", "Results Table"]
    if not ON_WINDOWS:
        os.mkfifo(folder / "pipe.sp")
        (folder / "linked within").symlink_to(daemon.folder / "line 1")
        skipped += ["pipe", "linked"]
    daemon.wait_for(lambda: all(f"Skipped litter/{name}" in daemon.log for name in skipped))
    catch_up(daemon)
    assert not [*folder.rglob("*.verdict.*"), *alerts_on(daemon, "litter")]


@linux_only("names that Windows forbids")
def test_odd_names_are_judged_and_stay_text(daemon):
    names = ["Bcc: x\nSubject: forged.sp", os.fsdecode(b"caf\xe9.sp"), "=1+1.sp", "小麦.sp"]
    for name in names:
        assert daemon.verdict(daemon.drop(f"odd/{name}", BANNED))["outcome"] == "detected"
    daemon.wait_for(lambda: all(daemon.mail.titled(part) for part in ("Subject: forged", "caf?", "=1+1", "小麦")))
    assert "\nSubject: forged" not in daemon.log
    assert ",'=1+1," in daemon.command("export", "--outcome", "detected").stdout


def test_an_unmounted_share_is_reported_and_caught_up_with(daemon):
    folder, away = daemon.home / "vanishing", daemon.home / "away"
    daemon.verdict(daemon.drop(folder / "before.sp", CLEAN))
    folder.rename(away)
    folder.mkdir()
    daemon.drop(away / "meanwhile.sp", BANNED)
    daemon.wait_for(lambda: daemon.webhook.titled("Trouble with folder vanishing"))
    assert "folder" in troubles(daemon)
    if ON_WINDOWS:
        folder.rmdir()
    away.replace(folder)
    assert daemon.verdict(folder / "meanwhile.sp")["outcome"] == "detected"
    daemon.wait_for(lambda: daemon.webhook.titled("In order again: folder vanishing"))
    assert history(daemon, "before.sp") == ["not_detected"]

    # Emptied by hand, marker and all, it is not lost.
    for path in folder.iterdir():
        path.unlink()
    daemon.wait_for((folder / ".specwatch-folder").exists)
    assert len(daemon.webhook.titled("Trouble with folder vanishing")) == 1


def test_each_folder_has_its_own_settings(daemon):
    folder = daemon.home / "fish feed"
    below = daemon.drop(folder / "below" / "a.sp", BANNED)
    assert daemon.verdict(daemon.drop(folder / "blood.sp", BANNED))["outcome"] == "not_detected"
    catch_up(daemon, folder)
    assert read_verdict(below) is None


def spectra_of(verdict):
    return verdict["samples"][0]["spectra"]


def test_cycles_are_averaged_without_any_setting(daemon):
    paths = [daemon.drop(f"W1.Sample.Cycle{number}.sp", CLEAN) for number in (1, 2, 3)]
    verdicts = [daemon.verdict(path, lambda verdict: len(verdict["judged_with"]) == 2) for path in paths]
    assert all("mean of 3 repeats" in verdict["conversions"] for verdict in verdicts)
    assert [verdict["file"]["name"] for verdict in verdicts] == [path.name for path in paths]


def test_a_counted_set_waits_for_its_last_repeat(daemon):
    folder = daemon.home / "repeats"
    paths = [daemon.drop(folder / name, CLEAN) for name in ("R1_rep1.sp", "r1_REP2.sp")]
    daemon.drop(folder / "elsewhere" / "R1_rep3.sp", CLEAN)
    catch_up(daemon, folder)
    assert [read_verdict(path) for path in paths] == [None, None]
    paths.append(daemon.drop(folder / "R1_rep3.sp", CLEAN))
    assert [spectra_of(daemon.verdict(path)) for path in paths] == [3, 3, 3]
    assert history(daemon, "R1_rep1.sp") == ["not_detected"]


def test_a_detection_waits_for_no_repeat_and_alerts_once(daemon):
    folder = daemon.home / "repeats"
    daemon.drop(folder / "R2_rep2.sp", BANNED[:3000])
    first = daemon.drop(folder / "R2_rep1.sp", BANNED)
    assert "incomplete set" in daemon.verdict(first, outcome_is("detected"))["summary"]
    for number in (2, 3):
        daemon.drop(folder / f"R2_rep{number}.sp", BANNED)
    assert daemon.verdict(first, lambda verdict: spectra_of(verdict) == 3)["outcome"] == "detected"
    assert alerts_on(daemon, "R2_rep") == ["detected"]


def test_an_incomplete_set_is_judged_at_its_deadline_and_says_so(daemon):
    folder = daemon.home / "hurried"
    first = daemon.drop(folder / "R3.Sample.Cycle1.sp", CLEAN)
    assert "1 of 3 repeats" in daemon.verdict(first)["summary"]
    daemon.drop(folder / "R3.Sample.Cycle2.sp", CLEAN[:2000])
    damaged = daemon.verdict(first, lambda verdict: verdict["judged_with"])
    assert damaged["outcome"] in ("unreadable", "inconclusive")
    for number in (2, 3):
        daemon.drop(folder / f"R3.Sample.Cycle{number}.sp", CLEAN)
    whole = daemon.verdict(first, lambda verdict: spectra_of(verdict) == 3)
    assert (whole["outcome"], whole["warnings"]) == ("not_detected", [])


def test_further_maps_add_up_and_a_copy_counts_once(daemon):
    folder = daemon.home / "maps"
    first = daemon.drop(folder / "M1.fsm", CLEAN_MAP)
    assert spectra_of(daemon.verdict(first)) == 234
    second = daemon.drop(folder / "M1_map2.fsm", feed_map(2))
    assert spectra_of(daemon.verdict(second)) == 468
    daemon.verdict(first, lambda verdict: spectra_of(verdict) == 468)
    copy = daemon.verdict(shutil.copy(second, folder / "M1_map3.fsm"))
    assert "by 468 spectra" in copy["summary"]
    assert "counted once" in copy["warnings"][-1]


def test_a_failed_control_alerts_and_marks_verdicts_until_one_passes(daemon):
    folder = daemon.home / "controlled"
    passed = daemon.verdict(daemon.drop(folder / "QC-1.sp", BANNED))
    assert (passed["control"], passed["outcome"]) == ("passed", "detected")
    assert daemon.verdict(daemon.drop(folder / "before.sp", CLEAN))["warnings"] == []
    # The control is text, so the sample after it would be judged first if it did not wait.
    failing = daemon.drop(folder / "qc-2.csv", as_columns("Wheat"))
    time.sleep(0.02)
    after = daemon.verdict(daemon.drop(folder / "after.sp", CLEAN))
    assert daemon.verdict(failing)["outcome"] == "out_of_spec"
    assert "qc-2.csv failed" in after["summary"]
    assert "qc-2.csv failed" in after["warnings"][0]
    daemon.verdict(daemon.drop(folder / "QC-3.sp", point_file("Blood meal", 1)))
    assert daemon.verdict(daemon.drop(folder / "later.sp", CLEAN))["warnings"] == []
    assert [alerts_on(daemon, f"File: {name}") for name in ("QC-1", "qc-2", "QC-3")] == [[], ["out_of_spec"], []]


def test_an_overdue_control_alerts_and_marks_verdicts(daemon):
    daemon.wait_for(lambda: daemon.webhook.titled("Trouble with control overdue"))
    assert "overdue since" in daemon.verdict(daemon.drop(daemon.home / "overdue" / "a.sp", CLEAN))["summary"]


def test_a_second_daemon_on_the_same_state_is_refused(daemon, feed_model_path):
    refused = daemon.command("run", daemon.folder, "--model", feed_model_path)
    assert refused.returncode == 1
    assert "Another specwatch daemon" in refused.stderr


@linux_only("only there do events tell that a file was closed")
def test_a_map_that_is_closed_while_it_is_read_waits_for_nothing(daemon):
    for number in range(20):
        path = daemon.home / "patient" / f"closed meanwhile {number}.fsm"
        with path.open("wb", buffering=0) as file:
            file.write(CLEAN_MAP[:-100])
            time.sleep(0.0005 * number)
            file.write(CLEAN_MAP[-100:])
        assert daemon.verdict(path)["outcome"] == "not_detected"
