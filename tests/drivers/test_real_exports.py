"""Other people's exports, against values that independent readers or the vendor's software gave."""

import json

import numpy as np
import pytest

from specwatch_drivers.conversion import Grid, plan_conversion
from specwatch_drivers.errors import NotASampleError, ReadError
from specwatch_drivers.reading import read, read_bytes

# These have no count and no end mark, so a cut at the end of a line leaves a sound, shorter spectrum.
CANNOT_TELL = ("pe_uvwinlab_csv", "spectrum.csv", "Acrylic", "shimadzu_txt", ".dpt", "cary_csv")


@pytest.fixture(scope="module")
def exports(shared_data):
    folder = shared_data / "exports"
    return [(folder / entry["path"], entry) for entry in json.loads((folder / "expected.json").read_text())]


def singly(runs):
    return [(run, y) for run in runs for y in run.y]


def test_every_export_reads_to_its_counts_units_and_values(exports):
    for path, expected in exports:
        if not expected["n_spectra"]:
            with pytest.raises(NotASampleError):
                read(path)
            continue
        spectra = singly(read(path))
        assert len(spectra) == expected["n_spectra"], path
        found = [{"n_points": run.x.size, "x_unit": run.x_unit, "y_unit": run.y_unit} for run, _ in spectra]
        for key in found[0]:
            assert [each[key] for each in found] == np.broadcast_to(expected[key], len(spectra)).tolist(), path
        axes = np.concatenate([run.x for run, _ in spectra[:200]])
        assert (axes.min(), axes.max()) == pytest.approx((expected["x_min"], expected["x_max"]), abs=2e-3), path
        for number, x, value in expected["probes"]:
            run, y = spectra[number]
            assert np.isclose(y[np.abs(run.x - x) < 2e-3], value, rtol=1e-5, atol=1e-9).any(), path
        if shape := expected.get("map_shape"):
            columns, rows = (np.unique(axis).size for axis in spectra[0][0].positions.T)
            assert {"rows": rows, "columns": columns} == shape, path


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_cut_export_is_refused_or_whole(exports, share):
    for path, expected in exports:
        data = path.read_bytes()
        try:
            cut = singly(read_bytes(data[: int(len(data) * share)], path.name))
        except ReadError:
            continue
        whole = singly(read_bytes(data, path.name))
        if len(cut) != len(whole) or not all(np.array_equal(a, b) for (_, a), (_, b) in zip(cut, whole, strict=True)):
            assert any(part in expected["path"] for part in CANNOT_TELL), path
            assert not any(run.origin.proven_complete for run, _ in cut), path


def test_two_exports_of_one_measurement_agree(exports):
    pairs = [
        (path, path.parents[1] / each["same_measurement_as"]) for path, each in exports if "same_measurement_as" in each
    ]
    pairs = [pair for pair in pairs if pair[1].exists()]
    assert len(pairs) >= 7
    for one, other in pairs:
        (first,) = read(one)
        (second,) = read(other, y_unit=first.y_unit)
        grid = Grid(np.sort(first.x)[1:-1], first.x_unit, first.y_unit)
        values = [plan_conversion(run, grid).apply(run.y)[0] for run in (first, second)]
        np.testing.assert_allclose(*values, atol=2e-3, err_msg=str(one))


def test_a_pixel_equals_the_vendors_export_of_it(shared_data):
    (image,) = read(shared_data / "exports/pe_fsm/4x4_pixel_PE_image.fsm")
    (pixel,) = read(shared_data / "exports/pe_sp/single_PE_spectrum.sp")
    assert np.array_equal(image.y[5], pixel.y[0])
    np.testing.assert_allclose(image.positions[5], pixel.positions[0], atol=1e-3)
    # Its unit says %T; only the acquisition's mode shows the reflection.
    assert (image.y_unit, image.origin.reflection, image.origin.scans) == ("percent_transmittance", True, 32)


def test_our_binary_readers_agree_with_openreadout(exports):
    import openreadout

    compared = 0
    for path, expected in exports:
        if expected["format"] in ("pe_sp", "pe_fsm", "galactic_spc") and path.name not in ("m_ordz.spc", "nir.spc"):
            (ours,) = read(path)
            with openreadout.open(path) as file:
                np.testing.assert_allclose(ours.y[-1], file.read_trace(0, len(ours) - 1)[-1], rtol=1e-6)
            compared += 1
    assert compared >= 10


def test_blocks_that_are_left_out_are_named(shared_data):
    (run,) = read(shared_data / "exports/omnic/polyethylene_reflectance.spa")
    assert "sample interferogram, background interferogram" in run.origin.assumptions[-1]
