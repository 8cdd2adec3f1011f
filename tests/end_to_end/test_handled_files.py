"""What people and programs do with exports must neither clear a sample wrongly nor hide a detection."""

import hashlib
import json
import os
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.feed_lab import feed_map, point, point_file
from specwatch.ledger.search import Search
from specwatch.ledger.status import read_status
from specwatch.ledger.verdicts import all_verdicts
from specwatch_drivers.writers.table import csv_bytes
from specwatch_models.simulation.feed import simulate_map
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
    table_lines,
    troubles,
)
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, drop, read_verdict
from tests.systems import linux_only

CONTROL = {"files": ["QC-*", "blanks/*"], "outcome": "detected"}
FOLDERS = {
    "exports": {},
    "share": {"events": False, "scan_seconds": 0.2},
    "patient": {"settle_seconds": 600, "stall_seconds": 600},
    "impatient": {"placeholder_minutes": 0.01},
    "growing": {"stall_seconds": 600},
    "counted": {"repeats": {"count": 3}},
    "maps": {"maps": {"pattern": "{sample}_map{n}"}},
    "controlled": {"control": CONTROL},
    "counts": {"dark": "dark.csv", "reference": "reference.csv"},
    "linked": {},
}


def in_counts(y):
    x = point("Wheat").x
    lines = (f"{a:g},{b:.4f}\n" for a, b in zip(x, np.broadcast_to(y, x.shape), strict=True))
    return "".join(["cm-1,counts\n", *lines]).encode()


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, feed_model_path):
    home = tmp_path_factory.mktemp("handled")
    drop(home / "dark.csv", in_counts(100))
    drop(home / "reference.csv", in_counts(10_100))
    with HttpReceiver() as webhook:
        alerts = {"grace_seconds": 0.1, "digest_after": 1000}
        with RunningDaemon(home, feed_model_path, [webhook], folders=FOLDERS, alerts=alerts) as running:
            running.webhook = webhook
            yield running


def beside(export):
    return {path.name: path.read_bytes() for path in export.parent.glob(f"{export.name}.verdict.*")}


@pytest.mark.parametrize("folder", ["exports", "share"])
def test_a_moved_export_does_not_inherit_the_verdict_that_another_left_behind(daemon, folder):
    root = daemon.home / folder
    clean, banned = (
        daemon.drop(root / "today/Sample 1.fsm", CLEAN_MAP),
        daemon.drop(root / "inbox/Sample 1.fsm", BANNED_MAP),
    )
    daemon.verdict(clean)
    daemon.verdict(banned)
    own = beside(banned)
    (root / "done").mkdir()
    daemon.verdict(clean.rename(root / "done/Sample 1.fsm"))
    banned.rename(clean)
    daemon.wait_for(lambda: (read_verdict(clean) or {}).get("outcome") == "detected")
    assert beside(clean) == own


@pytest.mark.parametrize("folder", ["exports", "share"])
def test_a_verdict_file_from_elsewhere_is_replaced_recorded_and_reported(daemon, folder):
    clean = daemon.drop(daemon.home / folder / "donor.sp", CLEAN)
    banned = daemon.drop(daemon.home / folder / f"{folder} victim.sp", BANNED)
    daemon.verdict(clean)
    first, own = daemon.verdict(banned), beside(banned)
    catch_up(daemon, banned.parent)
    for kind in ("html", "json"):
        shutil.copy(f"{clean}.verdict.{kind}", f"{banned}.verdict.{kind}")
    [notice] = daemon.wait_for(lambda: daemon.webhook.titled(f"wrong verdict file lay beside {banned.name}"))
    assert "said not_detected" in notice.body
    daemon.verdict(banned, first.__eq__)
    daemon.wait_for(lambda: beside(banned) == own)
    assert daemon.ledger.value("SELECT 1 FROM records WHERE kind LIKE 'foreign%' AND instr(body, ?)", (banned.name,))


def test_a_second_daemon_on_the_folder_is_trouble_and_no_endless_duel(tmp_path, feed_model_path):
    with RunningDaemon(tmp_path / "first", feed_model_path) as first:
        own = first.verdict(first.drop("a.sp", CLEAN))
        with RunningDaemon(tmp_path / "second", feed_model_path, folder={"path": first.folder}) as second:
            first.wait_for(
                lambda: any("second specwatch" in troubles(one).get("verdict files", "") for one in (first, second))
            )
            assert all(one.log.count("is replaced") <= 2 for one in (first, second))
        first.verdict("a.sp", own.__eq__)


