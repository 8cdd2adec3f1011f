import json
import sys

import pytest

from specwatch.cli import main
from specwatch_models.store import load_model, load_report
from tests.models.classification.libraries import make_library, relabelled, write_table

QUICK = ["--set", "pretreatments=[[]]", "--set", "kernel=linear", "--set", "C=10"]


@pytest.fixture
def specwatch(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    write_table(tmp_path / "library.csv", make_library())

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["specwatch", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_train_update_and_validate(specwatch, tmp_path):
    status, out, progress = specwatch("train", "library.csv", "--banned", "bone", "-o", "a.model", *QUICK)
    assert (status, "Validating" in progress) == (0, True)
    assert "C = [10.0]" in out
    assert "0 of 6 banned spectra" in out
    assert (tmp_path / "a.model.report.html").read_text("utf-8") == load_report(tmp_path / "a.model")
    first = load_model(tmp_path / "a.model")

    write_table(tmp_path / "wrong.csv", relabelled(make_library(("bone",), 20, seed=1), slice(None), "soya"))
    status, _, error = specwatch("update", "a.model", "wrong.csv", "-o", "a.model")
    assert (status, "refused" in error) == (1, True)
    assert load_model(tmp_path / "a.model").sha256 == first.sha256

    write_table(tmp_path / "batch.csv", make_library(("blood",), seed=1))
    status, out, _ = specwatch("update", "a.model", "batch.csv", "-o", "a.model", "--banned", "blood")
    assert (status, "Before After" in " ".join(out.split())) == (0, True)

    write_table(tmp_path / "test.csv", make_library(("wheat", "blood"), seed=2))
    status, out, _ = specwatch("validate", "a.model", "test.csv", "--json")
    figures = json.loads(out)
    assert (status, figures["recall"]["value"], figures["false_hits"]) == (0, 1, 0)
    assert figures["model"]["parent"]["sha256"] == first.sha256
    assert "Test of a.model on test.csv" in (tmp_path / figures["report"]).read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["-o", "library.csv"], 1, "is no model, so it is not overwritten"),
        (["-o", "nowhere/a.model"], 1, "no folder nowhere"),
        (["-o", "."], 1, "is a folder"),
        (["-o", "a.model", "--banned", "fish"], 1, 'labelled "fish"'),
        (["-o", "a.model", "--banned", ""], 1, "names no class"),
        (["-o", "a.model", "--set", "cost=3"], 1, "no such key"),
        (["-o", "a.model", "--banned", "bone", "--target", "fat"], 2, "not both"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(specwatch, tmp_path, arguments, status, message):
    before = (tmp_path / "library.csv").read_bytes()
    found, out, error = specwatch("train", "library.csv", *arguments)
    assert (found, out) == (status, "")
    assert message in error
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
