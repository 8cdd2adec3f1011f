import csv

import numpy as np

from specwatch_drivers.reading import read_bytes
from specwatch_models import OneVsOneSVC
from specwatch_models.preprocessing.baseline import Detrend
from specwatch_models.preprocessing.pipeline import fit_steps
from specwatch_models.preprocessing.window import Range
from specwatch_models.simulation.feed import map_bytes, simulate_library, simulate_map
from specwatch_models.simulation.ingredients import BANNED, BONE_MEAL, INGREDIENTS


def test_the_ingredients_are_those_of_the_paper(shared_data):
    with (shared_data / "paper-2010" / "ingredients.csv").open() as file:
        table = list(csv.reader(file))[1:]
    assert table == [[name, str(one.samples), str(one.spectra), str(one.banned)] for name, one in INGREDIENTS.items()]


def test_a_map_repeats_from_its_seed_and_stays_simulated_in_its_file():
    (read,) = read_bytes(map_bytes(simulate_map(seed=5)), "map.fsm")
    assert (read.y.shape, read.y_unit, read.origin.simulated) == ((234, 626), "percent_reflectance", True)
    np.testing.assert_array_equal(read.y, simulate_map(seed=5).y)
    assert not np.array_equal(read.y, simulate_map(seed=6).y)


def test_the_full_library_is_about_as_hard_as_that_of_the_paper():
    def treated(library):
        return fit_steps([Range(low=1288, high=2448), Detrend()], library.grid.x, library.y)[1]

    library, new = simulate_library(seed=1), simulate_library(seed=2, most_samples=14)
    assert treated(library).shape == (48456, 291)
    named = OneVsOneSVC(C=45).fit(treated(library), library.labels).predict(treated(new))
    assert 0.20 < (named != new.labels).mean() < 0.35
    assert 0.01 < (named[new.labels == "Mineral correctors"] == BONE_MEAL).mean() < 0.08
    assert 0 < (named[new.labels == "Soybean meal"] == BONE_MEAL).mean() < 0.01
    assert np.isin(named[np.isin(new.labels, BANNED)], BANNED).mean() > 0.98
