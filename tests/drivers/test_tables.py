import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch_drivers.errors import IncompleteFileError, NotASampleError, ReadError
from specwatch_drivers.reading import read_bytes
from specwatch_drivers.tables.dialect import parse_number
from tests.drivers.exports import ALL, THREE, X, Y, band, delimited, lines, points, wide_rows, xlsx

SINGLE = lines("nm,A") + points(",")
MANY = np.array([band(centre=450 + 37 * number % 200, height=0.3 + number % 7 / 10) for number in range(30)])


def read_text(text, name="a.csv"):
    return read_bytes(text.encode(), name)


@given(
    dialect=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", "."), (", ", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r", "\r\n\r\n"]),
    title=st.sampled_from([[], [["Bibliothèque 2024"], [""]], [["Lot", "7"]]]),
    heading=st.sampled_from(["sample_id", "Sample ID", " SAMPLE_ID "]),
    turned=st.booleans(),
    margin=st.booleans(),
)
def test_a_table_reads_alike_however_it_was_saved(dialect, encoding, line_end, title, heading, turned, margin):
    rows = list(wide_rows(ids=("crème 1", "crème 1", "Maïs")))
    rows[0][0] = heading
    rows = [[""] * margin + list(row) + [""] * margin for row in (zip(*rows, strict=True) if turned else rows)]
    text = delimited([*title, *rows, [""] * 3], *dialect).replace("\r\n", line_end)
    (run,) = read_bytes(text.encode(encoding), "a.csv")
    assert run.sample_ids == ("crème 1", "crème 1", "Maïs")
    assert np.array_equal(run.x, X) and np.array_equal(run.y, THREE)


@pytest.mark.parametrize("word", ["擂绢肯旱", "Łódź", "пшеница"])
def test_utf8_is_never_taken_for_a_code_page(word):
    assert read_text(delimited(wide_rows(ids=(word, word, "blé"))))[0].sample_ids == (word, word, "blé")


@pytest.mark.parametrize(
    ("cell", "decimal", "value"),
    [
        ("1,5", ",", 1.5),
        ("−2.5E-1", ".", -0.25),
        ("1,100.5", ".", 1100.5),
        ("1.100,5", ",", 1100.5),
        ("1 100", ",", 1100),
        ("1,100", ".", None),
        ("1.5", ",", None),
        ("1_000", ".", None),
    ],
)
def test_numbers_as_people_write_them(cell, decimal, value):
    assert parse_number(cell, decimal) == value


@pytest.mark.parametrize(
    ("heading", "units"),
    [
        ("Wavenumber [cm⁻¹],Transmittance (%)", ("cm-1", "percent_transmittance")),
        ("WELLENLÄNGE/NM,%R", ("nm", "percent_reflectance")),
        ("wavelength_um,log(1/R)", ("um", "log_inverse_reflectance")),
        ("1/cm,K-M", ("cm-1", "kubelka_munk")),
        ("nm,Gold 40 nm", ("nm", "unknown")),
        ("Wavelength,Absorbance (mAU)", ("unknown", "unknown")),
        ("nm,trans fat", ("nm", "unknown")),
        ("nm,ABS plastic", ("nm", "unknown")),
        ("nm,Blend 10% T", ("nm", "unknown")),
        ("Wavelength nm.,Abs.", ("nm", "absorbance")),
    ],
)
def test_units_come_from_the_headings(heading, units):
    (run,) = read_text(lines(heading) + points(","))
    assert (run.x_unit, run.y_unit) == units


def test_headings_with_spaces_where_spaces_separate():
    (run,) = read_text(lines("Wavelength (nm)   Abs") + points("   "))
    assert (run.x_unit, run.y_unit) == ("nm", "absorbance")


def test_samples_called_a_b_c_state_no_unit():
    (run,) = read_text(lines("nm,A,B,C") + points(",", ys=THREE))
    assert (run.y_unit, run.names) == ("unknown", ("A", "B", "C"))


@pytest.mark.parametrize(
    ("form", "unit"), [("{:.0f} nm", "nm"), ("X{}", "unknown"), ("nm_{:.0f}", "nm"), ('"{:,.0f}"', "unknown")]
)
def test_x_values_as_headings(form, unit):
    rows = list(wide_rows())
    rows[0][2:] = map(form.format, X + 500)
    (run,) = read_text(delimited(rows))
    assert run.x_unit == unit and np.array_equal(run.x, X + 500)


@pytest.mark.parametrize("ids", [np.arange(1, 31), np.arange(7001, 7031), np.cumsum(np.arange(30) ** 2 % 11 + 1) + 500])
@pytest.mark.parametrize("turned", [False, True])
def test_sample_numbers_are_not_taken_for_the_axis(ids, turned):
    rows = [["sample_id", *X.tolist()], *([int(number), *y.tolist()] for number, y in zip(ids, MANY, strict=True))]
    (run,) = read_text(delimited(zip(*rows, strict=True) if turned else rows))
    assert np.array_equal(run.y, MANY) and run.sample_ids == tuple(map(str, ids))


@pytest.mark.parametrize("turned", [False, True])
def test_a_bare_matrix_lies_along_its_axis(turned):
    matrix = np.vstack([X, MANY])
    (run,) = read_text(delimited((matrix.T if turned else matrix).tolist(), " "))
    assert np.array_equal(run.y, MANY)