def test_a_slow_overwrite_takes_the_old_clearance_away_at_once(daemon):
    export = daemon.drop(daemon.home / "patient" / "slow.fsm", CLEAN_MAP)
    first = daemon.verdict(export)
    with export.open("wb", buffering=0) as file:
        file.write(BANNED_MAP[:100_000])
        daemon.wait_for(lambda: not list(export.parent.glob("slow.fsm.verdict.*")))
        file.seek(0)
        file.write(CLEAN_MAP)
    assert daemon.verdict(export) == first


@linux_only("a limit on the size of files")
def test_on_a_full_disk_no_clearance_stays_and_a_passing_detection_is_recorded_later(tmp_path, feed_model_path):
    import resource

    with HttpReceiver() as webhook, RunningDaemon(tmp_path, feed_model_path, [webhook]) as daemon:
        daemon.verdict(export := daemon.drop("a.sp", CLEAN))
        limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
        export.write_bytes(BANNED)
        daemon.wait_for(lambda: webhook.titled("DETECTED") and not list(daemon.folder.glob("*.verdict.*")))
        drop(export, point_file("Blood meal", 1))
        daemon.wait_for(lambda: len(webhook.titled("DETECTED")) == 2)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
        export.write_bytes(point_file("Wheat", 1))
        daemon.verdict(export, outcome_is("not_detected"))
        assert history(daemon, "a.sp") == ["not_detected", "detected", "not_detected"]


def test_names_too_long_for_the_suffix_get_verdict_files_of_their_own(daemon):
    contents = {"é" * 120 + "1.sp": CLEAN, "é" * 120 + "2.sp": BANNED, "x" * 252 + ".sp": CLEAN}
    for name, data in contents.items():
        daemon.drop(f"long/{name}", data)
    daemon.wait_for(lambda: len(list(daemon.folder.glob("long/*.verdict.*"))) == 6)
    stamps = [json.loads(path.read_bytes())["file"] for path in daemon.folder.glob("long/*.json")]
    assert {stamp["name"]: stamp["sha256"] for stamp in stamps} == {
        name: hashlib.sha256(data).hexdigest() for name, data in contents.items()
    }
    assert "verdict files" not in troubles(daemon)


@pytest.fixture(scope="module")
def map_lines():
    """A clean map as text, a point to a line, after its header."""
    lines = csv_bytes([replace(simulate_map("cereal", seed=1), sample_ids=("M",) * 234)]).splitlines(keepends=True)
    return [b"".join(lines[:-234]), *lines[-234:]]


@pytest.mark.parametrize("folder", ["exports", "share"])
def test_half_a_map_is_not_cleared_while_its_writer_has_it_open(daemon, map_lines, folder):
    export = daemon.home / folder / f"open in {folder}.csv"
    with export.open("wb", buffering=0) as file:
        file.write(b"".join(map_lines[:201]))
        # This takes as long as a file may stall.
        daemon.verdict(daemon.drop(export.with_name("cut.fsm"), CLEAN_MAP[:9000]))
        catch_up(daemon, export.parent)
        assert history(daemon, export.name) == []
        file.write(b"".join(map_lines[201:]))
    assert daemon.verdict(export, outcome_is("not_detected"))["samples"][0]["spectra"] == 234


def test_a_file_that_stays_open_is_reported_and_cleared_only_once_it_is_closed(daemon):
    export = daemon.home / "impatient" / "held.csv"
    with export.open("wb", buffering=0) as file:
        file.write(as_columns("Wheat"))
        assert "still has its file open" in daemon.verdict(export, outcome_is("inconclusive"))["summary"]
        catch_up(daemon, export.parent)
    daemon.verdict(export, outcome_is("not_detected"))
    assert history(daemon, "held.csv") == ["inconclusive", "not_detected"]


def test_a_map_that_has_been_growing_is_not_cleared_in_a_pause(daemon, map_lines):
    export = daemon.home / "growing" / "appended.csv"
    for lines in [map_lines[:2], *([line] for line in map_lines[2:12]), map_lines[12:201]]:
        with export.open("ab") as file:
            file.write(b"".join(lines))
        time.sleep(0.15)
    for _ in range(2):
        catch_up(daemon, export.parent)
    assert "not_detected" not in history(daemon, export.name)


