"""The configuration file, as people type and save it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from specwatch.cli import app
from specwatch.config.loading import ConfigError, load_configuration
from specwatch.judging.file_sets import sample_in

FOLDER = '[[folder]]\npath = "Prüfung"\nmodel = "feed.model"\n'
SYSTEMD = Path(__file__).parents[2] / "systemd"


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "specwatch.toml").write_bytes(text.encode(encoding))
    return load_configuration(tmp_path / "specwatch.toml")


def test_what_init_writes_is_valid_with_every_line_switched_on(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path)]).exit_code == 0
    text = (tmp_path / "specwatch.toml").read_text()
    assert load(tmp_path, text).folders[0].path.is_dir()
    full = load(tmp_path, re.sub(r"^# (?!worklist)(?=\[|\w+ = )", "", text, flags=re.MULTILINE))
    assert (full.folders[0].repeats.count, len(full.recipients), full.state) == (3, 3, tmp_path / "state")
    assert "exists already" in str(CliRunner().invoke(app, ["init", str(tmp_path)]).exception)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_notepad_reads_the_same(tmp_path, encoding):
    [folder] = load(tmp_path, FOLDER.replace("\n", "\r\n"), encoding).folders
    assert (folder.name, folder.path, folder.model) == ("Prüfung", tmp_path / "Prüfung", tmp_path / "feed.model")


def test_no_break_spaces_count_only_within_quotes(tmp_path):
    assert load(tmp_path, FOLDER + 'name\xa0=\xa0"a\xa0b"').folders[0].name == "a\xa0b"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("# Nothing yet.", "folder: missing"),
        (FOLDER.replace("[[folder]]", "[folder]"), "write [[folder]], with two brackets"),
        (FOLDER.replace("model =", "Model ="), "folder[1].Model: unknown key; did you mean model?"),
        (FOLDER + 'state = "x"', "folder[1].state: unknown key; it belongs at the top"),
        (FOLDER + "remind_minutes = 5", "it belongs under alerts"),
        (FOLDER + "settle_seconds = -1", "folder[1].settle_seconds: Input should be greater than 0"),
        (FOLDER + 'dark = "d.txt"', "give both dark and reference"),
        (FOLDER + 'ignore = "C:\\Users"', "single quotes"),
        (FOLDER.replace("Prüfung", "D:\\tests"), "folder[1].path: holds a control character"),
        (FOLDER + '[folder.repeats]\npattern = "*_rep"', "folder[1].repeats.pattern: a pattern needs {sample}"),
        (FOLDER + '[folder.control]\nfiles = "QC*"', "folder[1].control[1]: give the expected result"),
        (FOLDER + FOLDER, "two [[folder]] sections are called 'Prüfung'"),
        (FOLDER + FOLDER.replace("Prüfung", "Prüfung/a"), "already watched"),
        (FOLDER + '[[recipient]]\nname = "a"\nurl = "x://hunter2"\noutcomes = ["bad"]', "recipient[1].outcomes[1]"),
        (FOLDER + '[[recipient]]\nname = "a"\nulr = "x://hunter2"', "recipient[1].ulr: unknown key"),
        (FOLDER + "[alerts]\ndaily_summary = 7", "alerts.daily_summary: give a time of day"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, text, named):
    with pytest.raises(ConfigError) as raised:
        load(tmp_path, text)
    assert named in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_missing_folder_or_model_is_named_before_any_state_is_made(tmp_path):
    load(tmp_path, FOLDER)
    check = ["run", "--check", "--config", str(tmp_path / "specwatch.toml")]
    assert "there is no folder at" in str(CliRunner().invoke(app, check).exception)
    (tmp_path / "Prüfung").mkdir()
    assert "there is no model at" in str(CliRunner().invoke(app, check).exception)
    assert not (tmp_path / "state").exists()
    assert CliRunner().invoke(app, ["run", str(tmp_path)]).exit_code == 2


@given(st.text(st.characters(exclude_characters="/"), min_size=1, max_size=20), st.integers(0, 999))
def test_a_pattern_gives_back_any_sample_name(sample, number):
    assert sample_in(f"{sample} (REP {number}).sp", "{sample} (rep {n})") == sample


def test_only_files_of_one_name_place_and_format_are_one_sample(tmp_path):
    text = FOLDER + 'repeats = {pattern = "{sample}-{n}.sp"}\nmaps = {pattern = "{sample}_map{n}"}'
    [folder] = load(tmp_path, text).folders
    samples = [
        ["a-1.sp", "A-2.SP", "a.Sample.Cycle3.sp"],
        ["a-b-1.sp"],
        ["x/a-1.sp"],
        ["a.Sample.Cycle1.csv"],
        ["a.fsm", "a_map2.fsm"],
        ["a1.fsm"],
    ]
    keys = [{folder.sample_of(path, is_control=False) for path in paths} for paths in samples]
    assert [len(found) for found in keys] == [1] * len(samples)
    assert len(set().union(*keys)) == len(samples)


def test_the_example_for_systemd_is_valid():
    assert load_configuration(SYSTEMD / "specwatch.toml").recipients[0].secret.name == "supervisor"
    assert load_configuration(SYSTEMD / "page.toml").web.data_folders


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("drop_ins", [(), ("serial.conf", "page.conf")])
def test_the_unit_is_valid_and_hardened(tmp_path, drop_ins):
    unit = tmp_path / "specwatch.service"
    text = "".join((SYSTEMD / name).read_text() for name in (unit.name, *drop_ins))
    unit.write_text(text.replace("/opt/specwatch/bin/specwatch", sys.executable))
    checked = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True, check=True
    )
    assert "specwatch" not in checked.stderr
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True)
