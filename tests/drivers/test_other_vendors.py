"""Exports that hold more than the sample's spectrum, or spell it in their own way."""

import io
import struct
import zipfile

import numpy as np
import pytest

from specwatch_drivers.errors import IncompleteFileError, ReadError
from specwatch_drivers.reading import read_bytes
from specwatch_models import load_library
from tests.drivers import exports
from tests.drivers.exports import THREE, X, Y, delimited, lines, points, wide_rows

PERCENT = np.round(100 * 10**-Y, 4)
DARK, WHITE = np.full(X.size, 1000.0), 21000 + X
COUNTS = np.round(DARK + (WHITE - DARK) * PERCENT / 100, 4)
EMPTY = np.full(X.size, np.nan)
AVANTES = "Data measured with spectrometer [name]: 1209167U1"
JAZ = ("Jaz Data File", ">>>>>Begin Processed Spectral Data<<<<<")


def read_text(text, name="a.txt"):
    return read_bytes(text.encode(), name)


def columns(heads, *ys, separator=",", decimal="."):
    return lines(*heads) + points(separator, decimal, ys).replace("nan", "")


def numbered(heads, *ys):
    rows = columns((), *ys).splitlines()
    return lines(*heads, *(f"{number},{row}" for number, row in enumerate(rows)))


@pytest.mark.parametrize(
    ("text", "unit", "y"),
    [
        (columns(['"Wavelength (nm)","Absorbance (AU)","Std.Dev."'], Y, Y / 90), "absorbance", Y),
        (columns(["nm,A,SD"], Y, Y / 90), "absorbance", Y),
        (columns(["nm,A,%T"], Y, PERCENT), "absorbance", Y),
        (columns(["nm,Transmittance,Absorbance"], PERCENT, Y), "percent_transmittance", PERCENT),
        (columns(["nm,Dark,Reference,Sample"], DARK, WHITE, COUNTS), "counts", COUNTS),
        (columns(["nm,Raw,Dark,White,Reflectance (%)"], COUNTS, DARK, WHITE, PERCENT), "percent_reflectance", PERCENT),
        (columns([*JAZ, "W,D,R,S,P"], DARK, WHITE, COUNTS, PERCENT) + lines(">>>>>End"), "unknown", PERCENT),
        (
            columns(
                [
                    AVANTES,
                    "Wave   ;Sample   ;Dark     ;Reference;Absorbance",
                    "[nm] ;[counts];[counts];[counts];[A.U.]",
                ],
                *(COUNTS, DARK, WHITE, Y),
                separator=";",
                decimal=",",
            ),
            "absorbance",
            Y,
        ),
        (
            columns([AVANTES, "Wave ,Dark ,Ref ,Sample", "[nm],[counts],[counts],[counts]"], DARK, WHITE, COUNTS),
            "counts",
            COUNTS,
        ),
        (columns([AVANTES + "\0" * 50, "Wave,Absorbance", "[nm],[A.U.]"], Y), "absorbance", Y),
        (
            numbered(
                [
                    "ENLIGHTEN Version,4",
                    "Technique,Transmission",
                    "Laser Wavelength,785",
                    "",
                    "Pixel,Wavelength,Wavenumber,Processed,Raw,Dark,Reference",
                ],
                *(1e7 / 380 - 1e7 / X, PERCENT, COUNTS, EMPTY, WHITE),
            ),
            "percent_transmittance",
            PERCENT,
        ),
        (
            numbered(
                [
                    "Channels: 61",
                    "Columns [6]:",
                    "Data:",
                    "Chan.#,Wvl,Rad. (Ref.),Rad. (Target),Tgt./Ref. %,Reflect. [1.0]",
                ],
                *(WHITE / 1e5, COUNTS / 1e5, PERCENT + 1, Y),
            ),
            "reflectance",
            Y,
        ),
        (
            columns(
                ["/*** Spectra Vista SIG Data ***/", "temp= 31.2, -5.1, -9.8", "data="],
                WHITE,
                COUNTS,
                PERCENT,
                separator="  ",
            ),
            "percent_reflectance",
            PERCENT,
        ),
        (columns(["feather 2", "Absorbance", "Obj=15X"], Y, separator="\t"), "absorbance", Y),
        (columns(["Mode,%T", "Start wavelength,700"], PERCENT), "percent_transmittance", PERCENT),
        (columns(["Reflectance standard", "Mode,Transmission", "Operator,analyst"], Y), "unknown", Y),
        (columns(["## Last X Point = 400", "## Wave length - Absorbance value"], Y, separator=" "), "absorbance", Y),
        (columns(["Measured on Friday"], Y, separator=" "), "unknown", Y),
        (
            columns(
                ["##TITLE=film", "##DATA TYPE=INFRARED SPECTRUM", "##XUNITS=1/CM", "##YUNITS=ABS"], Y, separator="\t"
            ),
            "absorbance",
            Y,
        ),
        (columns(["Lot 7 - Absorbance"], Y), "absorbance", Y),
        (columns(["Data type: % Reflectance"], PERCENT), "percent_reflectance", PERCENT),
        (columns(["Wavelength (nm),Energy (eV),Absorbance"], 1239.84 / X, Y), "absorbance", Y),
        (columns(["Wavelength (nm) Absorbance (AU) Std. Dev."], Y, Y / 90, separator=" "), "absorbance", Y),
        (columns(["nm,A,measured on Friday"], Y), "absorbance", Y),
        (lines(X.size, X[0], X[-1], 1, 2, 4, *Y), "unknown", Y),
        (
            lines("sinacsa", "Scan", 1, "a.dsp", "nm", X[0], X[-1], -5, X.size, "%T", 0, "", "#DATA", *PERCENT).replace(
                ".", ","
            ),
            "percent_transmittance",
            PERCENT,
        ),
    ],
    ids=range(26),
)
def test_one_measurement_is_one_unnamed_spectrum(text, unit, y):
    (run,) = read_text(text)
    assert (run.y_unit, run.names, run.origin.doubt) == (unit, None, None)
    assert np.array_equal(run.x, X) and np.array_equal(run.y, [y])


