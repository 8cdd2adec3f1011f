import json
import os
import subprocess
import sys

import pytest

import specwatch
from benchmarks.feed_lab import feed_map, point_file


@pytest.fixture
def classify(feed_model_path, tmp_path):
    files = {"clean.fsm": feed_map(1), "banned.fsm": feed_map(1, 30), "cut.fsm": feed_map(1)[:5000], "Thumbs.db": b"x"}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)

    def run(*arguments, python=()):
        command = [sys.executable, *python, "-m", "specwatch", "classify", "--model", feed_model_path, *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert "Traceback" not in result.stderr
        return result

    return run


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["clean.fsm", "Thumbs.db"], 0),
        (["clean.fsm", "gone.fsm"], 1),
        (["clean.fsm", "--false-alarm-rate", "7"], 2),
        (["gone.fsm", "cut.fsm", "banned.fsm"], 3),
        (["clean.fsm", "cut.fsm"], 4),
        (["Thumbs.db"], 4),
    ],
)
def test_the_exit_status_tells_the_gravest_result(classify, arguments, status):
    assert classify(*arguments).returncode == status


def test_json_is_one_verdict_a_line_and_only_write_writes(classify, tmp_path):
    lines = classify("clean.fsm", "banned.fsm", "--json").stdout.splitlines()
    assert [json.loads(line)["outcome"] for line in lines] == ["not_detected", "detected"]
    assert not list(tmp_path.glob("*.verdict.*"))
    printed = json.loads(classify("banned.fsm", "--json", "--write").stdout)
    assert json.loads((tmp_path / "banned.fsm.verdict.json").read_bytes()) == printed
    assert printed["file"]["sha256"] in (tmp_path / "banned.fsm.verdict.html").read_text("utf-8")


def test_cycle_files_are_one_sample(classify, tmp_path):
    names = ["K.Sample.Cycle1.sp", "K.Sample.Cycle2.sp"]
    for name in names:
        (tmp_path / name).write_bytes(point_file("Wheat"))
    samples = [json.loads(line)["samples"][0] for line in classify(*names, "--json").stdout.splitlines()]
    assert [(sample["sample_id"], sample["spectra"]) for sample in samples] == [("K", 2)] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_another_code_page_gets_its_verdict(classify, tmp_path):
    name = os.fsdecode(b"M\xf6hre.fsm")
    (tmp_path / name).write_bytes(feed_map(1, 30))
    assert json.loads(classify(name, "--json", "--write").stdout)["outcome"] == "detected"
    assert (tmp_path / f"{name}.verdict.json").exists()


def test_judging_loads_no_learning_library(classify):
    imports = classify("banned.fsm", "--write", python=["-X", "importtime"]).stderr
    assert " numpy\n" in imports
    assert not [name for name in ("scipy", "sklearn", "matplotlib") if f" {name}\n" in imports]


def test_python_gives_the_same_verdict_for_a_file_that_is_mapped_as_large(feed_model_path, tmp_path, monkeypatch):
    path = tmp_path / "large.fsm"
    path.write_bytes(feed_map(2, 40, 50, 50))
    in_memory = specwatch.classify(path, feed_model_path)
    monkeypatch.setattr("specwatch_drivers.mapping._LARGE", 1000)
    mapped = specwatch.classify(str(path), specwatch.load_model(str(feed_model_path)))
    assert (mapped.file, mapped.samples) == (in_memory.file, in_memory.samples)
    assert (mapped.outcome, mapped.samples[0].spectra) == ("detected", 2500)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_is_refused_without_waiting(feed_model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert specwatch.classify(tmp_path / "pipe", feed_model).outcome == "unreadable"