@pytest.mark.parametrize(
    ("name", "data"), [("Sample Table.csv", as_columns("Blood meal")), ("lot7.temp", BANNED)], ids=["table", "temp"]
)
def test_spectra_under_a_name_that_suggests_none_are_judged(daemon, name, data):
    assert daemon.verdict(daemon.drop(name, data))["outcome"] == "detected"


@linux_only("symbolic links")
def test_each_link_that_leads_outside_is_reported(daemon, tmp_path):
    drop(tmp_path / "a.sp", BANNED)
    for name, target in (("first", tmp_path), ("second", tmp_path), ("third.sp", tmp_path / "a.sp")):
        (daemon.home / "linked" / name).symlink_to(target)
        daemon.wait_for(lambda name=name: daemon.webhook.titled(f"Trouble with subfolders linked/{name}"))
    for link in (daemon.home / "linked").glob("[fst]*"):
        link.unlink()
    daemon.wait_for(lambda: "subfolders" not in troubles(daemon))
    assert [path.name for path in tmp_path.iterdir()] == ["a.sp"]


@linux_only("a folder that nobody can list")
def test_each_unreadable_subfolder_is_reported_once_even_across_a_restart(tmp_path, feed_model_path):
    def bury(name):
        """Nobody can list a folder whose path is too long, not even root."""
        folder = os.open(daemon.folder, os.O_RDONLY)
        for part in (name, *["x" * 250] * 17):
            os.mkdir(part, dir_fd=folder)
            folder, above = os.open(part, os.O_RDONLY, dir_fd=folder), folder
            os.close(above)
        os.close(folder)

    def reports():
        return alerts_on(daemon, "cannot be read, so it is not watched")

    alerts = {"grace_seconds": 0.1}
    with (
        HttpReceiver() as webhook,
        RunningDaemon(tmp_path, feed_model_path, [webhook], folder={"events": False}, alerts=alerts) as daemon,
    ):
        for count, name in enumerate(("first", "second"), 1):
            bury(name)
            daemon.wait_for(lambda count=count: len(reports()) == count)
        daemon.stop()
        shutil.rmtree(daemon.folder / "first")
        daemon.start()
        daemon.wait_for(lambda: "recovery" in reports())
        catch_up(daemon)
        assert reports() == ["trouble", "trouble", "recovery"]
        assert sum(part.kind == "subfolders" and bool(part.problem) for part in read_status(daemon.ledger).parts) == 1


def whole_set(daemon, folder, name):
    paths = [daemon.drop(daemon.home / folder / f"{name}.Sample.Cycle{number}.sp", CLEAN) for number in (1, 2, 3)]
    for path in paths:
        daemon.verdict(path, lambda verdict: len(verdict["judged_with"]) == 2)
    return paths


@pytest.mark.parametrize("folder", ["exports", "counted"])
def test_a_banned_replicate_over_an_older_set_is_detected(daemon, folder):
    first, second, _ = whole_set(daemon, folder, "Reused")
    older = read_verdict(second)
    first.write_bytes(BANNED)
    verdict = daemon.verdict(first, lambda verdict: verdict["outcome"] != "not_detected")
    assert (verdict["outcome"], verdict["judged_with"]) == ("detected", [])
    assert "earlier measurement" in " ".join(verdict["warnings"])
    assert read_verdict(second) == older
    second.write_bytes(BANNED)
    assert [one["name"] for one in daemon.verdict(second, outcome_is("detected"))["judged_with"]] == [first.name]


def test_an_older_set_does_not_complete_a_new_one(daemon):
    first, *others = whole_set(daemon, "counted", "Refilled")
    first.write_bytes(point_file("Wheat", 1))
    daemon.wait_for(lambda: read_verdict(first) is None)
    catch_up(daemon, first.parent)
    assert read_verdict(first) is None
    for path in others:
        path.write_bytes(point_file("Wheat", 1))
    assert len(daemon.verdict(first)["judged_with"]) == 2
    assert len(history(daemon, first.name)) >= 2


def test_an_older_samples_map_does_not_add_to_a_new_one(daemon):
    first = daemon.drop(daemon.home / "maps" / "M.fsm", CLEAN_MAP)
    daemon.verdict(first)
    daemon.drop(first.with_name("M_map2.fsm"), feed_map(2))
    daemon.verdict(first, lambda verdict: verdict["judged_with"])
    first.write_bytes(BANNED_MAP)
    assert daemon.verdict(first, outcome_is("detected"))["samples"][0]["spectra"] == 234


