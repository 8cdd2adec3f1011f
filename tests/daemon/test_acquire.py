"""`acquire` over real pseudo-terminals, and the daemon's `[[instrument]]`."""

import io
import json
import sys
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

from specwatch.acquisition.sampler import Sampler
from specwatch.cli import main
from specwatch.config.loading import ConfigError, parse_configuration
from specwatch_drivers.instruments.line import line as serial_line
from specwatch_drivers.instruments.simulators.simulator import blank
from specwatch_drivers.instruments.simulators.terminal import SIMULATORS, on_a_port
from specwatch_drivers.reading import read
from tests.drivers.instruments.bench import DRIVERS, JENWAY, UV1600, UVMINI, dye
from tests.end_to_end.running import wait_for
from tests.systems import linux_only, need_pseudo_terminal


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Starts a simulator on the port `port`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "own"))
    (tmp_path / "exports").mkdir()

    @contextmanager
    def start(name, holder=dye, fault=None):
        need_pseudo_terminal()
        simulator = SIMULATORS[name](holder, fault)
        with on_a_port(simulator.answer, tmp_path / "port"):
            yield simulator

    return start


@pytest.fixture
def acquire(monkeypatch, capsys):
    def run(name, *more, keyboard=None):
        base = ["--instrument", name, "--port", "port", "--range", "400:420", "--step", "2", "--reply-seconds", "60"]
        monkeypatch.setattr(sys, "argv", ["specwatch", "acquire", *base, *more])
        monkeypatch.setattr(sys, "stdin", keyboard or io.StringIO("\n\n"))
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


SAMPLE = ("--sample", "lot 7", "-o", "exports")


@pytest.mark.parametrize("name", DRIVERS)
def test_blank_and_sample_in_one_go_and_the_blank_is_kept(bench, acquire, tmp_path, name):
    def cuvette(nm):
        return blank(nm) + 0.05

    class Analyst(io.StringIO):
        swaps = [cuvette, lambda nm: cuvette(nm) + dye(nm)]

        def readline(self):
            simulator.holder = self.swaps.pop(0)
            return "\n"

    with bench(name) as simulator:
        status, out, err = acquire(name, *SAMPLE, "--blank", "--scans", "3", keyboard=Analyst())
        assert (status, "(simulated)" in out, "Scan 3 of 3" in err) == (0, True, True)
        status, out, err = acquire(name, *SAMPLE, "--json")
        assert (status, json.loads(out)["simulated"], "Using the blank" in err) == (0, True, True)
    runs = [read(path)[0] for path in (tmp_path / "exports").iterdir()]
    assert sorted(map(len, runs)) == [1, 3]
    for run in runs:
        np.testing.assert_allclose(run.y, [dye(run.x)] * len(run), atol=0.004)


MESSAGES = {
    "silence": "is silent",
    "nak": "(NAK)",
    "garbage": "sent garbage",
    "short-scan": "scan is short",
    "wrong-ends": "wrong end wavelengths",
    "saturation": "is saturated",
}
JENWAY_MESSAGES = {"short-scan": "is silent", "wrong-ends": "wrong wavelength"}


@pytest.mark.parametrize(
    ("name", "fault"), [(name, fault) for name in DRIVERS for fault in MESSAGES if fault in SIMULATORS[name].faults]
)
def test_each_fault_is_named_and_leaves_no_file(bench, acquire, tmp_path, monkeypatch, name, fault):
    message = (MESSAGES | JENWAY_MESSAGES if name == JENWAY else MESSAGES)[fault]
    if message == "wrong wavelength":
        monkeypatch.setattr(serial_line, "Deadlines", partial(serial_line.Deadlines, move=0))
    hurry = ("--reply-seconds", "0.05") if message == "is silent" else ()
    with bench(name, fault=fault):
        status, out, err = acquire(name, *SAMPLE, "--no-blank", "--trace", "trace.txt", *hurry)
    assert (status, out) == (1, "")
    assert message in err
    assert message in (tmp_path / "trace.txt").read_text()
    assert not list((tmp_path / "exports").iterdir())


def test_a_fault_in_the_last_scan_leaves_no_file(bench, acquire, tmp_path):
    scans = iter([0, 0, 0, 9])
    with bench(UVMINI, lambda nm: dye(nm) + next(scans)):
        status, _, err = acquire(UVMINI, *SAMPLE, "--scans", "3")
    assert (status, "Scan 3 of 3" in err, "saturated" in err) == (1, True, True)
    assert not list((tmp_path / "exports").iterdir())


def test_a_failed_blank_voids_the_one_before(bench, acquire):
    with bench(JENWAY, blank) as simulator:
        assert acquire(JENWAY, "--blank")[0] == 0
        simulator.fault = "garbage"
        assert acquire(JENWAY, "--blank")[0] == 1
        simulator.fault = None
        status, _, err = acquire(JENWAY, *SAMPLE)
    assert (status, "Take a blank first" in err) == (1, True)


def test_a_sample_does_not_pass_for_a_blank(bench, acquire):
    with bench(UV1600):
        status, _, err = acquire(UV1600, "--blank")
    assert (status, "Is the blank in the holder" in err) == (1, True)


