import numpy as np
import pytest

from specwatch_drivers.conversion import Grid
from specwatch_models.library.library import Library
from specwatch_models.library.loading import load_library
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.training.train import train
from tests.daemon.judging.exports import in_columns, in_rows, verdict_on

X = np.arange(400.0, 700, 3)


def mixtures(amounts, seed=0):
    """Simulated absorbances, with one band in proportion to the amount."""
    random = np.random.default_rng(seed)
    amounts = np.array(amounts, float)[:, None]

    def band(centre):
        return np.exp(-(((X - centre) / 25) ** 2))

    others = random.normal(1, 0.05, amounts.shape) * band(600) + random.normal(0.2, 0.03, amounts.shape)
    return amounts / 10 * band(480) + others + random.normal(0, 0.002, (amounts.size, X.size))


def library(amounts, **answers):
    names = np.arange(len(amounts)).astype(str)
    grid = Grid(X, "nm", "absorbance")
    return Library("simulated", grid, mixtures(amounts), names, names, source_x_unit="nm", simulated=True, **answers)


@pytest.fixture(scope="module")
def identifier():
    amounts = np.tile([4, 12], 20) + np.random.default_rng(1).normal(0, 0.5, 40)
    recipe = load_recipe("auto", ["compare=[]"])
    return train(library(amounts, labels=np.tile(["pale", "dark"], 20)), recipe, report=False).model


@pytest.fixture(scope="module")
def quantifier():
    amounts = np.linspace(4, 12, 40)
    noisy = amounts + np.random.default_rng(1).normal(0, 0.1, 40)
    return train(library(amounts, targets=noisy), target="fat", unit="%", report=False).model


def measured(model, *amounts, **settings):
    return verdict_on(
        model, in_rows(mixtures(amounts, seed=7), ["S"] * len(amounts), X), y_unit="absorbance", **settings
    )


def test_repeats_are_averaged_and_identified(identifier):
    verdict = measured(identifier, 4, 4.1, 3.9)
    assert (verdict.outcome, verdict.samples[0].label, verdict.samples[0].spectra) == ("identified", "pale", 3)
    assert "mean of 3 repeats" in verdict.conversions


def test_another_identity_than_expected_is_out_of_spec(identifier):
    assert measured(identifier, 12, expected_identity="Dark").outcome == "identified"
    verdict = measured(identifier, 4, expected_identity="Dark")
    assert verdict.outcome == "out_of_spec"
    assert "pale, not dark" in verdict.summary


def test_repeats_of_different_things_are_not_cleared(identifier, quantifier):
    for verdict in (measured(identifier, 4, 4, 4, 4, 4, 4, 4, 12), measured(quantifier, 5, 11)):
        assert verdict.outcome == "inconclusive"
        assert "disagrees with its siblings" in verdict.warnings[0]


def test_a_value_comes_with_its_unit_and_interval(quantifier):
    (sample,) = measured(quantifier, 8).samples
    assert (sample.outcome, sample.quantity.unit, sample.quantity.within_calibration) == ("measured", "%", True)
    assert 7.3 < sample.quantity.low < 8 < sample.quantity.high < 8.7


@pytest.mark.parametrize(
    ("limits", "outcome"),
    [({"lower_limit": 9}, "out_of_spec"), ({"upper_limit": 0}, "out_of_spec"), ({"lower_limit": 7}, "measured")],
)
def test_a_value_is_held_against_the_limits(quantifier, limits, outcome):
    assert measured(quantifier, 8, **limits).outcome == outcome


def test_a_value_well_outside_the_calibration_is_flagged_and_not_cleared(quantifier):
    (sample,) = measured(quantifier, 12.45).samples
    assert (sample.outcome, sample.quantity.within_calibration) == ("inconclusive", False)
    assert "outside the calibrated range" in sample.summary


def test_the_unit_comes_from_the_heading_of_the_target(tmp_path):
    amounts = np.linspace(4, 12, 12)
    lines = in_rows(mixtures(amounts), map(str, range(12)), X).decode().splitlines()
    (tmp_path / "library.csv").write_text(
        "".join(f"{first},{line}\n" for first, line in zip(["Fat (g/kg)", *amounts], lines, strict=True))
    )
    model = train(load_library(tmp_path / "library.csv", label=None, target="fat"), target="fat", report=False).model
    assert (model.predictor.target, model.predictor.unit) == ("Fat", "g/kg")


def test_a_series_that_lacks_spectra_is_not_cleared(identifier):
    def series(announced):
        head = f'"Name:", "S"\n"Num.Spectra:",{announced}\n"Num.Points per Spectrum:",{X.size}\n"Wavelength (nm)"'
        return verdict_on(identifier, in_columns(mixtures([4, 4]), head, X), y_unit="absorbance")

    assert (series(2).outcome, series(3).outcome) == ("identified", "inconclusive")
    assert "announces 3 spectra but holds 2" in series(3).summary


def test_foreign_material_gets_neither_name_nor_value(identifier, quantifier):
    data = in_columns(mixtures([4]) + 0.4 * np.exp(-(((X - 540) / 12) ** 2)), "nm,A", X)
    for verdict in (verdict_on(identifier, data, expected_identity="dark"), verdict_on(quantifier, data)):
        assert (verdict.outcome, verdict.samples[0].label, verdict.samples[0].value) == ("inconclusive", None, None)
