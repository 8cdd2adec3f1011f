import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from specwatch_drivers.instruments import errors
from specwatch_drivers.instruments.blanks import Blank, load_blank, save_blank
from specwatch_drivers.instruments.line.line import open_line
from specwatch_drivers.instruments.measuring import measure_sample
from specwatch_drivers.instruments.registry import find_driver
from specwatch_drivers.instruments.saving import save_measurement
from specwatch_drivers.instruments.sweep import Sweep, parse_sweep
from specwatch_drivers.names import is_sample_name, repeat_set_name
from specwatch_drivers.reading import read
from specwatch_drivers.spectra import Origin, Spectra
from tests.drivers.instruments.bench import JENWAY, UV1600, UVMINI

SWEEP = Sweep(400, 404, 1)


@pytest.mark.parametrize("typed", ["240:550", "550:240", "240-550", " 240 – 550 nm", "240,0nm to 550.0NM"])
def test_ranges_as_typed(typed):
    assert parse_sweep(typed, 1) == Sweep(240, 550, 1)


@pytest.mark.parametrize(
    ("name", "typed", "step", "message"),
    [
        (UVMINI, "240", 1, "LOW:HIGH"),
        (UVMINI, "240:1,000", 1, "LOW:HIGH"),
        (UVMINI, "240:240", 1, "different"),
        *((UVMINI, "240:550", step, "does not suit") for step in (0, -1, 1e-9, float("nan"), float("inf"))),
        (UVMINI, "240:551", 2, "do not divide"),
        (UVMINI, "240:550", 5, "steps of 0.1, 0.2"),
        (UVMINI, "240:550", 0.2, "holds 1001"),
        (UVMINI, "180:550", 1, "covers 190-1100"),
        (UV1600, "240:245", 1, "at least 10"),
        (UV1600, "240.5:550.5", 1, "whole nm"),
        (JENWAY, "240:550", 0.5, "whole nm"),
        (JENWAY, "240:1001", 1, "covers 198-1000"),
        ("jenway", "240:550", 1, "There are: jenway-6300, "),
    ],
)
def test_a_request_is_refused_and_never_clamped(name, typed, step, message):
    with pytest.raises(errors.RequestError, match=message):
        find_driver(name).check(parse_sweep(typed, step))


def measurement(sample, value=0.5):
    origin = Origin(sample_name=sample, measured_at=datetime(2027, 1, 2, 9, 30, tzinfo=UTC))
    return Spectra(SWEEP.nm, np.full((1, 5), value), "nm", "absorbance", sample_ids=(sample,), origin=origin)


@given(st.text(min_size=1, max_size=200))
@example("../../up")
@example("/absolute")
@example("C:\\up")
@example(".specwatch")
@example("100% or 0 absorbance baseline.")
@example("酒" * 200)
def test_any_sample_id_gives_a_file_in_the_folder_that_is_judged(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("exports")
    path = save_measurement(measurement(sample), folder)
    assert list(folder.iterdir()) == [path]
    assert is_sample_name(path.name)
    assert repeat_set_name(path.name) is None
    assert len(f"{path.name}.verdict.json".encode()) < 255


def test_measurements_of_the_same_second_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        paths = list(threads.map(lambda value: save_measurement(measurement("lot 7", value), tmp_path), range(8)))
    assert [read(path)[0].y[0, 0] for path in paths] == list(range(8))
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    assert tmp_path / "lot_7_2027-01-02T093000.jdx" in paths


def blank_of(hours_ago):
    at = datetime.now(UTC) - timedelta(hours=hours_ago)
    values = (0, 0.1, 0.2, 0.3, 0.4)
    return Blank(instrument="Jenway 6300", measured_at=at, simulated=False, sweep=SWEEP, mode=None, absorbance=values)


def test_a_kept_blank_serves_any_of_its_wavelengths(tmp_path):
    save_blank(blank_of(23), tmp_path / "blank.json")
    blank = load_blank(tmp_path / "blank.json")
    blank.require_fit(find_driver(JENWAY), SWEEP, 24)
    assert blank.over(Sweep(401, 403, 2)).tolist() == [0.1, 0.3]


@pytest.mark.parametrize(
    ("hours_ago", "name", "sweep", "message"),
    [
        (25, JENWAY, SWEEP, "last 24 hours"),
        (-5, JENWAY, SWEEP, "last 24 hours"),
        (0, UVMINI, SWEEP, "from a Jenway"),
        (0, JENWAY, Sweep(400, 405, 1), "covers 400-404 nm"),
        (0, JENWAY, Sweep(400, 404, 0.5), "covers 400-404 nm"),
    ],
)
def test_a_blank_that_does_not_fit(hours_ago, name, sweep, message):
    with pytest.raises(errors.BlankError, match=message):
        blank_of(hours_ago).require_fit(find_driver(name), sweep, 24)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"blank_format": 2, "more": 1}, "newer specwatch"),
        ({"absorbance": [0]}, "damaged"),
        ({"absorbance": [float("nan")] * 5}, "damaged"),
        ({"sweep": {"low": 400, "high": 404, "step": 0}}, "damaged"),
    ],
)
def test_a_blank_file_that_is_refused(tmp_path, change, message):
    (tmp_path / "blank.json").write_text(json.dumps(blank_of(0).model_dump(mode="json") | change))
    with pytest.raises(errors.BlankError, match=message):
        load_blank(tmp_path / "blank.json")


PLUGIN = """
import numpy as np
from specwatch_drivers.instruments.instrument import Instrument
from specwatch_drivers.instruments.line.ports import LineSettings

class Echo(Instrument):
    title = "Echo"
    line_settings = LineSettings(9600)

    @classmethod
    def check(cls, sweep):
        sweep.require_within(400, 800)

    def scan(self, sweep, mode, arrived):
        self.line.send(b"0.1 0.2 0.3 0.4 0.5;")
        return np.array(self.line.receive_until(b";", "a scan").split(), float)
"""


def test_another_package_adds_a_driver(tmp_path, monkeypatch):
    (tmp_path / "echo_driver.py").write_text(PLUGIN)
    record = tmp_path / "echo_driver-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: echo-driver\nVersion: 1\n")
    entries = "echo = echo_driver:Echo\nbroken = echo_driver:Gone\nodd = echo_driver:np"
    (record / "entry_points.txt").write_text(f"[specwatch.instruments]\n{entries}\n")
    monkeypatch.syspath_prepend(tmp_path)

    driver = find_driver("Echo")
    with open_line("loop://", driver.line_settings) as line:
        assert measure_sample(driver(line), SWEEP, "s").y.tolist() == [[0.1, 0.2, 0.3, 0.4, 0.5]]
        with pytest.raises(errors.ScanError, match="5 values for 6 wavelengths"):
            measure_sample(driver(line), Sweep(400, 405, 1), "s")
    for name, message in ("broken", "does not load"), ("odd", "no subclass"):
        with pytest.raises(errors.RequestError, match=message):
            find_driver(name)