def test_a_measurement_outlives_its_folder(bench, acquire, tmp_path):
    def unmounting(nm):
        if (tmp_path / "exports").exists():
            (tmp_path / "exports").rmdir()
        return dye(nm)

    with bench(UVMINI, unmounting):
        status, _, err = acquire(UVMINI, *SAMPLE)
    (kept,) = (tmp_path / "own").rglob("*.jdx")
    assert (status, str(kept) in err) == (1, True)


@pytest.mark.parametrize(
    ("more", "status", "message"),
    [
        ((), 2, "--sample"),
        (("--sample", " ", "-o", "exports"), 2, "sample id"),
        ((*SAMPLE, "--scans", "0"), 2, "--scans"),
        ((*SAMPLE, "--step", "3"), 2, "divide"),
        ((*SAMPLE, "--reply-seconds", "nan"), 2, "--reply-seconds"),
        (("--sample", "s", "-o", "no/such"), 1, "no folder"),
        ((*SAMPLE, "--model", "none.model"), 1, "none.model"),
        ((*SAMPLE, "--blank-file", "none.json"), 1, "no blank at"),
        (("--blank", "--blank-file", "notes.txt"), 1, "is no blank"),
        (SAMPLE, 1, "no such port"),
    ],
)
def test_mistakes_are_found_before_measuring(bench, acquire, tmp_path, more, status, message):
    (tmp_path / "notes.txt").write_text("kept")
    ended, _, err = acquire(UVMINI, *more)
    assert (ended, message in err) == (status, True), err
    assert (tmp_path / "notes.txt").read_text() == "kept"


def configured(home, *instruments, folders=("exports",)):
    base = {"driver": UVMINI, "port": str(home / "port"), "range": "400:420", "every_minutes": 10, "reply_seconds": 60}
    table = {
        "folder": [{"path": name, "model": "wine.model"} for name in folders],
        "instrument": [base | keys for keys in instruments],
    }
    return parse_configuration(table, home, "The file").instruments


@pytest.mark.parametrize(
    ("instruments", "folders", "message"),
    [
        ([{"driver": "uvmini"}], ["a"], r"instrument\[1\]: There is no driver"),
        ([{"range": "100:420"}], ["a"], "covers 190-1100"),
        ([{"every_minute": 1}], ["a"], "did you mean every_minutes"),
        ([{"driver": JENWAY}], ["a"], "needs a blank_file"),
        ([{}], ["a", "b"], "needs folder = .*'a', 'b'"),
        ([{"folder": "c"}], ["a"], "needs folder"),
        ([{}, {"port": "COM3"}], ["a"], "its own name"),
        ([{}, {"name": "other"}], ["a"], "use the port"),
    ],
)
def test_mistakes_in_the_configuration(tmp_path, instruments, folders, message):
    with pytest.raises(ConfigError, match=message):
        configured(tmp_path, *instruments, folders=folders)


def sampler_with(home, **keys):
    reports = []
    return Sampler(configured(home, keys)[0], home / "exports", home / "traces", reports.append), reports


def test_a_brief_fault_is_tried_again_without_an_alert(bench, tmp_path):
    sampler, reports = sampler_with(tmp_path)
    with bench(UVMINI, fault="garbage") as simulator:
        assert (sampler.turn(), reports) == (30, [])
        simulator.fault = None
        assert 300 < sampler.turn() <= 600
    assert reports == [None]
    assert "GarbageError" in (tmp_path / "traces" / f"{UVMINI}.txt").read_text()


def test_lasting_silence_is_reported(bench, tmp_path):
    sampler, reports = sampler_with(tmp_path, alert_minutes=0.001, reply_seconds=0.05)
    with bench(UVMINI, fault="silence"):
        sampler.turn()
    assert "is silent" in reports[0]


def test_a_missing_blank_is_reported(bench, tmp_path):
    sampler, reports = sampler_with(tmp_path, alert_minutes=1e-12, blank_file="blank.json")
    wait_for(lambda: (sampler.turn(), reports)[1])
    assert "no blank at" in reports[0]


def test_a_measurement_waits_for_its_folder(bench, tmp_path):
    sampler, reports = sampler_with(tmp_path, alert_minutes=1e-12)
    (tmp_path / "exports").rmdir()
    with bench(UVMINI):
        sampler.turn()
    (tmp_path / "exports").mkdir()
    sampler.turn()
    assert ("exports: No such file" in reports[0], reports[1]) == (True, None)
    assert len(list((tmp_path / "exports").iterdir())) == 1


@linux_only("a pseudo-terminal")
def test_stopping_breaks_off_a_scan_without_an_alert(tmp_path):
    heard = bytearray()

    def never_finishing(received):
        heard.extend(received)
        return b"\x06" * (received.count(b"\x05") + received.count(b"\x00"))

    sampler, reports = sampler_with(tmp_path, alert_minutes=1e-12)
    with on_a_port(never_finishing, tmp_path / "port"):
        sampler.start()
        wait_for(lambda: heard.endswith(b"\x00"))
        sampler.stop()
        sampler.join(30)
        wait_for(lambda: heard.endswith(b"\x1b"))
    assert (sampler.is_alive(), reports) == (False, [])
