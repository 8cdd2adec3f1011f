import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from specwatch_drivers.conversion import Grid
from specwatch_drivers.spectra import Spectra
from specwatch_drivers.writers.jcamp import jcamp_bytes
from specwatch_models.library.library import LibraryError
from specwatch_models.library.loading import load_library
from tests.drivers.exports import ALL, THREE, X, Y, delimited, sp, wide_rows, xlsx

ONE = Spectra(X, Y[None], "nm", "absorbance")


def folder_of(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def table(root, rows, *dialect):
    return folder_of(root, {"library.csv": delimited(rows, *dialect)}) / "library.csv"


def with_targets(*targets):
    return [[target, *row] for target, row in zip(("Protein", *targets), wide_rows(), strict=True)]


@pytest.mark.parametrize("name", ["wide.csv", "wide.csv.gz", "european.csv", "turned.csv"])
def test_a_wide_table(tmp_path, name):
    library = load_library(folder_of(tmp_path, {name: ALL[name]}) / name, x_unit="nm")
    assert np.array_equal(library.grid.x, X[::-1]) and np.array_equal(library.y, THREE[:, ::-1])
    assert (library.labels.tolist(), library.sample_ids.tolist()) == (
        ["wheat", "wheat", "bone meal"],
        ["s1", "s1", "s2"],
    )
    assert (library.grid.x_unit, library.grid.y_unit, library.mapped.any()) == ("nm", "unknown", False)
    assert library.notes == (f"No x unit is stated in {name}: nm is assumed.",)


def test_labels_that_differ_in_case_or_spaces_are_one_class(tmp_path):
    library = load_library(table(tmp_path, wide_rows(labels=("BONE  Meal ", "bone meal", " bone meal"))))
    assert set(library.labels) == {"bone meal"}


def test_blank_targets_are_left_out_by_row(tmp_path):
    library = load_library(table(tmp_path, with_targets(10.5, "", 12.25), ";", ","), label=None, target="protein")
    assert (library.targets.tolist(), library.labels) == ([10.5, 12.25], None)
    assert library.notes == ('1 of 3 spectra are left out, as "protein" is blank: row 3.',)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (wide_rows(labels=("a", " ", "b")), {}, '"label" is blank in row 3'),
        (wide_rows(), {"label": "class"}, 'no column "class": its columns are sample_id, label'),
        (with_targets("", "", "n/a"), {"target": "protein"}, "blank for every"),
        (with_targets(1, "<0.1", 2), {"target": "protein"}, 'row 3 has "<0.1"'),
        (with_targets(1, 2, ""), {"target": "protein"}, "no usable spectrum is left of bone meal"),
        (wide_rows(), {"grid": Grid(X[::-1] + 50, "nm", "absorbance")}, "cover 400-700 nm, but 450-750 nm"),
    ],
)
def test_faults_name_their_place(tmp_path, rows, options, message):
    with pytest.raises(LibraryError, match=message):
        load_library(table(tmp_path, rows), **options)


def test_a_target_is_found_without_its_unit_unless_two_fit(tmp_path):
    rows = with_targets(1, 2, 3)
    rows[0][0] = "Protein (%)"
    assert load_library(table(tmp_path, rows), target="protein").targets.tolist() == [1, 2, 3]
    rows[0][2] = "protein [g/kg]"
    with pytest.raises(LibraryError, match='no column "protein"'):
        load_library(table(tmp_path, rows), label=None, target="protein")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has names that are no Unicode")
def test_names_that_are_no_utf8_can_be_stored(tmp_path):
    library = load_library(folder_of(tmp_path, {"bl\udce9/\udcfc.sp": sp(ONE)}))
    assert [*library.labels, *library.sample_ids, *library.sources] == ["bl?", "bl?/?", "bl?/?.sp"]


def test_a_grid_without_units_takes_values_as_they_are(tmp_path):
    folder = folder_of(tmp_path, {"a.sp": sp(replace(ONE, y_unit="percent_transmittance"))})
    library = load_library(folder, label=None, grid=Grid(X[:10:-1], "unknown", "unknown"))
    assert np.array_equal(library.y[0], Y[:10:-1])


