"""Whatever could be a measurement is read, refused, or stated as a doubt."""

import io

import numpy as np
import pytest
from openpyxl import load_workbook

from specwatch_drivers.errors import ReadError
from specwatch_drivers.names import is_certainly_no_sample, why_no_sample
from specwatch_drivers.reading import read_bytes, shows_spectra
from specwatch_models import load_library
from tests.drivers.exports import ALL, THREE, X, Y, delimited, lines, points, wide_rows, xlsx

SINGLE = [["nm", "A"], *zip(X.tolist(), Y.tolist(), strict=True)]
AS_TEXT = [["nm", "T"], *([x, f"{100 * 10**-y:.1f} %"] for x, y in SINGLE[1:])]
LOTS = [f"Lot {number}" for number in range(1, 101)]


@pytest.mark.parametrize(
    "sheet",
    [
        AS_TEXT,
        [[text for _, text in AS_TEXT]],
        [[f"{x:.0f} nm", f"{100 * y:.0f}%"] for x, y in SINGLE[1:]],
        [[f"{x};{y}"] for x, y in SINGLE[1:]],
        [[y] for y in Y.tolist()],
        [[" ".join(map(str, Y))]],
    ],
    ids=range(6),
)
def test_a_sheet_of_numbers_that_is_not_read_is_a_doubt(sheet):
    (run,) = read_bytes(xlsx(first=SINGLE, second=sheet), "a.xlsx")
    assert 'the sheet "second" holds numbers' in run.origin.doubt


def test_a_sheet_of_notes_is_no_doubt():
    log = [[f"Lot {day}", f"{day:02}.03.2024", "09:30", "received"] for day in range(1, 30)]
    (run,) = read_bytes(xlsx(first=SINGLE, log=log, method=[["Slit", 2.5], ["Scans", 32]]), "a.xlsx")
    assert run.origin.doubt is None


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_neither_the_sample_nor_forgotten(state):
    def read_with(shown, hidden):
        workbook, file = load_workbook(io.BytesIO(xlsx(shown=shown, old=hidden))), io.BytesIO()
        workbook["old"].sheet_state = state
        workbook.save(file)
        return read_bytes(file.getvalue(), "a.xlsx")

    (run,) = read_with(SINGLE, wide_rows())
    assert np.array_equal(run.y, [Y]) and 'hidden sheet "old"' in run.origin.doubt
    assert read_with(SINGLE, [["wheat"], ["barley"]])[0].origin.doubt is None
    with pytest.raises(ReadError, match='hidden sheet "old"'):
        read_with([], SINGLE)


@pytest.mark.parametrize(
    "text",
    [
        delimited([*SINGLE, [""], *AS_TEXT]),
        delimited([*AS_TEXT, [""], *SINGLE]),
        delimited([*one, text] for one, (_, text) in zip(SINGLE, AS_TEXT, strict=True)),
        delimited([*SINGLE, ["Lot 8", *Y.tolist()]]),
        delimited([["Lot 8", *Y.tolist()], *wide_rows()]),
        delimited(
            [["id", *(f"a{x:.0f}" for x in X), *(f"b{x:.0f}" for x in X)], ["s", *Y.tolist(), *(Y + 1).tolist()]]
        ),
    ],
    ids=range(6),
)
def test_numbers_around_a_table_that_are_not_read_are_a_doubt(text):
    (run,) = read_bytes(text.encode(), "a.csv")
    assert "could not be read" in run.origin.doubt


@pytest.mark.parametrize("corner", ["nm", "", "sample_id", "pos"])
@pytest.mark.parametrize("form", ["csv", "short rows", "xlsx", "in rows", "x last"])
def test_a_named_sample_without_values_is_a_spectrum_of_missing_values(corner, form):
    empty = [0, 49, 98, 99]
    rows = [[corner, *X.tolist()]]
    rows += [[lot, *([""] * X.size if at in empty else THREE[at % 3].tolist())] for at, lot in enumerate(LOTS)]
    rows = rows if form == "in rows" else list(zip(*rows, strict=True))
    if form == "x last":
        rows = [[*row[1:], row[0] if at else "nm"] for at, row in enumerate(rows)]
    text = delimited(rows).replace(",,\r", "\r") if form == "short rows" else delimited(rows)
    (run,) = read_bytes(xlsx(a=rows) if form == "xlsx" else text.encode(), "a")
    assert list(run.sample_ids or run.names) == LOTS
    assert np.flatnonzero(np.isnan(run.y).all(axis=1)).tolist() == empty


def test_an_empty_pair_of_columns_is_a_sample_too():
    text = lines("oat,,rye,,", "Wavelength (nm),Abs,Wavelength (nm),Abs,") + points(",", end=",,,")
    (run,) = read_bytes(text.encode(), "a.csv")
    assert run.names == ("oat", "rye") and np.isnan(run.y[1]).all()


@pytest.mark.parametrize("name", ["Sample Table.csv", "lot7.temp", "a.sp.part"])
def test_content_decides_where_a_name_only_suggests_no_sample(name, tmp_path):
    assert why_no_sample(name) and not is_certainly_no_sample(name)
    for data in (
        ALL["wide.csv"],
        ALL["one.sp"],
        ALL["one.sp"][:-50],
        ALL["spectrum.csv"].replace(b"600.0000,", b"600,x"),
    ):
        assert shows_spectra(data, name)
    results = "Sample ID,Description,450 nm,520 nm,600 nm\noat,,0.1,0.2,0.3\nrye,,0.2,0.3,0.4\n"
    for data in b"", bytes(900), bytes(range(256)), b"locked\n", results.encode(), results.replace("0.4", "x").encode():
        assert not shows_spectra(data, name)
    for label, file, data in ("oat", "a.sp", ALL["one.sp"]), ("rye", name, ALL["one.sp"]), ("rye", "b.tmp", b"locked"):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / file).write_bytes(data)
    assert load_library(tmp_path).labels.tolist() == ["oat", "rye"]


@pytest.mark.parametrize("name", ["Thumbs.db", "._a.tmp", "a.sp.verdict.json", "Blank.Correction.Raw.sp"])
def test_some_names_decide_alone(name):
    assert is_certainly_no_sample(name)
