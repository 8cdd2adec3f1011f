import json
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch_drivers.companions import envi_exports, export_files
from specwatch_drivers.errors import IncompleteFileError, NotASampleError, ReadError
from specwatch_drivers.inspection.plot import plot_bytes
from specwatch_drivers.inspection.summary import summarise
from specwatch_drivers.pixels import image_rows
from specwatch_drivers.reading import read, read_bytes
from specwatch_drivers.spectra import Image, Origin, Spectra
from specwatch_drivers.writers.envi import envi_files
from specwatch_models import load_library
from tests.drivers.exports import ALL

ROWS, COLUMNS, BANDS = 5, 4, 6
X = 1000.0 + 10 * np.arange(BANDS)
CUBE = np.arange(1.0, ROWS * COLUMNS * BANDS + 1).reshape(ROWS, COLUMNS, BANDS)
FLAT = CUBE.reshape(-1, BANDS)


def files_of(cube=CUBE, name="a", extra="", without=(), **options):
    image = Spectra(X, cube.reshape(-1, BANDS), "nm", image=Image(*cube.shape[:2]))
    files = envi_files(image, name, **options)
    kept = [line for line in files[f"{name}.hdr"].decode().splitlines() if line.partition(" =")[0] not in without]
    return files | {f"{name}.hdr": "\n".join([*kept, extra, ""]).encode()}


def read_files(files):
    (run,) = read_bytes(files["a.hdr"], "a.hdr", files)
    return run


