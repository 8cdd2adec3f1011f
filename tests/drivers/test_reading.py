import math
import mmap
import random
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from specwatch_drivers.conversion import Grid, convert_x, convert_y, plan_conversion
from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.readers import plugins
from specwatch_drivers.reading import read, read_bytes
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.jcamp import jcamp_bytes
from specwatch_drivers.writers.table import csv_bytes
from tests.drivers import exports, fuzz
from tests.drivers.exports import ALL, ORIGIN, THREE, X, Y

PROVEN = {
    "one.sp",
    "map.fsm",
    "new.spc",
    "one.asc",
    "three.jdx",
    "jasco.txt",
    "ocean.Absorbance",
    "cary.csv",
    "series.csv",
}


@pytest.mark.parametrize("name", ALL)
def test_each_format_gives_the_measurement(name):
    (run,) = read_bytes(ALL[name], name)
    np.testing.assert_allclose(run.x, X)
    np.testing.assert_allclose(run.y[0], Y, atol=1e-6)
    unstated = name.startswith(("bare", "wide", "european", "turned"))
    assert (run.x_unit, run.y_unit) == (
        ("cm-1", "unknown") if name == "series.csv" else ("unknown",) * 2 if unstated else ("nm", "absorbance")
    )
    assert run.origin.proven_complete == (name in PROVEN)


@pytest.mark.parametrize("name", ["one.sp", "map.fsm", "new.spc", "one.asc", "three.jdx", "cary.csv", "wide.csv.gz"])
def test_the_extension_does_not_matter(name):
    assert read_bytes(ALL[name], "export.txt")[0].origin == read_bytes(ALL[name], name)[0].origin


