import csv
from dataclasses import replace
from typing import get_args

import numpy as np
import openreadout
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch_drivers.cells import as_text, from_text
from specwatch_drivers.errors import ReadError
from specwatch_drivers.reading import read_bytes
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.units import YUnit
from specwatch_drivers.writers.fsm import fsm_bytes
from specwatch_drivers.writers.jcamp import jcamp_bytes
from specwatch_drivers.writers.table import csv_bytes
from tests.drivers.exports import ORIGIN, THREE, X

PLACES = np.array([[5.0, -7.5], [15.0, -7.5], [25.0, -7.5]])
RUN = Spectra(X, THREE, "nm", "absorbance", origin=ORIGIN)
WRITERS = {"fsm": lambda runs: fsm_bytes(runs[0], len(runs[0]), 1), "jcamp": jcamp_bytes, "csv": csv_bytes}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("y_unit", get_args(YUnit))
@pytest.mark.parametrize("count", [1, 3])
def test_units_positions_and_the_simulated_mark_come_back(writer, y_unit, count):
    written = replace(RUN, y=THREE[:count], y_unit=y_unit, positions=PLACES[:count])
    (run,) = read_bytes(WRITERS[writer]([written]), "a")
    assert (run.x_unit, run.y_unit, run.origin.simulated, run.origin.reflection) == ("nm", y_unit, True, True)
    np.testing.assert_allclose(run.y, written.y, rtol=1e-7)
    assert np.array_equal(run.positions, written.positions)


@pytest.mark.parametrize("writer", WRITERS)
def test_measured_spectra_are_not_marked(writer):
    assert not read_bytes(WRITERS[writer]([replace(RUN, origin=Origin())]), "a")[0].origin.simulated


@pytest.mark.parametrize("writer", ["jcamp", "csv"])
@pytest.mark.parametrize("ids", [("a", "b", "b"), ("1", "2", "3")])
def test_runs_with_their_own_axes_samples_and_gaps_come_back(writer, ids):
    y = THREE[:, 10:] / 3
    y[1, 5] = np.nan
    written = [replace(RUN, sample_ids=ids), Spectra(1e7 / X[10:], y, "cm-1", "percent_reflectance", sample_ids=ids)]
    for before, after in zip(written, read_bytes(WRITERS[writer](written), "a"), strict=True):
        np.testing.assert_allclose(after.x, before.x, rtol=1e-12)
        np.testing.assert_allclose(after.y, before.y, rtol=1e-12)
        assert (after.sample_ids, after.x_unit, after.y_unit) == (ids, before.x_unit, before.y_unit)
        assert after.origin.simulated == before.origin.simulated


@given(st.text(min_size=1, max_size=120) | st.just("a $$ b\n##END=\n"))
def test_jcamp_keeps_repeats_and_any_name(name):
    origin = replace(ORIGIN, sample_name=name, instrument=name, format="JCAMP-DX", proven_complete=True)
    data = jcamp_bytes(replace(RUN, repeats=True, origin=origin))
    (run,) = read_bytes(data, "a.jdx")
    assert (run.repeats, run.origin, len(run)) == (True, origin, 3)
    assert max(map(len, data.splitlines())) <= 80


def test_repeats_of_different_samples_stay_apart():
    written = [replace(RUN, repeats=True, origin=Origin(sample_name=name)) for name in "ab"]
    assert [(len(run), run.repeats) for run in read_bytes(jcamp_bytes(written), "a")] == [(3, True)] * 2
    assert read_bytes(csv_bytes(written), "a")[0].sample_ids == tuple("aaabbb")


def test_jcamp_of_a_newer_release_is_refused():
    with pytest.raises(ReadError, match="newer specwatch"):
        read_bytes(jcamp_bytes(RUN).replace(b'"version":1', b'"version":2'), "a.jdx")


def test_openreadout_reads_our_map():
    with openreadout.open(fsm_bytes(RUN, 3, 1), name="a.fsm") as file:
        assert file.check()["ok"]
        np.testing.assert_allclose(file.read_trace(0, 2)[0], THREE[2], rtol=1e-6)


def test_a_map_needs_an_even_axis_and_grid():
    for run in (replace(RUN, x=1e7 / X), replace(RUN, positions=PLACES**2)):
        with pytest.raises(ValueError, match="even"):
            fsm_bytes(run, 3, 1)


@given(st.text("=+-@' \t\ra1", max_size=5))
def test_text_never_starts_a_formula_and_comes_back(text):
    assert not as_text(text).lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    assert from_text(as_text(text)) == text


def test_csv_guards_names_and_leaves_numbers():
    data = csv_bytes([replace(RUN, y=-THREE, sample_ids=("=1+1", "-20 °C", "b"))])
    row = list(csv.reader(data.decode("utf-8-sig").splitlines()))[1]
    assert (row[0], row[-1], as_text(-1.5), as_text(None)) == ("'=1+1", str(-THREE[0, -1]), "-1.5", "")
    assert read_bytes(data, "a.csv")[0].sample_ids == ("=1+1", "-20 °C", "b")
