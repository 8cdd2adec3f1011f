import json
import subprocess
import sys
import tomllib
from dataclasses import replace

import numpy as np
import pytest

from specwatch_models.inference.spectrum_results import examine
from specwatch_models.library.library import LibraryError
from specwatch_models.recipes.loading import recipe_toml
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.regression.train import split_heading
from specwatch_models.simulation.bitumen import simulate_bitumen
from specwatch_models.store import load_model
from specwatch_models.training.train import train
from specwatch_models.training.update import update
from specwatch_models.validation.validate import validate
from tests.models.regression.mixtures import BANDS, calibrate, calibrate_quickly, mixtures, recipe, with_values


@pytest.fixture(scope="module")
def auto():
    return calibrate(mixtures(24, repeats=2))


@pytest.fixture(scope="module")
def quick():
    return calibrate_quickly(mixtures())


def notes(assessment):
    return " ".join(assessment.notes)


def test_values_come_with_unit_range_and_intervals(auto):
    quantifier, new = auto.model.predictor, mixtures(400, seed=1)
    value, low, high = quantifier.predict(new.y)
    assert (quantifier.target, quantifier.unit, auto.assessment.figures["samples"]) == ("fat", "%", 24)
    assert quantifier.calibrated_range == pytest.approx((10, 20), abs=0.8)
    assert value == pytest.approx(new.targets, abs=0.5)
    assert 0.85 < np.mean((low <= new.targets) & (new.targets <= high)) < 1


def test_an_interval_widens_away_from_the_library(auto):
    _, low, high = auto.model.predictor.predict(0.2 + np.array([[0.75, 0.75, 0.75], [2, 0.1, 2]]) @ BANDS)
    assert high[1] - low[1] > 1.5 * (high[0] - low[0])


def test_a_stored_model_answers_alike_with_numpy_alone(auto, tmp_path):
    auto.save(tmp_path / "fat.model")
    y = mixtures(5, seed=1).y
    assert np.array_equal(load_model(tmp_path / "fat.model").predictor.predict(y), auto.model.predictor.predict(y))
    script = "import sys, specwatch_models.store as s; s.load_model('fat.model'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert not {"scipy", "sklearn", "matplotlib"} & set(modules)


def test_the_printed_recipe_repeats_the_model(auto):
    printed = Recipe.model_validate(tomllib.loads(recipe_toml(auto.model.recipe)))
    again = train(mixtures(24, repeats=2), printed, target="fat (%)", report=False)
    assert again.assessment.figures == auto.assessment.figures


def test_neither_repeats_nor_choosing_flatter_the_error():
    library = mixtures(16, repeats=3, noise=0.1)
    senseless = replace(library, targets=np.repeat(np.random.default_rng(1).normal(size=16), 3))
    assessment = calibrate(senseless).assessment
    assert assessment.figures["rmsep"] > 0.9 * senseless.targets.std()
    assert "say little about fat" in notes(assessment)


def test_a_wrong_reference_is_pointed_at_in_the_report():
    library = with_values(mixtures(30), 7, 2.0)
    library = replace(library, sample_ids=np.char.add("<b>", library.sample_ids))
    assessment = calibrate(library, "compare=pls", "folds=3", report=True).assessment
    assert assessment.figures["suspects"][0] == "<b>m0-7"
    assert all(word in assessment.report for word in ("RMSEP", "Bias", "SEP", "Slope", "PLS", "Optimistic", "row 9"))
    assert "<b>m0" not in assessment.report
    json.dumps(assessment.figures, allow_nan=False)


def test_the_papers_recipe_on_simulated_bitumen():
    settings = 'steps=[{step="range",low=650,high=1800}]', "compare=svr,pls", "folds=2", "C=300", "gamma=0.1"
    library = simulate_bitumen()
    training = train(library, recipe(*settings, "sigma_x=0.003", name="bitumen-atr"), target="pen", report=False)
    errors = training.assessment.figures["comparisons"]
    assert list(errors) == ["Bootstrap SVR", "Plain SVR", "PLS"]
    assert max(errors.values()) < 0.6 * library.targets.std()
    assert training.model.simulated


def test_maps_of_unlike_particles_are_judged_point_by_point():
    def maps(samples, seed):
        library = mixtures(samples, seed=seed, repeats=70)
        uneven = np.random.default_rng(seed).normal(0, 0.15, (samples, 70, 3))
        y = library.y + (uneven - uneven.mean(axis=1, keepdims=True)).reshape(-1, 3) @ BANDS
        return replace(library, y=y, mapped=np.ones(len(y), bool))

    first = calibrate(maps(12, 0))
    training, new = update(first.model, first.memory, maps(3, 1), report=False), maps(10, 2)
    findings = examine(training.model, new.y, np.ones(len(new), bool))
    value, low, high = findings.values.reshape(10, 70, 3).mean(axis=1).T
    assert findings.judged.mean() > 0.95
    assert value == pytest.approx(new.targets[::70], abs=0.5)
    assert (high - low < 1).all()
    figures = validate(training.model, new, memory=training.memory, report=False).figures
    assert [each["predicted"] for each in figures["predictions"]] == pytest.approx(value)
    with pytest.raises(LibraryError, match="needs a linear calibration"):
        calibrate(new, "method=svr")


