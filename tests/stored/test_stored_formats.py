"""Models and verdicts as each format's first release wrote them, from simulated spectra. They are never rewritten."""

import json
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import specwatch
from specwatch.cli import app
from specwatch_models.store import FORMAT, load_memory

MODELS = sorted(Path(__file__).parent.glob("format_*/*.model"))


def test_every_format_has_its_files():
    assert {path.parent.name for path in MODELS} == {f"format_{number}" for number in range(1, FORMAT + 1)}


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_opens_whole_and_gives_its_stored_verdict(path):
    written = path.with_suffix(".verdict.json").read_bytes()
    stored = specwatch.Verdict.model_validate_json(written)
    assert json.loads(stored.model_dump_json(exclude_unset=True)) == json.loads(written)

    verdict = specwatch.classify(path.with_name("simulated.csv"), path)
    assert (verdict.model, verdict.file) == (stored.model, stored.file)
    for now, then in zip(verdict.samples, stored.samples, strict=True):
        assert (now.outcome, now.label) == (then.outcome, then.label)
        assert (now.value or 0) == pytest.approx(then.value or 0, rel=0.01)
        # A screening model of format 1 gets a new applicability domain, and a detection limit with it.
        if now.rule and path.parent.name == "format_1":
            assert (now.distance > 1, 0 < now.detection_limit <= 1) == (then.distance > 1, True)
        else:
            assert now.distance == pytest.approx(then.distance, rel=0.01)
            assert (now.detection_limit or 0) == pytest.approx(then.detection_limit or 0, rel=0.01)
        assert [hit.margin for hit in now.hits] == pytest.approx([hit.margin for hit in then.hits], abs=0.002)
    assert len(load_memory(path).y) == 24


def test_an_upgraded_model_is_stored_as_it_was_opened(tmp_path):
    old, new = MODELS[0].with_name("simulated-screening.model"), tmp_path / "new.model"
    assert CliRunner().invoke(app, ["upgrade", str(old), "-o", str(new)]).exit_code == 0
    assert json.loads(zipfile.ZipFile(new).read("format.json")) == {"format": FORMAT}
    then, now = (specwatch.classify(old.with_name("simulated.csv"), path) for path in (old, new))
    assert now.samples == then.samples
    assert specwatch.load_model(new).lineage[0].sha256 == then.model.sha256
    assert len(load_memory(new).y) == 24