@pytest.mark.parametrize(
    "names",
    [("Dark", "Amber", "Pale"), ("Raw", "Processed", "Dark"), ("Reference", "Sample", "SD"), ("White", "Dark", "x1")],
)
def test_samples_may_be_called_like_signals(names):
    (run,) = read_text(columns([",".join(("nm", *names))], *THREE))
    assert run.names == names and np.array_equal(run.y, THREE)


def test_several_samples_keep_their_names_and_lose_their_by_products():
    other = np.round(100 * 10 ** -THREE[1], 4)
    for text, names in [
        (columns(["nm,oat (Abs),oat %T,rye (Abs),rye %T"], Y, PERCENT, THREE[1], other), ("oat (Abs)", "rye (Abs)")),
        (columns(["nm,oat,oat Std.Dev.,rye,rye_stdev"], Y, Y / 9, THREE[1], Y / 9), ("oat", "rye")),
        (columns(["nm,Dark,Reference,oat,rye"], DARK, WHITE, Y * 9000 + 1000, THREE[1] * 9000 + 1000), ("oat", "rye")),
        (columns(["Wavelength,oat,rye", "nm,Abs,Abs"], *THREE[:2]), ("oat", "rye")),
        (columns(["Wavelength (nm),oat,rye", ",Abs,Abs"], *THREE[:2]), ("oat", "rye")),
        (
            numbered(
                ["ENLIGHTEN Version,3", "Label,,oat,,rye,", "Pixel,Wavelength,Processed,Raw,Processed,Raw"],
                Y,
                COUNTS,
                THREE[1],
                COUNTS,
            ),
            ("oat", "rye"),
        ),
    ]:
        (run,) = read_text(text)
        assert run.names == names and run.x_unit == "nm" and np.corrcoef(run.y[1], THREE[1])[0, 1] > 0.9999