def test_cary_pairs_keep_their_own_range_and_unit_and_lose_their_baselines():
    rows = [
        [x, 100.0, x, y, *((x, 50.0) if x >= 600 else ("", "")), ""]
        for x, y in zip(X.tolist(), Y.tolist(), strict=True)
    ]
    heading = lines("Baseline 100%T,,port,,sherry,,", "Wavelength (nm),%T,Wavelength (nm),Abs,Wavelength (nm),%T,")
    port, sherry = read_text(heading + delimited(rows))
    assert (port.names, port.y_unit, port.x.size) == (("port",), "absorbance", 61)
    assert (sherry.names, sherry.y_unit, sherry.x.size) == (("sherry",), "percent_transmittance", 21)
    assert '"Baseline 100%T" is no sample' in port.origin.assumptions[0]


def test_what_holds_no_sample_says_so():
    for text in (ALL["cary.csv"].decode().replace("600,,", "Baseline 100%T,,"), "Sample ID, Description\nport, \n"):
        with pytest.raises(NotASampleError):
            read_text(text)


@pytest.mark.parametrize("order", ["y x", "x y note", "note x y", "row x y"])
def test_columns_may_be_moved_and_added(order):
    columns = {
        "x": ["nm", *X.tolist()],
        "y": ["A", *Y.tolist()],
        "note": ["note"] + ["fine"] * 61,
        "row": ["", *range(61)],
    }
    (run,) = read_text(delimited(zip(*(columns[key] for key in order.split()), strict=True)))
    assert (run.y_unit, run.y.tolist(), len(run.origin.assumptions)) == ("absorbance", [Y.tolist()], "note" in order)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SINGLE.replace("600.0000,", "600.0000,#DIV/0!"), "row 22 has"),
        (SINGLE.replace("695.0000,", "695.0000,x"), "row 3 has"),
        (SINGLE.replace("700.0000,", "n/a,"), "row 2 has"),
        (SINGLE.replace("600.0000,", "600.0000,1,"), "row 22 has 3 cells"),
        (SINGLE + SINGLE, "row 63 has"),
        (SINGLE + points(","), "repeat or are out of order"),
        (lines("nm,A") + points(",", ","), "both separator and decimal mark"),
        (points(",", ","), "both separator and decimal mark"),
        (points(";", ",").replace("600,0000", "600.0000"), "decimal comma"),
        (lines(*(f"{x}\t1,{x}" for x in range(400, 420))), "thousands separator"),
        (delimited(wide_rows(ids=("a", "", "c"))), "row 3 has no sample_id"),
        (delimited(wide_rows(labels=("a", "b,7", "c"))), "row 3 has 64 cells"),
        (delimited(wide_rows()).replace("600.0", "note"), '"note" among its x values'),
        (delimited(wide_rows()) + delimited(wide_rows()).replace("700.0", "705.0"), "row 5 starts a second table"),
        (lines("sample_id,nm,A", *(f"{sample},{x},0.5" for sample in "ab" for x in X)), "a row for each point"),
        ("file,label\na.sp,wheat\n", "a list of other files"),
    ],
)
def test_what_is_not_understood_is_refused_with_its_cause(text, message):
    with pytest.raises(ReadError, match=message):
        read_text(text)


@pytest.mark.parametrize("cut", [3, 8, 9, 12])
def test_a_last_row_that_is_cut_is_noticed(cut):
    with pytest.raises(IncompleteFileError):
        read_text(SINGLE[:-cut])
    assert np.array_equal(read_text(SINGLE.rstrip())[0].y[0], Y)


def test_an_empty_cell_is_missing_and_never_zero():
    (run,) = read_text(delimited(wide_rows()).replace(f",{Y[30]},", ",,"))
    assert np.isnan(run.y[0, 30]) and np.isnan(run.y).sum() == 1


@pytest.mark.parametrize("shift", [500, 1000])
def test_headings_with_thousands_separators(shift):
    rows = list(wide_rows())
    rows[0][2:] = (f"{x + shift:,.0f}" for x in X)
    for data in (xlsx(a=rows), delimited(rows, "\t").encode()):
        assert np.array_equal(read_bytes(data, "a")[0].x, X + shift)


def test_headings_may_keep_their_decimal_points_above_decimal_commas():
    rows = list(wide_rows())
    rows[0][2:] = (f"{x + 0.125}" for x in X)
    assert np.array_equal(read_text(delimited(rows, ";", ","))[0].x, X + 0.125)


def test_a_quoted_cell_may_hold_separators_and_line_breaks():
    (run,) = read_text(delimited(wide_rows(ids=('"a, ""b"""', '"two\nlines"', "c"))))
    assert run.sample_ids == ('a, "b"', "two lines", "c") and np.array_equal(run.y, THREE)


def test_a_workbook_gives_all_its_sheets_and_names_those_left_out():
    rows = list(wide_rows(ids=(7693, 7694, 7701)))
    as_text = [[str(cell).replace(".", ",") for cell in row] for row in rows]
    runs = read_bytes(xlsx(about=[["Read me"]], wide=rows, turned=zip(*rows, strict=True), pasted=as_text), "a.xlsx")
    assert len(runs) == 3
    for run in runs:
        assert run.sample_ids == ("7693", "7694", "7701") and np.array_equal(run.y, THREE)
        assert run.origin.assumptions == ('The sheet "about" holds no spectra and is left out.',)
