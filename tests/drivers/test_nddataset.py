"""SpectroChemPy changes the process that imports it, so it is tried in a process of its own."""

import os
import subprocess
import sys

NOTEBOOK = """
import sys, warnings
from dataclasses import replace
from typing import get_args
import numpy as np
from specwatch_drivers.nddataset import from_nddataset, spectrochempy, to_nddataset
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.units import XUnit, YUnit
from tests.drivers.exports import ORIGIN, THREE, X

assert "spectrochempy" not in sys.modules
connections = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and connections.append(event))
hooks = sys.excepthook, warnings.showwarning

run = Spectra(X + 1 / 3, THREE, "nm", "absorbance", np.arange(6.0).reshape(3, 2), ("a", "b", "c"), origin=ORIGIN)
for x_unit, y_unit in zip(get_args(XUnit) * 3, get_args(YUnit)):
    back = from_nddataset(to_nddataset(replace(run, x_unit=x_unit, y_unit=y_unit)))
    assert (back.x_unit, back.y_unit, back.sample_ids, back.origin) == (x_unit, y_unit, run.sample_ids, ORIGIN), back
    assert np.array_equal(back.y, THREE) and np.allclose(back.x, run.x, rtol=0, atol=1e-9), back.x

part = from_nddataset(to_nddataset(run)[1:].to("transmittance"))
assert (part.y_unit, part.sample_ids, part.positions[0].tolist()) == ("percent_transmittance", ("b", "c"), [2, 3])
assert np.allclose(part.y, 100 * 10 ** -THREE[1:])

scp = spectrochempy()
foreign = from_nddataset(scp.NDDataset(THREE[0], coordset=[scp.Coord(X, units="1/cm")], units="absorbance"))
assert (foreign.x_unit, foreign.y_unit, foreign.y.shape) == ("cm-1", "absorbance", (1, X.size))
assert hooks == (sys.excepthook, warnings.showwarning) and not connections
"""


def test_spectra_go_to_and_fro_without_the_network_or_the_home_folder(tmp_path, pytestconfig):
    environment = {**os.environ, "HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", NOTEBOOK], cwd=pytestconfig.rootpath, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stdout, result.stderr) == (0, "", ""), result.stderr
    assert not list(tmp_path.iterdir())