def test_a_folder_of_mixed_exports(tmp_path):
    in_other_units = Spectra(1e7 / X[5:], 100 * 10 ** -Y[None, 5:], "cm-1", "percent_transmittance")
    files = {
        "wheat/w.Sample.Cycle1.sp": sp(ONE),
        "wheat/w.Sample.Raw.sp": sp(ONE),
        "wheat/dark.sp": sp(replace(ONE, y=-Y[None], y_unit="percent_transmittance")),
        "wheat/Thumbs.db": b"x",
        "Bone/w.jdx": jcamp_bytes(in_other_units),
        "Bone/2024/map.fsm": ALL["map.fsm"],
        "README.md": "About",
    }
    stages = []
    library = load_library(folder_of(tmp_path, files), progress=lambda *stage: stages.append(stage))
    assert library.sample_ids.tolist() == ["Bone/2024/map"] * 12 + ["Bone/w", "wheat/w", "wheat/w"]
    assert library.mapped.tolist() == [True] * 12 + [False] * 3
    assert (library.grid.y_unit, library.simulated, stages[-1][1:]) == ("absorbance", True, (5, 5))
    np.testing.assert_allclose(library.y[12:], np.tile(Y[:4:-1], (3, 1)))
    notes = " ".join(library.notes)
    assert "Only 400-675 nm" in notes and "1 of 16 spectra are left out" in notes and "wheat/Thumbs.db" in notes


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a/1.sp": sp(ONE), "b/2.sp": sp(replace(ONE, x=X + 500))}, "no range in common: .*b/2.sp.*a/1.sp"),
        ({"a/1.sp": sp(ONE), "b/2.sp": sp(ONE)[:-9]}, "b/2.sp: the file ends early"),
        ({"a/1.sp": sp(ONE), "2.sp": sp(ONE)}, "no class's subfolder: 2.sp"),
        ({"a/1.sp": sp(ONE), "a/2.sp": sp(ONE), "b/3.sp": sp(replace(ONE, y_unit="counts"))}, "b/3.sp: counts"),
        ({}, "holds no spectra"),
    ],
)
def test_faults_of_a_folder_name_the_files(tmp_path, files, message):
    with pytest.raises(LibraryError, match=message):
        load_library(folder_of(tmp_path, files))


MANIFEST = [
    ["Our library"],
    ["File", "Sample ID", "Label", "fat"],
    ["data\\A.SP", 1, "blé", 1.5],
    ["data/b.csv", 2, "Blé", 2.5],
]


@pytest.mark.parametrize(
    "content",
    [delimited(MANIFEST, ";", ",").encode("cp1252"), delimited(MANIFEST), xlsx(a=MANIFEST)],
    ids=["european", "plain", "xlsx"],
)
def test_a_manifest_as_typed_on_windows(tmp_path, content):
    folder_of(tmp_path, {"list": content, "data/a.sp": sp(ONE), "data/b.csv": ALL["bare.dpt"]})
    library = load_library(tmp_path / "list", target="fat")
    assert (library.labels.tolist(), library.sample_ids.tolist()) == (["blé", "blé"], ["1", "2"])
    assert (library.targets.tolist(), library.source_y_unit) == ([1.5, 2.5], "absorbance")
    assert "No y unit is stated in data/b.csv (row 4): absorbance is assumed." in library.notes


@pytest.mark.parametrize(
    ("last", "message"),
    [("b.sp,x", r"missing: b.sp \(row 3\)"), ("a.sp,y", "two answers"), ("a.sp,", "blank in row 3")],
)
def test_faults_of_a_manifest_name_the_row(tmp_path, last, message):
    folder_of(tmp_path, {"list.csv": f"file,label\na.sp,x\n{last}\n", "a.sp": sp(ONE)})
    with pytest.raises(LibraryError, match=message):
        load_library(tmp_path / "list.csv")


def test_matlab_variables(tmp_path):
    variables = {"first": THREE.T, "second": 2 * THREE, "nm": X, "label": np.array(["a", "a", "b"], dtype=object)}
    savemat(tmp_path / "set.mat", {"set": variables, "fat": [1, 2.5, 3]})
    with pytest.raises(LibraryError, match=r"several sets of spectra \(first, second\)"):
        load_library(tmp_path / "set.mat")
    library = load_library(f"{tmp_path / 'set.mat'}:first", target="fat")
    assert (library.labels.tolist(), library.targets.tolist()) == (["a", "a", "b"], [1, 2.5, 3])
    assert library.grid.x_unit == "nm" and np.array_equal(library.y, THREE[:, ::-1])


def cells(*rows):
    array = np.empty((len(rows), len(rows[0])), dtype=object)
    for at in np.ndindex(array.shape):
        array[at] = rows[at[0]][at[1]]
    return array


def test_an_eigenvector_data_set(tmp_path):
    nothing = ["", ""]
    spectra = {
        "data": THREE,
        "axisscale": cells(nothing, [X, "Wavelength (nm)"]),
        "label": cells([np.array(["s1", "s2", "s3"]), ""], nothing),
        "class": cells([np.array([2, 2, 1]), ""], nothing),
        "classlookup": cells([cells([0, "Class 0"], [1, "bone"], [2, "wheat"])], [""]),
        "include": cells([np.array([1, 3])], [np.arange(1, 62)]),
    }
    values = {
        "data": np.arange(6.0).reshape(3, 2),
        "axisscale": cells(nothing, nothing),
        "label": cells(nothing, [np.array(["Oil", "Ash"]), ""]),
    }
    savemat(tmp_path / "set.mat", {"spectra": spectra, "values": values})
    library = load_library(tmp_path / "set.mat", target="ash")
    assert (library.labels.tolist(), library.sample_ids.tolist()) == (["wheat", "bone"], ["s1", "s3"])
    assert (library.targets.tolist(), library.grid.x_unit) == ([1, 5], "nm")


def test_the_real_fibre_manifest(shared_data):
    library = load_library(shared_data / "fibres/library.csv")
    assert (library.y.shape, library.notes) == ((117, 3451), ())
    assert (library.source_y_unit, library.grid.y_unit) == ("percent_transmittance", "absorbance")