@pytest.mark.parametrize("name", sorted(ALL))
def test_no_cut_passes_for_complete(name):
    data = ALL[name]
    (whole,) = read_bytes(data, name)
    for size in range(0, len(data), 1 + len(data) // 97):
        try:
            (cut,) = read_bytes(data[:size], name)
        except ReadError:
            continue
        if cut.origin.proven_complete or name in PROVEN - {"cary.csv"}:
            assert np.array_equal(cut.y, whole.y), size


@pytest.mark.parametrize("name", sorted(PROVEN - {"cary.csv"}))
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_file_that_is_still_being_written_is_incomplete(name, share):
    with pytest.raises(IncompleteFileError):
        read_bytes(ALL[name][: int(len(ALL[name]) * share)], name)


@pytest.mark.parametrize("name", sorted(ALL))
def test_a_copy_whose_end_is_still_blank_is_not_proven(name):
    data = ALL[name]
    try:
        (run,) = read_bytes(data[:-100] + bytes(100), name)
    except ReadError:
        return
    assert not run.origin.proven_complete


@pytest.mark.parametrize("data", [b"", bytes(3), bytes(100_000), b"PE", b"PEPE"])
def test_placeholders_are_incomplete(data):
    with pytest.raises(IncompleteFileError):
        read_bytes(data, "a.sp")


@pytest.mark.parametrize("data", [b"%PDF-1.4\n" + bytes(range(256)), b"Dear colleague,\nsee you.\n", b"PK\x03\x04junk"])
def test_other_files_are_refused(data):
    with pytest.raises(ReadError):
        read_bytes(data, "a.csv")


def test_a_missing_file_is_a_read_error(tmp_path):
    with pytest.raises(ReadError, match="cannot be opened"):
        read(tmp_path / "gone.sp")


def test_a_map_is_a_view_of_a_mapped_file(tmp_path):
    (tmp_path / "a.fsm").write_bytes(ALL["map.fsm"])
    with (tmp_path / "a.fsm").open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    (run,) = read_bytes(data, "a.fsm")
    assert np.shares_memory(run.y, np.frombuffer(data, np.uint8))
    assert run.positions[[0, 1, 4]].tolist() == [[0, 0], [50, 0], [0, 50]]
    assert run.origin == replace(ORIGIN, format="Perkin-Elmer .fsm", proven_complete=True)


def test_a_map_with_a_pixel_missing_blank_or_extra_is_refused():
    data, stride = ALL["map.fsm"], 6 + 4 * X.size
    with pytest.raises(IncompleteFileError, match="11 of 12 spectra"):
        read_bytes(data[:-stride], "a.fsm")
    with pytest.raises(IncompleteFileError, match="blank at spectrum 10"):
        read_bytes(data[: -3 * stride] + bytes(stride) + data[-2 * stride :], "a.fsm")
    with pytest.raises(ReadError, match="more than the 12"):
        read_bytes(data + data[-stride:], "a.fsm")


def test_a_second_spectrum_in_an_sp_file_is_not_dropped():
    with pytest.raises(ReadError, match="more data follow"):
        read_bytes(ALL["one.sp"] + ALL["one.sp"][44:], "a.sp")


def test_a_line_scan_follows_its_direction():
    data = exports.fsm_bytes(Spectra(X, THREE, "nm", "absorbance"), 3, 1)
    (run,) = read_bytes(data.replace(struct.pack("<2d", 50, 50), struct.pack("<2d", 10, math.pi / 2)), "a.lsc")
    np.testing.assert_allclose(run.positions, [[0, 0], [0, 10], [0, 20]], atol=1e-9)
    assert "not been tried" in run.origin.assumptions[0]


@pytest.mark.parametrize("options", [{"kinds": "h"}, {"kinds": "fi"}, {"x": X}, {"x": X, "own_axes": True}])
def test_galactic_multifiles(options):
    (run,) = read_bytes(exports.spc(**options), "a.spc")
    np.testing.assert_allclose(run.y, THREE, atol=1e-4)


@pytest.mark.parametrize(("scale", "unit"), [(1, "transmittance"), (100, "percent_transmittance")])
def test_values_tell_fraction_from_percent(scale, unit):
    (run,) = read_bytes(exports.spc(THREE * scale, y_type=128), "a.spc")
    assert run.y_unit == unit
    assert "without a scale" in run.origin.assumptions[0]


def test_an_axis_that_is_no_wavelength_is_refused():
    with pytest.raises(ReadError, match="no absorption spectrum"):
        read_bytes(ALL["three.jdx"].replace(b"NANOMETERS", b"PPM"), "a.jdx")


def test_a_given_unit_is_only_for_files_that_state_none(tmp_path):
    for name, unit, notes in (("bare.dpt", "cm-1", 2), ("one.sp", "nm", 0)):
        (tmp_path / name).write_bytes(ALL[name])
        (run,) = read(tmp_path / name, x_unit="cm-1", y_unit="reflectance")
        assert (run.x_unit, len(run.origin.assumptions)) == (unit, notes)


@pytest.mark.parametrize("write", [jcamp_bytes, lambda run: csv_bytes([run])])
@pytest.mark.parametrize("x_unit", ["nm", "cm-1", "um"])
@pytest.mark.parametrize("y_unit", ["transmittance", "percent_reflectance", "log_inverse_reflectance", "kubelka_munk"])
def test_one_measurement_in_any_units_reaches_a_model_alike(write, x_unit, y_unit):
    export = Spectra(convert_x(X, "nm", x_unit), convert_y(Y[None], "absorbance", y_unit), x_unit, y_unit)
    (run,) = read_bytes(write(export), "export")
    values, _ = plan_conversion(run, Grid(X[::-1], "nm", "absorbance")).apply(run.y)
    np.testing.assert_allclose(values[0], Y[::-1], atol=1e-6)


@pytest.mark.parametrize("parser", fuzz.PARSERS)
def test_damage_gives_only_read_errors(parser):
    seeds, rng = fuzz.seeds_for(parser), random.Random(1)
    outcomes = {fuzz.try_one(name, fuzz.damage(data, rng)) for name, data in rng.choices(seeds, k=400)}
    assert outcomes == {True, False}


HUGE = """
import resource, struct, sys
from specwatch_drivers.errors import ReadError
from specwatch_drivers.reading import read_bytes
from tests.drivers.exports import ALL, xlsx
import gzip, io, zipfile
resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
most = struct.pack("<i", 2**31 - 1)
book = io.BytesIO()
with zipfile.ZipFile(io.BytesIO(xlsx(a=[[1, 2], [3, 4]]))) as small, zipfile.ZipFile(book, "w") as large:
    for part in small.namelist():
        large.writestr(part, small.read(part).replace(b'"B2"', b'"XFD1048576"'))
for data in (
    ALL["map.fsm"].replace(struct.pack("<2i", 4, 3), most * 2),
    ALL["map.fsm"].replace(struct.pack("<2i", 4, 3), struct.pack("<2i", 7000, 7000)),
    ALL["one.sp"].replace(b"+u" + struct.pack("<i", 61), b"+u" + most),
    ALL["new.spc"][:4] + most + ALL["new.spc"][8:],
    ALL["new.spc"][:24] + most + ALL["new.spc"][28:],
    ALL["one.asc"].replace(b"\\n61\\r", b"\\n99999999999\\r"),
    ALL["jasco.txt"].replace(b"\\t61", b"\\t99999999999"),
    ALL["three.jdx"].replace(b"NPOINTS=61", b"NPOINTS=99999999999"),
    ALL["three.jdx"].replace(b"700 0.1024", b"700 A1s99999999"),
    gzip.compress(bytes(10**6)) * 3000,
    book.getvalue(),
):
    try:
        read_bytes(data, "a")
    except ReadError as error:
        assert "memory" not in str(error)
        print(error)
    else:
        sys.exit("read")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_huge_claims_are_refused_within_a_memory_cap(pytestconfig, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    result = subprocess.run([sys.executable, "-c", HUGE], cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


PLUGIN = """
import numpy as np
from specwatch_drivers.spectra import Origin, Spectra

def read_acme(data, name):
    if not data.startswith(b"ACME"):
        return None
    y = np.array([data.split()[1:]], dtype=float)
    return [Spectra(400.0 + np.arange(y.size), y, "nm", "absorbance", origin=Origin("Acme"))]
"""


def test_an_installed_package_adds_a_reader(tmp_path, monkeypatch, request):
    (tmp_path / "acme_reader.py").write_text(PLUGIN)
    record = tmp_path / "acme_reader-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: acme-reader\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "[specwatch.readers]\nacme = acme_reader:read_acme\nbroken = absent:read\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    plugins.installed_readers.cache_clear()
    request.addfinalizer(plugins.installed_readers.cache_clear)

    read_bytes(ALL["spectrum.csv"], "a.csv")
    assert "acme_reader" not in sys.modules
    (run,) = read_bytes(b"ACME 1 2 3", "a.acme")
    assert (run.origin.format, run.y.tolist()) == ("Acme", [[1, 2, 3]])
    assert read_bytes(ALL["wide.csv"], "a.csv")[0].origin.format == "table"
    with pytest.raises(ReadError, match='the reader "acme" failed'):
        read_bytes(b"ACME one two", "a.acme")