@pytest.mark.parametrize(
    ("heading", "separator", "names"),
    [
        ("Measured on Friday", " ", None),
        ("Exported by UV, on Friday, at 10, by lab", ",", None),
        ("Wavelength (nm)   Lot 1   Lot 2", "   ", ("Lot 1", "Lot 2")),
        ("# pos lot1 lot2", " ", ("lot1", "lot2")),
    ],
)
def test_words_of_a_title_are_no_names(heading, separator, names):
    (run,) = read_text(columns([heading], *THREE[:2], separator=separator))
    assert run.names == names and np.array_equal(run.y, THREE[:2])


def test_a_sample_beside_a_result_is_a_raw_signal_only_in_counts():
    assert sum(map(len, read_text(columns(["nm,Absorbance,Sample"], *THREE[:2])))) == 2
    assert sum(map(len, read_text(columns(["nm,Absorbance,Sample"], Y, COUNTS)))) == 1


def test_two_units_that_disagree_are_two_spectra():
    assert [run.y_unit for run in read_text(columns(["nm,Abs,%T"], THREE[1], PERCENT))] == [
        "absorbance",
        "percent_transmittance",
    ]


@pytest.mark.parametrize("turned", [False, True])
def test_a_mode_gives_each_spectrum_its_unit(turned):
    rows = [["name", "Mode", *X.tolist()], ["a", "Transmittance", *PERCENT.tolist()], ["b", "Absorbance", *Y.tolist()]]
    runs = read_text(delimited(zip(*rows, strict=True) if turned else rows))
    assert [(run.names, run.y_unit) for run in runs] == [(("a",), "percent_transmittance"), (("b",), "absorbance")]


@pytest.mark.parametrize("turned", [False, True])
def test_sample_numbers_are_ids(turned):
    rows = list(wide_rows(ids=(17, 17, 4)))
    rows[0][0] = "Sample Number:"
    (run,) = read_text(delimited(zip(*rows, strict=True) if turned else rows))
    assert run.sample_ids == ("17", "17", "4") and np.array_equal(run.y, THREE)


@pytest.mark.parametrize("x", [X, X[::-1] + 567])
@pytest.mark.parametrize("first", [True, False])
def test_a_label_headed_by_a_number_is_no_wavelength(x, first):
    rows = [
        [label, *y] if first else [*y, label]
        for label, y in zip((99, 1, 2, 1), [x.tolist(), *THREE.tolist()], strict=True)
    ]
    (run,) = read_text(delimited(rows))
    assert np.array_equal(run.x, x) and np.array_equal(run.y, THREE)


@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        (X, X),
        (range(1, 62), X),
        ([f"V{n}" for n in range(1, 62)], X),
        (X, range(61)),
        (X, np.round(1e7 / X, 1)),
        (X + 0.3, X),
    ],
)
def test_a_second_row_of_x_values_is_no_spectrum(upper, lower):
    _, *spectra = wide_rows()
    (run,) = read_text(delimited([["sample_id", "label", *upper], ["", "", *lower], *spectra]))
    assert np.array_equal(run.x, X) and np.array_equal(run.y, THREE)


@pytest.mark.parametrize("heading", ["# 700.0", "700.0nm", "ï»¿700", "Wavelength 700", "7O0", "", "#REF!"])
def test_a_damaged_x_heading_never_drops_its_column(heading):
    text = delimited(wide_rows()).replace("700.0", heading)
    if "700" in heading:
        assert np.array_equal(read_text(text)[0].x, X)
    else:
        with pytest.raises(ReadError, match="column 3 continues the spectra"):
            read_text(text)


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("shift", [2.5, -2.5])
def test_rows_without_a_value_at_even_intervals_are_no_points(separator, shift):
    rows = sorted([*zip(X, Y, strict=True), *((x + shift, " ") for x in X)], reverse=True)
    (run,) = read_text(delimited([['"dye"'], ['"Wavelength nm."', '"Abs."'], *rows], separator))
    assert np.array_equal(run.x, X) and np.array_equal(run.y, [Y])


