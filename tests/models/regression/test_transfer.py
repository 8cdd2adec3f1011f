import json
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.quantities import public_set
from specwatch.cli import main
from specwatch_models.diagnostics.signal import SATURATED
from specwatch_models.inference.spectrum_results import examine
from specwatch_models.regression.metrics import root_mean_square
from specwatch_models.store import load_model
from specwatch_models.training.update import update
from specwatch_models.transfer.pairs import TransferError, pair_samples
from specwatch_models.transfer.transferring import transfer_model
from tests.models.classification.libraries import make_library, quick_train
from tests.models.regression.mixtures import calibrate, calibrate_quickly, mixtures, on_second_instrument, write_table

STANDARDS, NEW = mixtures(7, seed=1), mixtures(100, seed=2)


@pytest.fixture(scope="module")
def parent():
    return calibrate_quickly(mixtures(30))


@pytest.fixture(scope="module")
def transferred(parent):
    second = on_second_instrument(STANDARDS).take(np.arange(7)[::-1])
    second = replace(second, sample_ids=np.char.upper(second.sample_ids))
    return transfer_model(parent.model, parent.memory, STANDARDS, second, report=False)


def look(model, y):
    return examine(model, y, np.ones(len(y), bool))


def error(model, library):
    return root_mean_square(look(model, library.y).values[:, 0] - library.targets)


def test_the_second_instrument_gives_the_firsts_values(parent, transferred):
    second = on_second_instrument(NEW, seed=1)
    assert error(parent.model, second) > 1
    assert error(transferred.model, second) < 0.15
    assert look(transferred.model, second.y).judged.mean() > 0.95
    assert transferred.model.predictor.transfer_half_width > 0


def test_foreign_and_saturated_spectra_are_still_not_judged(transferred):
    y = on_second_instrument(NEW).y
    assert not look(transferred.model, y + 0.1 * np.exp(-(((NEW.grid.x - 1075) / 4) ** 2))).judged.any()
    clipped = np.minimum(y, np.quantile(y, 0.85, axis=1, keepdims=True))
    assert (look(transferred.model, clipped).faults == SATURATED).all()


def test_an_update_keeps_the_transfer(transferred):
    batch = on_second_instrument(mixtures(5, seed=3))
    model = update(transferred.model, transferred.memory, batch, report=False).model
    assert error(model, on_second_instrument(NEW)) < 0.15
    assert model.predictor.transfer_half_width == transferred.model.predictor.transfer_half_width


def test_a_transferred_model_goes_on_to_a_third_instrument(transferred):
    few = STANDARDS.take(np.arange(5))
    second, third = on_second_instrument(few), on_second_instrument(few, shift=-2)
    model = transfer_model(transferred.model, None, second, third, report=False).model
    assert error(model, on_second_instrument(NEW, shift=-2)) < 0.2
    assert len(model.lineage) == 2


def test_a_screening_model_finds_banned_points_on_the_second_instrument():
    parent = quick_train(make_library(points=10, mapped=True), banned=["bone"]).model
    standards, new = (make_library(samples=2, points=10, seed=seed, mapped=True) for seed in (1, 2))
    training = transfer_model(parent, None, standards, on_second_instrument(standards), report=False)
    y = on_second_instrument(new, seed=1).y
    findings = look(training.model, y)
    assert look(parent, y).judged.mean() < 0.5 < 0.9 < findings.judged.mean()
    assert np.array_equal(findings.hits, new.labels == "bone")
    assert training.assessment.figures["agreeing_after"] == 6


def test_pairs_that_cannot_be_the_same_samples(parent):
    first = mixtures(10, seed=1)
    second = on_second_instrument(first)
    for one, other, message in (
        (first, on_second_instrument(NEW), "0 match: mixtures 1 has m1-0"),
        (first, first, "the very same spectra"),
        (second, first, "own instrument first"),
        (first, replace(second, y=100 * 10**-second.y), "do not have the bands"),
        (first, replace(second, sample_ids=np.roll(second.sample_ids, 1)), "too many .* m1-0 looks like m1-1"),
    ):
        with pytest.raises(TransferError, match=message):
            transfer_model(parent.model, None, one, other, report=False)


def test_two_swapped_samples_are_left_out():
    first = mixtures(10, seed=1)
    second = replace(on_second_instrument(first), sample_ids=first.sample_ids[[1, 0, *range(2, 10)]])
    pairs = pair_samples(first, second)
    assert pairs.sample_ids.tolist() == first.sample_ids[2:].tolist()
    assert "m1-0 looks like m1-1" in pairs.notes[0]


def test_the_commands_with_a_second_instrument_on_another_axis(parent, tmp_path, monkeypatch, capsys):
    def specwatch(*arguments):
        monkeypatch.setattr(sys, "argv", ["specwatch", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    def in_wavenumbers(library):
        library, x = on_second_instrument(library), np.arange(8900.0, 10050, 8)
        y = np.array([np.interp(1e7 / x, library.grid.x, row) for row in library.y])
        return replace(library, grid=replace(library.grid, x=x), y=100 * 10**-y)

    monkeypatch.chdir(tmp_path)
    saved = parent.save("a.model")
    write_table(tmp_path / "first.csv", STANDARDS)
    write_table(tmp_path / "second.csv", in_wavenumbers(STANDARDS))
    write_table(tmp_path / "new.csv", in_wavenumbers(NEW.take(np.arange(5))))
    command = "transfer", "a.model", "first.csv", "second.csv", "--x-unit", "cm-1", "--y-unit", "percent_transmittance"
    assert specwatch(*command, "-o", "a.model")[0] == 1
    assert specwatch(*command, "-o", "b.model")[0] == 0
    assert load_model("b.model").lineage[0].sha256 == saved.sha256
    assert "With transfer" in (tmp_path / "b.model.report.html").read_text("utf-8")

    status, out = specwatch("classify", "new.csv", "--model", "b.model", "--json")
    samples = json.loads(out)["samples"]
    assert (status, {sample["outcome"] for sample in samples}) == (0, {"measured"})
    assert [sample["value"] for sample in samples] == pytest.approx(NEW.targets[:5], abs=0.4)


def test_corn_protein_from_m5_to_mp5(shared_data):
    m5, mp5 = (public_set("corn", "protein", name, shared_data / "libraries") for name in ("m5", "mp5"))
    # The first in the file are alike, which tempts a flexible transfer to go wrong on the rest.
    standards, new = np.split(np.arange(80), [15])
    parent = calibrate(m5.take(np.arange(0, 80, 2)), "folds=2").model
    model = transfer_model(parent, None, m5.take(standards), mp5.take(standards), report=False).model
    assert error(model, mp5.take(new)) < 0.2 < error(parent, mp5.take(new))
