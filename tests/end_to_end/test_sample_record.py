"""The record of samples through changes of settings, folders that move, several controls and a restore."""

import json
import shutil

import pytest

from benchmarks.feed_lab import feed_map, point_file
from specwatch.ledger.alerts import acknowledge, open_alerts
from specwatch.ledger.official_results import add_official_result
from specwatch.ledger.samples import all_samples
from specwatch.ledger.search import Search
from specwatch.ledger.settings import settings_history
from specwatch_drivers.reading import read_bytes
from specwatch_drivers.writers.table import csv_bytes
from specwatch_models.simulation.feed import map_bytes, simulate_map
from specwatch_models.store import load_model, save_model
from tests.end_to_end.lab import BANNED, BANNED_MAP, CLEAN, CLEAN_MAP, catch_up, outcome_is, troubles
from tests.end_to_end.receivers import HttpReceiver
from tests.end_to_end.running import RunningDaemon, drop

CONTROLS = [
    {"name": "blank", "files": "Blank*", "outcome": "not_detected"},
    {"name": "positive", "files": "Positive*", "outcome": "detected"},
]
OPTIONS = {"limits": {"workers": 1}, "alerts": {"digest_after": 1000, "grace_seconds": 0.1}}


def samples(daemon, **search):
    return [(one.name, one.outcome, one.result) for one in all_samples(daemon.ledger, Search(**search))]


def told(daemon, text):
    return daemon.wait_for(lambda: daemon.receiver.titled(text), text)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, feed_model_path):
    home = tmp_path_factory.mktemp("samples")
    drop(home / "listed" / "worklist.csv", b"sample_id,permitted\nF1,Blood meal\n")
    folders = {
        "exports": {"model": shutil.copy(feed_model_path, home / "feed.model")},
        "listed": {"worklist": "listed/worklist.csv", "maps": {"pattern": "{n} of {sample}"}},
        "controlled": {"control": CONTROLS},
    }
    with HttpReceiver() as receiver:
        running = RunningDaemon(home, feed_model_path, [receiver], folders=folders, **OPTIONS)
        running.receiver = receiver
        with running:
            yield running
    assert running.command("verify").returncode == 0


def test_a_repeat_comes_to_an_end_under_default_settings(daemon):
    first = daemon.drop("LAB_0415.fsm", map_bytes(simulate_map("cereal", {"Blood meal": 1}, seed=5)))
    assert daemon.verdict(first)["outcome"] == "repeat"
    daemon.verdict(daemon.drop("LAB_0415_map2.csv", csv_bytes(read_bytes(feed_map(2), "map.fsm"))))
    daemon.verdict(daemon.drop("LAB_0415_map3.fsm", feed_map(3, columns=26)))
    daemon.verdict(first, outcome_is("not_detected"))
    assert samples(daemon, text="LAB_") == [("LAB_0415", "not_detected", None)]


def test_the_recipients_hear_of_a_detection_that_is_saved_over_and_of_one_that_was_missed(daemon):
    add_official_result(daemon.ledger, daemon.verdict(daemon.drop("S1.fsm", BANNED_MAP))["id"], "S1", "lab", "banned")
    cleared = daemon.verdict(daemon.drop("S1.fsm", CLEAN_MAP), outcome_is("not_detected"))
    assert "An earlier verdict on this file suspected banned material in S1" in cleared["warnings"][0]
    assert "has been saved over" in told(daemon, "A confirmed detection is no longer shown: S1")[0].body
    add_official_result(daemon.ledger, cleared["id"], "S1", "lab", "banned", "Blood meal")
    told(daemon, "MISSED: the official method found Blood meal in S1")


def test_a_worklist_is_read_anew_for_each_sample_and_its_loss_is_trouble(daemon):
    folder = daemon.home / "listed"
    outcomes = [daemon.verdict(drop(folder / name, BANNED))["outcome"] for name in ("1 of F1.sp", "F2.sp")]
    drop(folder / "worklist.csv", b"sample_id,permitted\nF3,Blood meal\n")
    outcomes.append(daemon.verdict(drop(folder / "F3.sp", BANNED))["outcome"])
    (folder / "worklist.csv").rename(daemon.home / "away.csv")
    assert "strictest rule" in daemon.wait_for(lambda: troubles(daemon).get("worklist"))
    outcomes.append(daemon.verdict(drop(folder / "later" / "F3.sp", BANNED))["outcome"])
    assert outcomes == ["not_detected", "detected", "not_detected", "detected"]
    assert [name for name, *_ in samples(daemon, folder="listed")] == ["F1", "F2", "F3", "F3"]


def test_each_control_counts_for_itself_and_a_failed_one_names_the_samples_in_doubt(daemon):
    def judge(name, data):
        return daemon.verdict(drop(daemon.home / "controlled" / f"{name}.sp", data))

    for name, data in (("C0", CLEAN), ("Positive 1", BANNED), ("C1", CLEAN), ("Blank 1", CLEAN), ("C2", CLEAN)):
        assert judge(name, data)["control"] != "failed"
    assert judge("Positive 2", CLEAN)["settings"]["control"]["name"] == "positive"
    named = told(daemon, "OUT OF SPEC: Positive 2")[0].body.partition("since the last good control: ")[2]
    assert named.startswith("2\n  C1 (C1.sp): not_detected\n  C2 (C2.sp): not_detected")
    assert judge("Blank 2", CLEAN)["control"] == "passed"
    assert "Positive 2.sp failed" in judge("C3", CLEAN)["caution"]
    judge("Positive 3", BANNED)
    assert judge("C4", CLEAN)["caution"] is None