@pytest.mark.parametrize("mark", ["XXX.XXX", "-1.#INF", "*****"])
def test_a_value_out_of_range_is_missing(mark):
    (run,) = read_text(columns(["nm,A"], Y).replace(f"600.0000,{Y[20]:.4f}", f"600.0000,{mark}"))
    assert np.flatnonzero(np.isnan(run.y)).tolist() == [20]


def test_stacked_tables_are_samples():
    heads = ["5/14/2024 5:04 PM", "Wavelength (nm)\t10mm Absorbance", *["//WLCalib: Shift \t0.2\t"] * 12, "A280\t0.3"]
    blocks = [columns([name, *heads], y, separator="\t") for name, y in zip(("6 1", "7", "oat"), THREE, strict=True)]
    (run,) = read_text("\r\n".join(blocks))
    assert (run.names, run.y_unit) == (("6 1", "7", "oat"), "absorbance") and np.array_equal(run.y, THREE)
    with pytest.raises(IncompleteFileError):
        read_text(blocks[0] + lines("oat", *heads))
    with pytest.raises(ReadError, match="row 99 has"):
        read_text(blocks[0] + blocks[1].replace("675.0000\t", "675.0000\tx"))


def jcamp(data, *labels, title="film"):
    head = [f"##TITLE={title}", "##JCAMP-DX=4.24", "##XUNITS=NANOMETERS", f"##NPOINTS={X.size}"]
    return lines(*head, *labels, *data, "##END=")


def pairs(y, separator=", "):
    return ["##XYPOINTS=(XY..XY)", *points(separator, ",", [y]).splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        *(
            jcamp(
                ["##XYDATA=(X++(Y..Y))", *(f"{x:.0f} {y * 1e4:.0f}" for x, y in zip(X, Y, strict=True))],
                "##FIRSTX=700,0",
                "##LASTX= 400,0 $$ nm",
                f"##YFACTOR={factor}",
            )
            for factor in ("0,0001", "1,0E-4", " 1,000000e-004")
        ),
        jcamp(["##XYDATA=(X++(Y..Y))", *points(" ", ",").splitlines()], "##FIRSTX=700", "##LASTX=400"),
        jcamp(
            ["##XYDATA=(X++(Y..Y))", *(f"{x:.0f},{y * 1e4:.0f}" for x, y in zip(X, Y, strict=True))],
            "##FIRSTX=700",
            "##LASTX=400",
            "##YFACTOR=1E-4",
        ),
        *(jcamp(pairs(Y, separator)) for separator in (", ", " ", "\t")),
        jcamp(pairs(Y)).replace("##END=", "##END"),
        jcamp(pairs(Y)).replace("##TITLE", "#TITLE"),
    ],
    ids=range(10),
)
def test_jcamp_with_decimal_commas_or_a_misspelt_frame(text):
    (run,) = read_text(text)
    np.testing.assert_allclose([run.x, run.y[0]], [X, Y])


def test_oceans_jcamp_gives_the_spectrum_and_not_its_signals():
    stages = {"PROCESSED": COUNTS, "DARK": DARK, "REFERENCE": WHITE}
    blocks = [
        jcamp(pairs(y), "##YUNITS=Transmission (%)", title=f"EXPORTED: {key} SPECTRUM") for key, y in stages.items()
    ]
    (run,) = read_text(lines("##TITLE=EXPORTED", "##DATA TYPE=LINK", "##BLOCKS=3") + "".join(blocks) + "##END=")
    assert run.y_unit == "percent_transmittance"
    np.testing.assert_allclose(run.y, [PERCENT], atol=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        jcamp(pairs(Y), "##DATA TYPE=RAMAN SPECTRUM").replace("NANOMETERS", "1/CM"),
        columns(["Raman Shift (cm-1),Intensity"], Y),
        columns(["DATA TYPE,RAMAN SPECTRUM", "XUNITS,1/CM", "XYDATA"], Y),
    ],
    ids=range(3),
)
def test_raman_spectra_are_refused(text):
    with pytest.raises(ReadError, match="Raman shift"):
        read_text(text)


