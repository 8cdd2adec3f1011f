from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch_drivers.averaging import average_repeats
from specwatch_drivers.conversion import Grid, convert_x, convert_y, plan_conversion
from specwatch_drivers.counts import counts_to_transmittance
from specwatch_drivers.errors import ConversionError
from specwatch_drivers.spectra import Spectra

# A tenth of the light, in every unit.
A_TENTH = {
    "absorbance": 1.0,
    "log_inverse_reflectance": 1.0,
    "transmittance": 0.1,
    "reflectance": 0.1,
    "percent_transmittance": 10.0,
    "percent_reflectance": 10.0,
    "kubelka_munk": 4.05,
}
GRID = Grid(np.arange(1200.0, 2401, 4), "nm", "absorbance")


def on_grid(x, y, x_unit="nm", y_unit="absorbance", grid=GRID):
    spectra = Spectra(np.asarray(x, float), np.atleast_2d(y), x_unit, y_unit)
    return plan_conversion(spectra, grid).apply(spectra.y)


@pytest.mark.parametrize(("source", "target"), list(permutations(A_TENTH, 2)))
def test_each_y_unit_turns_into_each_other(source, target):
    assert convert_y(np.array([A_TENTH[source]]), source, target) == pytest.approx(A_TENTH[target])


@pytest.mark.parametrize(("source", "target"), list(permutations(["nm", "um", "cm-1"], 2)))
def test_each_x_unit_turns_into_each_other(source, target):
    same_light = {"nm": 2000.0, "um": 2.0, "cm-1": 5000.0}
    assert convert_x(np.array([same_light[source]]), source, target) == pytest.approx(same_light[target])


@given(st.integers(0, 10**6), st.sampled_from(["nm", "um", "cm-1"]), st.sampled_from(list(A_TENTH)), st.booleans())
def test_any_axis_and_unit_gives_the_interpolated_absorbance(seed, x_unit, y_unit, descending):
    random = np.random.default_rng(seed)
    nm = (1100 + np.cumsum(random.uniform(2, 6, 700)))[:: -1 if descending else 1]
    absorbance = random.uniform(0.05, 2, nm.size)
    values, valid = on_grid(convert_x(nm, "nm", x_unit), convert_y(absorbance, "absorbance", y_unit), x_unit, y_unit)
    assert valid.all()
    np.testing.assert_allclose(values[0], np.interp(GRID.x, np.sort(nm), absorbance[np.argsort(nm)]), atol=1e-8)


@pytest.mark.parametrize("x", [np.arange(1204, 2500), np.arange(1100, 2399), [1500]])
def test_a_range_that_is_not_covered_is_never_extrapolated(x):
    with pytest.raises(ConversionError, match="1200-2400 nm is needed"):
        on_grid(x, np.ones(len(x)))


def test_a_hole_in_the_axis_is_not_bridged():
    x = np.r_[1100:1500:2, 1900:2500:2]
    with pytest.raises(ConversionError, match="no points in 1498-1900 nm"):
        on_grid(x, np.ones(x.size))


@pytest.mark.parametrize("bad", [0, -1.7, np.nan, np.inf])
def test_a_point_without_a_logarithm_spoils_only_its_spectrum_and_only_in_range(bad):
    x = np.arange(1101.0, 2500, 2)
    y = np.full((3, x.size), 10.0)
    y[1, 49], y[2, 3] = bad, bad
    values, valid = on_grid(x, y, y_unit="percent_transmittance")
    assert valid.tolist() == [True, False, True]
    np.testing.assert_allclose(values, [[1], [0], [1]] * np.ones(GRID.x.size))


def test_an_axis_down_to_zero_wavenumbers_converts():
    assert on_grid(np.arange(0, 10000, 4), np.ones(2500), "cm-1")[1].all()


def test_counts_need_a_dark_and_a_reference():
    x = np.arange(3.0)
    with pytest.raises(ConversionError, match="dark and a reference"):
        on_grid(x, x, y_unit="counts")
    sample, dark, reference = (Spectra(x, np.array([y]), "nm", "counts") for y in ([6, 3, 4], [1, 1, 4], [11, 21, 4]))
    np.testing.assert_allclose(counts_to_transmittance(sample, dark, reference).y, [[0.5, 0.1, np.nan]])
    with pytest.raises(ConversionError, match="same points"):
        counts_to_transmittance(sample, Spectra(x + 1, dark.y, "nm", "counts"), reference)


def test_repeats_are_averaged_as_absorbance_by_sample():
    spectra = Spectra(np.arange(1.0), np.array([[1.0], [50], [100]]), "nm", "percent_transmittance", None, tuple("bab"))
    averaged = average_repeats(spectra)
    assert averaged.sample_ids == ("b", "a")
    np.testing.assert_allclose(averaged.y, [[10], [50]])


def test_places_of_a_map_are_never_averaged():
    with pytest.raises(ConversionError, match="never averaged"):
        average_repeats(Spectra(np.arange(1.0), np.ones((2, 1)), positions=np.array([[0, 0], [0, 50.0]])))
