"""The main job on real Perkin-Elmer exports, with animal fibres standing in for animal protein."""

import csv
import shutil
import subprocess

import numpy as np

import specwatch
from specwatch_models.library.loading import load_library
from specwatch_models.training.train import train
from tests.end_to_end.receivers import HttpReceiver, SmtpReceiver
from tests.end_to_end.running import COMMAND, RunningDaemon

ANIMAL, BLEND = ("wool", "silk", "alpaca"), "Wool - 6.csv"


def test_animal_fibres_are_detected_and_each_receiver_is_told_once(shared_data, tmp_path):
    fibres, model = shared_data / "fibres", tmp_path / "fibres.model"
    subprocess.run([*COMMAND, "train", fibres / "library.csv", "--banned", ",".join(ANIMAL), "-o", model], check=True)
    with (fibres / "incoming.csv").open() as file:
        labels = {row["file"].removeprefix("incoming/"): row["label"] for row in csv.DictReader(file)}

    with SmtpReceiver() as mail, HttpReceiver() as hook:
        arguments = [tmp_path / "exports", "--model", model, "--state", tmp_path / "state"]
        arguments += ["--notify", mail.url, "--notify", hook.url]
        with RunningDaemon(tmp_path, model, arguments=arguments) as daemon:
            for name in labels:
                shutil.copyfile(fibres / "incoming" / name, daemon.folder / name)
            outcomes = {name: daemon.verdict(name)["outcome"] for name in labels}
            daemon.wait_for(lambda: not daemon.ledger.value("SELECT count(*) FROM outbox WHERE urgent"), "deliveries")

    detected = {name for name, outcome in outcomes.items() if outcome == "detected"}
    animal = {name for name, label in labels.items() if label in ANIMAL}
    assert len(detected) >= 5
    assert detected <= animal
    assert {name for name in animal if outcomes[name] == "not_detected"} <= {BLEND}
    assert list(outcomes.values()).count("not_detected") >= 19
    for receiver in (mail, hook):
        alerts = receiver.titled("DETECTED")
        assert len(alerts) == len(detected)
        assert all(sum(f"File: {name}" in alert.body for alert in alerts) == 1 for name in detected)


def test_silk_is_never_cleared_by_a_model_that_has_not_seen_it(shared_data):
    fibres = shared_data / "fibres"
    library = load_library(fibres / "library.csv")
    kept = (library.labels != "silk") & (np.char.find(library.sources, "Cotton - 11.csv") < 0)
    model = train(library.take(kept), banned=["wool", "alpaca"], report=False).model
    outcomes = [specwatch.classify(path, model).outcome for path in fibres.glob("*/Silk*.csv")]
    assert len(outcomes) == 10
    assert set(outcomes) <= {"detected", "inconclusive"}
