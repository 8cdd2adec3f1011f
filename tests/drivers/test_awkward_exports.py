"""Made-up files in other vendors' layouts, and a real FOSS library."""

import json

import numpy as np
import pytest

from specwatch_drivers.errors import ReadError
from specwatch_drivers.reading import read


def test_each_reads_to_its_counts_units_and_values(shared_data):
    folder = shared_data / "awkward-exports"
    for expected in json.loads((folder / "expected.json").read_text()):
        name = expected["file"]
        if name == "pirouette.dat":
            with pytest.raises(ReadError, match="Pirouette"):
                read(folder / name)
            continue
        runs = read(folder / name)
        units = [run.y_unit for run in runs for _ in run.y]
        assert units == np.broadcast_to(expected["y_unit"], expected["spectra"]).tolist(), name
        for run in runs:
            assert (run.x.size, run.x_unit, run.origin.doubt) == (expected["points"], expected["x_unit"], None), name
            assert run.x[[0, -1]] == pytest.approx((expected["first_x"], expected["last_x"])), name
        x, y = expected["probe"]
        assert runs[0].y[0, np.abs(runs[0].x - x).argmin()] == pytest.approx(y, rel=1e-4), name


def test_a_real_foss_file(shared_data):
    (run,) = read(shared_data / "exports/foss_nir/VALK10.NIR")
    assert np.array_equal(run.x, np.arange(400, 2500, 2)) and len(run) == 203
    assert run.sample_ids[:2] == ("T1D0AM", "T3D0AM") and run.origin.proven_complete
    # No second reading exists. Records that were out of step would not all be smooth, with water's band at 1930 nm.
    assert np.abs(np.diff(run.y[:, run.x > 1100], 2)).mean(axis=1).max() < 0.01
    assert (run.y[:, run.x == 1930] > run.y[:, run.x == 1850]).all()