def save(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def capture(name="a", exposure=1):
    """Counts of CUBE / 200, from a camera whose columns and bands each have their own dark current and light."""
    dark = 100.0 + np.arange(COLUMNS * BANDS).reshape(COLUMNS, BANDS)
    light = 200.0 * np.arange(1, COLUMNS * BANDS + 1).reshape(COLUMNS, BANDS)
    noise = np.array([-3, 3])[:, None, None]
    return (
        files_of(dark + light * exposure * CUBE / 200, name, f"tint = {5 * exposure}", dtype="<u2")
        | files_of(dark + noise, f"DARKREF_{name}", dtype="<u2")
        | files_of(dark + light + noise, f"WHITEREF_{name}", "tint = 5", dtype="<u2")
    )


@pytest.mark.parametrize(("interleave", "order"), [("bsq", "brc"), ("bil", "rbc"), ("bip", "rcb")])
@pytest.mark.parametrize(("byte_order", "mark"), [(0, "<"), (1, ">")])
def test_every_interleave_type_and_byte_order(interleave, order, byte_order, mark):
    types = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
    for code, kind in types.items():
        header = (
            f"ENVI\r\ndescription = {{x = 1,\r\n lines = 9}}\r\n; samples = 9\r\nSamples={COLUMNS}\r\n"
            f"lines   = {ROWS}\r\n"
            f"bands = {BANDS}\r\nheader offset = 7\r\ndata type = {code}\r\ninterleave = {interleave.upper()}\r\n"
            f"byte order = {byte_order}\r\nWavelength = \r\n{{\r\n1000, 1010,\r\n1020, 1030, 1040, 1050,\r\n}}\r\n"
        )
        values = np.einsum(f"rcb->{order}", CUBE).astype(mark + kind).tobytes()
        run = read_files({"a.hdr": header.encode(), "a.img": b"leading" + values})
        assert np.array_equal(run.y, FLAT) and np.array_equal(run.x, X)
        assert (run.image, run.origin.proven_complete, run.origin.doubt) == (Image(ROWS, COLUMNS), True, None)
        assert files_of(interleave=interleave, dtype=mark + kind)["a.raw"] == values


@given(
    interleave=st.sampled_from(["bsq", "bil", "bip"]),
    key=st.one_of(st.slices(len(FLAT)), st.integers(-20, 19), st.lists(st.integers(-20, 19), min_size=1)),
    bands=st.one_of(st.slices(BANDS - 1), st.integers(0, BANDS - 2)),
)
def test_pixels_index_like_an_array(interleave, key, bands):
    run = read_files(files_of(extra="bbl = {1, 1, 0, 1, 1, 1}", interleave=interleave, dtype="<i2", scale=8))
    good = FLAT[:, [0, 1, 3, 4, 5]]
    assert np.array_equal(run.y[key], good[key]) and np.array_equal(run.y[key, bands], good[key, bands])
    assert np.array_equal(run.positions[key], np.argwhere(np.ones((ROWS, COLUMNS)))[:, ::-1][key])
    assert np.array_equal(image_rows(run, 1, 9, np.array([2, 0])), CUBE[1:, :, [3, 0]])
    assert run.x.tolist() == [1000, 1010, 1030, 1040, 1050]


def test_a_spotlight_map_is_an_image_too():
    (run,) = read_bytes(ALL["map.fsm"], "a.fsm")
    assert run.image == Image(3, 4, (50, 50))
    assert np.array_equal(image_rows(run, 1, 2, slice(3, 9))[0], run.y[4:8, 3:9])


@pytest.mark.parametrize(
    ("extra", "unit", "expected"),
    [
        ("reflectance scale factor = 10000.0", "reflectance", FLAT / 10000),
        ("data gain values = {2,2,2,2,2,2}\ndata offset values = {1,1,1,1,1,1}", "unknown", FLAT * 2 + 1),
        ("data ignore value = 7", "unknown", np.where(FLAT == 7, np.nan, FLAT)),
        ("z plot titles = {Wavelength, Transmittance}", "percent_transmittance", FLAT),
    ],
)
def test_what_the_header_says_of_the_values(extra, unit, expected):
    run = read_files(files_of(extra=extra, dtype="<u2"))
    np.testing.assert_allclose(run.y, expected, rtol=1e-6)
    assert run.y_unit == unit


def test_what_we_write_reads_back():
    image = Spectra(X, FLAT, "cm-1", "reflectance", origin=Origin(simulated=True), image=Image(ROWS, COLUMNS, (25, 30)))
    run = read_files(envi_files(image, "a"))
    assert (run.x_unit, run.y_unit, run.image, run.origin.simulated) == ("cm-1", "reflectance", image.image, True)
    assert run.positions[5].tolist() == [25, 30]
    with pytest.raises(ValueError, match="do not fit"):
        envi_files(image, "a", dtype="u1", scale=10)


def test_headers_that_lack_keys():
    run = read_files(files_of(without=("byte order", "header offset", "file type", "wavelength units")))
    assert np.array_equal(run.y, FLAT) and run.x_unit == "unknown" and "byte order" in run.origin.assumptions[0]
    guessed = read_files(files_of(without=("interleave",), interleave="bsq"))
    assert np.array_equal(guessed.y, FLAT) and "interleave" in guessed.origin.doubt
    header, data = (files_of(without=("interleave",))[name] for name in ("a.hdr", "a.raw"))
    named = read_files({"a.hdr": header, "a.bil": data})
    assert np.array_equal(named.y, FLAT) and named.origin.doubt is None
    assert read_files(files_of(without=("wavelength",))).x.tolist() == [1, 2, 3, 4, 5, 6]
    names = f"band names = {{{', '.join(f'{x} Nanometers' for x in X)}}}"
    assert np.array_equal(read_files(files_of(extra=names, without=("wavelength",))).x, X)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("data type =", 'lacks "data type"'),
        ("data type = 6", "complex"),
        ("lines = 4", "announces 384"),
        ("lines = 99999999999", "at most"),
        ("wavelength = {1, 2}", '2 values of "wavelength"'),
        ("wavelength units = GHz", "no absorption"),
        ("bbl = {0, 0, 0, 0, 0, 0}", "too few x values"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(extra, message):
    with pytest.raises(ReadError, match=message):
        read_files(files_of(extra=extra))


def test_an_export_is_complete_by_its_size():
    whole = capture()
    for name in whole:
        with pytest.raises(IncompleteFileError):
            read_files(whole | {name: whole[name][:-20]})
    with pytest.raises(IncompleteFileError, match="is missing"):
        read_bytes(whole["a.hdr"], "a.hdr")
    assert not read_files(whole | {"a.raw": bytes(len(whole["a.raw"]))}).origin.proven_complete


@pytest.mark.parametrize("exposure", [1, 2])
def test_references_calibrate_column_by_column(exposure):
    run = read_files(capture(exposure=exposure))
    np.testing.assert_allclose(run.y, FLAT / 200, rtol=1e-6)
    np.testing.assert_allclose(run.y[[7, 2]], FLAT[[7, 2]] / 200, rtol=1e-6)
    assert (run.y_unit, run.origin.proven_complete, run.origin.doubt) == ("reflectance", True, None)


def test_a_capture_without_both_references_is_never_taken_for_whole():
    def without(start):
        return read_files({name: data for name, data in capture().items() if not re.match(start, name)})

    assert "DARKREF_" in without("DARK").origin.doubt
    for run in without("WHITE"), without("DARK|WHITE"):
        assert (run.y_unit, run.origin.proven_complete) == ("counts", False)


def test_which_files_are_one_export(tmp_path):
    exports = envi_exports(["b.bil", "b.bil.hdr", "C.HDR", "c.dat", "c.csv", "d.hdr", "e.raw", "DARKREF_e.hdr"])
    assert [files.names for files in exports.values()] == [["C.HDR", "c.dat"], ["b.bil.hdr", "b.bil"], ["d.hdr"]]
    save(capture() | capture("b") | {"c.dat": ALL["bare.dpt"]}, tmp_path)
    for name in capture():
        paths = export_files(tmp_path / name)
        assert paths[0].name == "a.hdr" and {path.name for path in paths} == set(capture())
    assert export_files(tmp_path / "c.dat") == [tmp_path / "c.dat"]
    assert np.array_equal(read(tmp_path / "a.raw")[0].y, read(tmp_path / "a.hdr")[0].y)
    for name in ("DARKREF_a.hdr", "WHITEREF_a.raw"):
        with pytest.raises(NotASampleError):
            read(tmp_path / name)


def test_a_spectral_library_is_no_image():
    extra = f"file type = ENVI Spectral Library\nsamples = {BANDS}\nlines = 2\nbands = 1\nspectra names = {{oat, rye}}"
    run = read_files(files_of(CUBE[:1, :2], extra=extra, interleave="bip"))
    assert (run.names, run.image, run.y.tolist()) == (("oat", "rye"), None, FLAT[:2].tolist())


def test_a_block_takes_little_memory():
    files = files_of(np.ones((1000, 500, BANDS)), dtype="<u2", scale=10)
    tracemalloc.start()
    run = read_files(files)
    total = sum(image_rows(run, row, row + 10).sum() for row in range(0, 1000, 10))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == pytest.approx(3e6) and peak < len(files["a.raw"]) / 10
    assert summarise(run)["map"] == {"columns": 500, "rows": 1000}


def test_an_image_is_drawn():
    run = read_files(capture())
    assert plot_bytes([("a", run)], "svg") != plot_bytes([("a", replace(run, image=None, positions=None))], "svg")


def test_a_library_of_images(tmp_path):
    save(capture() | {"a.log": b"0 frames dropped"}, tmp_path / "bone/a/capture")
    save({"manifest.xml": b"<manifest/>"}, tmp_path / "bone/a")
    save(files_of(CUBE / 400, "b", "reflectance scale factor = 1"), tmp_path / "wheat")
    (tmp_path.parent / "list.csv").write_text(
        f"file,label\n{tmp_path.name}/bone/a/capture/a.hdr,bone\n{tmp_path.name}/wheat/b.raw,wheat\n"
    )
    for source in tmp_path, tmp_path.parent / "list.csv":
        library = load_library(source)
        assert library.labels.tolist() == ["bone"] * 20 + ["wheat"] * 20 and len(set(library.sample_ids)) == 2
        np.testing.assert_allclose(library.y, -np.log10(np.vstack([FLAT / 200, FLAT / 400])), atol=1e-6)


def test_real_images(shared_data):
    for expected in json.loads((shared_data / "images/expected.json").read_text()):
        (run,) = read(shared_data / "images" / expected["header"])
        found = {"rows": run.image.rows, "columns": run.image.columns, "points": run.x.size}
        assert (found | {"x_unit": run.x_unit, "y_unit": run.y_unit}).items() <= expected.items()
        for probe in expected["probes"]:
            pixel = run.y[probe["row"] * run.image.columns + probe["column"]]
            assert pixel[run.x == probe["x"]] == pytest.approx([probe["y"]])


def test_files_that_only_have_such_names(tmp_path):
    save({"a.dat": ALL["bare.dpt"], "a.hdr": b"operator: analyst", "b.raw": files_of()["a.raw"]}, tmp_path)
    assert read(tmp_path / "a.dat")[0].origin.format == "table"
    with pytest.raises(IncompleteFileError, match="hdr file is missing"):
        read(tmp_path / "b.raw")