def test_a_table_of_results_over_a_replicate_crashes_nothing(daemon):
    export = daemon.drop("A.Sample.Cycle1.csv", as_columns("Wheat"))
    daemon.verdict(export, outcome_is("not_detected"))
    export.write_bytes(RESULTS_TABLE)
    daemon.verdict(export, outcome_is("unreadable"))
    assert "Traceback" not in daemon.log


@pytest.mark.parametrize("name", ["lot 9.csv", "lot 9.Sample.Cycle1.csv"])
def test_a_sample_is_judged_when_its_missing_dark_returns(daemon, name):
    dark = (daemon.home / "dark.csv").rename(daemon.home / "away.csv")
    export = daemon.drop(daemon.home / "counts" / name, in_counts(100 + 100 * point("Blood meal").y[0]))
    waiting = daemon.verdict(export, outcome_is("inconclusive"))
    dark.rename(daemon.home / "dark.csv")
    assert "put that file back" in waiting["next_step"]
    daemon.verdict(export, outcome_is("detected"))
    assert history(daemon, name) == ["inconclusive", "detected"]


def test_a_control_is_known_by_its_own_name_and_not_by_its_subfolders(daemon):
    folder = daemon.home / "controlled"
    names = ("QC-lab/customer lot.sp", "QC-lab/QC-7.sp", "blanks/b.sp")
    assert [daemon.verdict(daemon.drop(folder / name, BANNED))["control"] for name in names] == [
        None,
        "passed",
        "passed",
    ]
    assert alerts_on(daemon, "customer lot") == ["detected"]
    moved = (folder / "blanks/b.sp").rename(folder / "b.sp")
    assert daemon.verdict(moved)["control"] is None


@pytest.mark.parametrize("fate", ["overwritten", "removed"])
def test_a_detection_is_recorded_before_its_file_has_settled(daemon, fate):
    export = daemon.drop(daemon.home / "patient" / f"{fate}.csv", as_columns("Blood meal"))
    # Files are taken in order, so by now it has been read.
    for number in range(3):
        daemon.verdict(daemon.drop(export.with_name(f"after {fate} {number}.fsm"), CLEAN_MAP))
    export.write_bytes(as_columns("Wheat")) if fate == "overwritten" else export.unlink()
    daemon.wait_for(lambda: daemon.webhook.titled(f"in {fate}"))
    assert history(daemon, export.name) == ["detected"]


def test_a_growing_table_alerts_as_it_grows_and_once_for_each_detected_sample(daemon):
    header, clean, first, second = table_lines("Wheat", "Blood meal", "Blood meal")
    export, rows = daemon.home / "growing" / "day.csv", iter(range(100, 10_000))
    with export.open("wb", buffering=0) as file:

        def grown_until(alerts):
            file.write(clean.replace(b"S1", b"S%d" % next(rows), 1))
            return len(alerts_on(daemon, "File: day.csv")) == alerts

        file.write(header + first)
        daemon.wait_for(lambda: grown_until(1), pause=0.1)
        file.write(second)
        daemon.wait_for(lambda: grown_until(2), pause=0.1)
    whole = hashlib.sha256(export.read_bytes()).hexdigest()
    daemon.verdict(export, lambda verdict: verdict["file"]["sha256"] == whole)
    assert alerts_on(daemon, "File: day.csv") == ["detected"] * 2


def test_a_new_sample_overtakes_a_backlog_which_keeps_its_order(tmp_path, feed_model_path):
    daemon = RunningDaemon(tmp_path, feed_model_path, folder={"control": CONTROL}, limits={"workers": 1})
    for number in range(5000):
        old = daemon.folder / ("QC-old.sp" if number == 4990 else f"{number}.sp")
        old.write_bytes(CLEAN)
        os.utime(old, (time.time() - 100 + number / 100,) * 2)
    with daemon:
        daemon.verdict("0.sp")
        verdict = daemon.verdict(daemon.drop("new.sp", BANNED))
    judged = [row.path for row in all_verdicts(daemon.ledger, Search())]
    assert judged.index("new.sp") < 2500
    assert judged[:2] == ["0.sp", "1.sp"] or judged[:2] == ["0.sp", "new.sp"]
    assert "control sample has not been judged" in verdict["caution"]