def test_a_galactic_directory_leads_past_a_stale_subfile():
    data = bytearray(exports.spc(x=X, own_axes=True))
    size = 32 + 8 * X.size
    struct.pack_into("<I", data, 4, len(data))
    struct.pack_into("<I", data, 24, 2)
    data += struct.pack("<IIfIIf", 512 + 2 * size, size, 0, 512 + size, size, 1)
    np.testing.assert_allclose(read_bytes(bytes(data), "a.spc")[0].y, THREE[[2, 1]], atol=1e-6)
    with pytest.raises(IncompleteFileError):
        read_bytes(bytes(data[:-12]), "a.spc")


def test_a_galactic_map_without_a_step_takes_it_from_its_first_subfile():
    data = bytearray(exports.spc(np.tile(THREE, (2, 1)), planes=2))
    struct.pack_into("<f", data, 312, 0)
    struct.pack_into("<ff", data, 516, 100, 125)
    assert read_bytes(bytes(data), "a.spc")[0].positions[:4, 0].tolist() == [100, 125, 150, 100]


def test_a_foss_file_is_a_library_with_its_reference_values(tmp_path):
    (tmp_path / "wheat.cal").write_bytes(exports.foss())
    library = load_library(tmp_path / "wheat.cal", label=None, target="protein")
    assert (library.sample_ids.tolist(), library.targets.tolist()) == (["W1", "W3"], [11.3, 12.1])
    np.testing.assert_allclose(library.y, THREE[[0, 2], ::-1], rtol=1e-6)
    assert load_library(tmp_path / "wheat.cal", label=None, target="Fat").targets.tolist() == [2.5]
    assert load_library(tmp_path / "wheat.cal", label="product code").labels.tolist() == ["7", "9"]
    with pytest.raises(IncompleteFileError):
        read_bytes(exports.foss()[:-200], "a.cal")


def archive(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as zipped:
        for name in names:
            zipped.writestr(name, "<a/>")
    return file.getvalue()


BINARY = bytes(40) + bytes(range(256)) * 4
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + BINARY


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("leaf.001", b"as7a comment of some length" + BINARY, "ASD"),
        ("a.zip", archive("ps_123.xml", "OOIVersion.txt"), "ProcSpec"),
        ("a.ProcSpec", archive("other.xml"), "ProcSpec"),
        ("a", b"AVS82\x01" + BINARY, "Avantes"),
        ("a.TRM", struct.pack("<f", 70) + BINARY, "Avantes"),
        ("a.KD", b"\x0232\x00" + BINARY, "ChemStation"),
        ("a.bsp", OLE, "Resolutions Pro"),
        ("a.jwb", OLE, "JASCO"),
        ("a.spc", b"\x00\x16" + BINARY, "old Shimadzu"),
        ("a.zip", archive("a.sp"), "ZIP archive"),
    ],
    ids=range(10),
)
def test_a_format_that_is_not_read_is_named_and_not_called_damaged(name, data, message):
    with pytest.raises(ReadError, match=message) as raised:
        read_bytes(data, name)
    assert "damaged" not in str(raised.value) and not isinstance(raised.value, IncompleteFileError)


def test_a_remark_beside_ordered_values_does_not_make_them_headings():
    (run,) = read_text(lines("nm,%T,Std.Dev.,Remarks") + points(",", ys=(PERCENT, Y / 90), end=",checked"))
    assert np.array_equal(run.x, X) and np.array_equal(run.y, [PERCENT])


def test_row_numbers_are_no_spectrum_wherever_they_stand():
    (run,) = read_text(columns(["nm,Absorbance,Pixel"], Y, np.arange(X.size)))
    assert np.array_equal(run.y, [Y])