def test_a_time_limit_is_kept_and_told():
    training = calibrate(mixtures(), "seconds=1e-9", "compare=pls")
    assert "cut the search short" in notes(training.assessment)
    assert "PLS is not compared" in notes(training.assessment)
    assert training.assessment.figures["rmsep"] < 0.5


@pytest.mark.parametrize(
    ("heading", "parts"),
    [
        ("fat (%)", ("fat", "%")),
        ("Crude protein [g/kg DM] ", ("Crude protein", "g/kg DM")),
        ("fat_%", ("fat", "%")),
        ("octane", ("octane", None)),
        ("%", ("%", None)),
    ],
)
def test_units_in_headings(heading, parts):
    assert split_heading(heading) == parts


def test_a_recipes_unit_wins():
    assert calibrate_quickly(mixtures(), "unit=g/100 g").model.predictor.unit == "g/100 g"
    assert calibrate_quickly(mixtures(), target="penetration (0.1 mm)").model.predictor.unit == "× 0.1 mm"


@pytest.mark.parametrize(
    ("library", "message"),
    [
        (mixtures(7, repeats=3), r"at least 8 different samples .* has 7: m0-0"),
        (with_values(mixtures(), slice(None), 3), "is 3 for every sample"),
        (replace(mixtures(), targets=None), "no target values"),
        (with_values(mixtures(repeats=2), [2, 3], [12, 21]), r"12 in row 4 against 21 in row 5 \(m0-1\)"),
        (replace(mixtures(), y=np.ones((20, 60))), "the very same spectrum"),
        (with_values(mixtures(), 4, 1e200), "too large .* row 6"),
    ],
)
def test_libraries_that_cannot_work(library, message):
    with pytest.raises(LibraryError, match=message):
        calibrate_quickly(library)


def test_copies_under_other_ids_cannot_validate_each_other():
    library = mixtures().take(np.r_[0:20, 0:20])
    assessment = calibrate_quickly(replace(library, sample_ids=np.arange(40).astype(str))).assessment
    assert assessment.figures["samples"] == 20
    assert "Copies" in notes(assessment)


def test_validation_leaves_out_or_marks_what_the_model_has_seen(quick):
    own = validate(quick.model, mixtures(), memory=quick.memory, report=False)
    assert own.figures["optimistic"]
    assert "optimistic" in dict(own.tables[0].rows)["RMSEP"]
    mixed = mixtures(25)
    mixed.y[:20], mixed.targets[:20] = quick.memory.y, quick.memory.targets
    figures = validate(quick.model, mixed, memory=quick.memory, report=False).figures
    assert (figures["samples"], figures["optimistic"]) == (5, False)


def test_validation_tells_of_bias_and_poor_coverage(quick):
    new = mixtures(30, seed=1)
    assessment = validate(quick.model, replace(new, targets=new.targets - 1), report=False)
    assert assessment.figures["bias"] == pytest.approx(1, abs=0.1)
    assert "The bias of" in notes(assessment)
    assert "intervals hold" in notes(assessment)
    assert validate(quick.model, new.take(np.arange(1))).figures["sep"] is None


def test_an_update_learns_the_batch_beside_the_library(quick):
    updated = update(quick.model, quick.memory, mixtures(10, seed=1, repeats=2), report=False)
    assert (len(updated.memory.y), updated.model.predictor.unit, len(updated.model.lineage)) == (30, "%", 1)
    assert set(updated.assessment.figures["update"]) == {
        "batch_before",
        "batch_after",
        "earlier_before",
        "earlier_after",
    }
    assert max(updated.assessment.figures["update"].values()) < 0.2


def test_an_update_corrects_a_value_and_keeps_a_sample_whose_id_is_reused():
    library = mixtures()
    wrong = calibrate_quickly(with_values(library, 3, 30))
    corrected = update(wrong.model, wrong.memory, library.take(np.array([3])), report=False)
    assert np.array_equal(corrected.memory.targets, library.targets)
    batch = replace(mixtures(2, seed=1), sample_ids=library.sample_ids[:2])
    assert len(update(corrected.model, corrected.memory, batch, report=False).memory.y) == 22


def test_updates_that_are_refused(quick):
    batch = mixtures(5, seed=1)
    with pytest.raises(LibraryError, match="refused: it raises the error"):
        update(quick.model, quick.memory, replace(batch, targets=10 * batch.targets), report=False)
    with pytest.raises(LibraryError, match="already learned"):
        update(quick.model, quick.memory, mixtures(), report=False)
