import json

import numpy as np
import pytest
from typer.testing import CliRunner

from specwatch.cli.files import app
from specwatch_drivers.reading import read
from tests.drivers.exports import ALL, THREE, X


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in {**ALL, "cut.fsm": ALL["map.fsm"][:-9]}.items():
        (tmp_path / name).write_bytes(data)
    return lambda command: CliRunner().invoke(app, command.split())


def test_inspect_says_what_was_read(run):
    result = run("inspect map.fsm")
    assert result.exit_code == 0
    for text in (".fsm, simulated", "12, a map of 4 columns and 3 rows", "700 to 400 nm, 61 points", "absorbance"):
        assert text in result.stdout


def test_inspect_goes_on_after_a_damaged_file(run, tmp_path):
    result = run("inspect cut.fsm wide.csv map.fsm --json --x-unit um --plot out.png")
    damaged, table, _ = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1 and "ends early" in damaged["error"]
    assert {"spectra": 3, "samples": 2, "x_unit": "um"}.items() <= table["runs"][0].items()
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("output", ["out.csv", "out.JDX"])
def test_convert_averages_in_absorbance_and_writes_the_units_asked_for(run, output):
    assert run(f"convert three.jdx -o {output} --average --to-x cm-1 --to-y percent_transmittance").exit_code == 0
    (written,) = read(output)
    assert (written.x_unit, written.y_unit, written.origin.simulated) == ("cm-1", "percent_transmittance", True)
    np.testing.assert_allclose(written.x, 1e7 / X)
    np.testing.assert_allclose(written.y, [100 * 10 ** -THREE.mean(axis=0)])


@pytest.mark.parametrize(
    ("command", "message"),
    [("map.fsm --average", "never averaged"), ("wide.csv --to-y absorbance", "--y-unit"), ("cut.fsm", "ends early")],
)
def test_convert_refuses_and_writes_nothing(run, tmp_path, command, message):
    assert message in str(run(f"convert {command} -o out.csv").exception)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("output", ["wide.csv", "out.xyz"])
def test_convert_never_overwrites_the_export_or_guesses_a_format(run, tmp_path, output):
    assert run(f"convert wide.csv -o {output}").exit_code == 2
    assert (tmp_path / "wide.csv").read_bytes() == ALL["wide.csv"]