def test_each_change_of_settings_or_model_is_recorded_and_told_without_secrets(daemon):
    daemon.settings["folder"][0]["permitted"] = ["Blood meal"]
    daemon.settings["recipient"][0]["url"] += "?token=a-secret-token"
    daemon.write_config()
    daemon.reload()
    [notice] = told(daemon, "The settings have changed")
    assert "folder exports: permitted was not set, and is now Blood meal." in notice.body
    assert "recipient receiver 1: its address was" in notice.body
    now, _ = settings_history(daemon.ledger)
    assert now.settings["folder exports: permitted"] == "Blood meal"
    assert "a-secret-token" not in notice.body + json.dumps(daemon.ledger.rows("SELECT body FROM records"))
    path = daemon.home / "feed.model"
    model = save_model(path, load_model(path).model_copy(update={"software": "another"}))
    assert model.sha256[:12] in told(daemon, "The folder exports has a new model")[0].body


def test_no_detection_is_sent_again_when_its_folder_is_named_or_moved_or_its_subfolder_renamed(
    tmp_path, feed_model_path
):
    def change(**keys):
        reloads = daemon.log.count("reloaded")
        daemon.settings["folder"][0] = {k: v for k, v in (daemon.settings["folder"][0] | keys).items() if v}
        daemon.write_config()
        daemon.reload()
        daemon.wait_for(lambda: daemon.log.count("reloaded") > reloads)

    with HttpReceiver() as receiver, RunningDaemon(tmp_path, feed_model_path, [receiver], **OPTIONS) as daemon:
        daemon.verdict(daemon.drop("week 1/S1.fsm", BANNED_MAP))
        verdict = daemon.verdict(daemon.drop("week 1/S1_map2.fsm", feed_map(2, 30)))
        add_official_result(daemon.ledger, verdict["id"], "S1", "lab", "banned")
        acknowledge(daemon.ledger, open_alerts(daemon.ledger)[0].id, "supervisor")
        (daemon.folder / "week 1").rename(daemon.folder / "week 01")
        daemon.wait_for(lambda: samples(daemon, text="week 01/S1_map2") and samples(daemon, text="week 01/S1.fsm"))
        change(name="Microscope")
        assert samples(daemon, folder="Microscope") == [("S1", "detected", "banned")]
        # Its name follows its path again, so both change.
        daemon.folder = shutil.copytree(daemon.folder, tmp_path / "new share", copy_function=shutil.copy)
        change(name=None, path="new share")
        catch_up(daemon)
        assert samples(daemon, folder="new share", outcomes=("detected",)) == [("S1", "detected", "banned")]
        change(path="new share/week 01")
        daemon.folder /= "week 01"
        catch_up(daemon)
        assert samples(daemon, outcomes=("detected",)) == samples(daemon, folder="week 01", text="S1")
        assert (len(receiver.titled("DETECTED")), open_alerts(daemon.ledger)) == (1, [])
    assert daemon.command("verify").returncode == 0


def test_after_a_restore_a_lims_misses_nothing_and_verify_finds_only_what_was_altered(tmp_path, feed_model_path):
    def polled(after):
        lines = daemon.command("export", "--json", "--after", after).stdout.splitlines()
        return {(verdict := json.loads(line))["file"]["name"]: verdict["ledger"]["record"] for line in lines}

    def verified():
        found = json.loads(daemon.command("verify", "--json").stdout)
        return found["faults"], len(found["after_backup"])

    with RunningDaemon(tmp_path, feed_model_path, **OPTIONS) as daemon:
        for name in ("kept.sp", "changed.sp"):
            daemon.verdict(daemon.drop(name, CLEAN))
        assert daemon.command("backup", tmp_path / "backup").returncode == 0
        daemon.verdict(daemon.drop("changed.sp", point_file("Wheat", 1)), lambda verdict: verdict["replaces"])
        for name in ("later.sp", *(f"archived {number}.sp" for number in range(5))):
            daemon.verdict(daemon.drop(name, CLEAN))
        last_read = max(polled(0).values())
        daemon.stop()
        for path in daemon.folder.glob("archived*.sp"):
            path.unlink()
        shutil.rmtree(daemon.state)
        shutil.copytree(tmp_path / "backup", daemon.state)
        assert verified() == ([], 7)
        daemon.start()
        daemon.verdict(daemon.drop("new.sp", BANNED))
        daemon.wait_for(lambda: len(samples(daemon)) == 5)
    assert (polled(last_read).keys(), verified()) == ({"changed.sp", "later.sp", "new.sp"}, ([], 5))
    (daemon.folder / "kept.sp").write_bytes(BANNED)
    assert "kept.sp has been altered" in verified()[0][0]
