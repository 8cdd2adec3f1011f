"""The bytes are written out from the public descriptions of the protocol, with no help from the simulators."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specwatch_drivers.instruments import errors
from specwatch_drivers.instruments.measuring import measure_blank, measure_sample
from specwatch_drivers.instruments.registry import find_driver
from specwatch_drivers.instruments.shimadzu.records import parse_record, scan_values
from specwatch_drivers.instruments.sweep import Sweep
from tests.drivers.instruments.bench import PATIENT, UV1600, UVMINI, scripted

NUL, EOT, ENQ, ACK, NAK, ESC = b"\x00", b"\x04", b"\x05", b"\x06", b"\x15", b"\x1b"
THREE = Sweep(700, 702, 1)
ABSORBANCE = [b"702.0  0.301", b"701.0 -0.004", b" 700.0   1.000"]
PERCENT = [b"702.0  50.0", b"701.0 100.9", b"700.0  10.0"]
ZERO = [b"702.0 0.001", b"701.0 -0.001", b"700.0 0.000"]
HUNDRED = [b"702.0 99.8", b"701.0 100.1", b"700.0 100.0"]


def deadlines_for(script):
    return replace(PATIENT, optional_reply=0) if (ENQ, b"") in script else PATIENT


def order(command):
    return [(ENQ, ACK), (command + NUL, ACK + EOT), (ACK, b"")]


def transfer(command, records):
    return [(ENQ, ACK), (command + NUL, ACK + ENQ), *((ACK, record + NUL) for record in records)]


def fetch(command, records):
    return [*transfer(command, records), (ACK, EOT), (ACK, b"")]


def uvmini_scan(mode, records):
    return [*order(mode), *order(b"a7020,7000,2"), *fetch(b"f3", records)]


def uv1600_scan(mode, records):
    return [*order(mode), *order(b"h410,400"), *order(b"a"), *fetch(b"f1001", records)]


def scan(instrument, sweep=THREE, mode="v1"):
    return instrument.scan(sweep, mode, lambda points: None).tolist()


@pytest.mark.parametrize("name", [UVMINI, UV1600])
def test_line_settings(name):
    settings = find_driver(name).line_settings
    assert (str(settings), settings.rts_cts) == ("9600 baud, 7O1", False)


def test_uvmini_blank_then_two_scans():
    script = [*order(b"c7020,7000"), *uvmini_scan(b"v1", ZERO), *uvmini_scan(b"v1", ABSORBANCE) * 2]
    with scripted(UVMINI, script) as instrument:
        spectra = measure_sample(instrument, THREE, "lot 7", 2, measure_blank(instrument, THREE))
    assert spectra.x.tolist() == [700, 701, 702]
    assert spectra.y.tolist() == [[1.0, -0.004, 0.301]] * 2
    assert (spectra.origin.instrument, spectra.origin.simulated) == ("Shimadzu UVmini-1240", False)


@pytest.mark.parametrize(("step", "code"), [(2, b"1"), (1, b"2"), (0.5, b"3"), (0.2, b"4"), (0.1, b"5")])
def test_uvmini_step_codes(step, code):
    points = round(2 / step) + 1
    records = [b"%.1f 0.100" % (702 - number * step) for number in range(points)]
    script = [*order(b"v1"), *order(b"a7020,7000," + code), *fetch(b"f%d" % points, records)]
    with scripted(UVMINI, script) as instrument:
        assert scan(instrument, Sweep(700, 702, step)) == [0.1] * points


def test_uv1600_keeps_the_steps_asked_for_and_subtracts_the_blank():
    sweep = Sweep(400, 410, 5)
    blank = [b"%d.0 0.040" % nm for nm in range(410, 399, -1)]
    sample = [b"%d.0 0.%d" % (nm, nm) for nm in range(410, 399, -1)]
    with scripted(UV1600, [*uv1600_scan(b"v2", blank), *uv1600_scan(b"v2", sample)]) as instrument:
        spectra = measure_sample(instrument, sweep, "s", 1, measure_blank(instrument, sweep))
    assert spectra.y.tolist() == [[0.36, 0.365, 0.37]]


def test_uv1600_never_invents_points_between_its_own():
    records = [b"%d.0 0.100" % nm for nm in range(410, 399, -2)]
    with scripted(UV1600, uv1600_scan(b"v2", records)) as one, pytest.raises(errors.ScanError, match="steps of 2 nm"):
        scan(one, Sweep(400, 410, 1), "v2")


def test_a_blank_near_100_turns_the_modes_round():
    blank = [*order(b"c7020,7000"), *uvmini_scan(b"v1", HUNDRED), *uvmini_scan(b"v2", ZERO)]
    with scripted(UVMINI, [*blank, *uvmini_scan(b"v2", ABSORBANCE)]) as instrument:
        assert measure_sample(instrument, THREE, "s", 1, measure_blank(instrument, THREE)).y[0, 0] == 1


@pytest.mark.parametrize(
    ("scans", "message"),
    [
        ([*uvmini_scan(b"v1", HUNDRED), *uvmini_scan(b"v2", HUNDRED)], "near 100 in both modes"),
        (uvmini_scan(b"v1", ABSORBANCE), "neither near 0"),
        (uvmini_scan(b"v1", PERCENT), "neither near 0"),
    ],
)
def test_a_blank_that_proves_nothing(scans, message):
    with scripted(UVMINI, [*order(b"c7020,7000"), *scans]) as one, pytest.raises(errors.BlankError, match=message):
        measure_blank(one, THREE)


def test_without_a_blank_the_sample_is_read_in_both_modes_once():
    script = [*uvmini_scan(b"v2", PERCENT), *uvmini_scan(b"v1", ABSORBANCE) * 2]
    with scripted(UVMINI, script) as instrument:
        assert measure_sample(instrument, THREE, "s", 2).y.tolist() == [[1.0, -0.004, 0.301]] * 2


def test_a_dark_samples_percent_does_not_pass_for_absorbance():
    dark, percent = [b"702.0 2.000", b"701.0 2.301", b"700.0 1.602"], [b"702.0 1.0", b"701.0 0.5", b"700.0 2.5"]
    with scripted(UVMINI, [*uvmini_scan(b"v2", dark), *uvmini_scan(b"v1", percent)]) as instrument:
        assert scan(instrument, mode=None) == [1.602, 2.301, 2.0]


@pytest.mark.parametrize("records", [ABSORBANCE, [b"%d.0 1.756" % nm for nm in (702, 701, 700)]])
def test_modes_that_read_alike_need_a_blank(records):
    script = [*uvmini_scan(b"v2", records), *uvmini_scan(b"v1", records)]
    with scripted(UVMINI, script) as instrument, pytest.raises(errors.BlankError, match="Take a blank"):
        scan(instrument, mode=None)


@pytest.mark.parametrize(
    "opening",
    [
        pytest.param([(ENQ, b""), (b"v1" + NUL, ACK + EOT)], id="absent"),
        pytest.param([(ENQ, b""), (b"v1" + NUL, ACK + ACK + EOT)], id="late"),
        pytest.param([(ENQ, NAK), (ENQ, ACK), (b"v1" + NUL, ACK + EOT)], id="after a NAK"),
    ],
)
def test_the_first_ack_may_be(opening):
    with scripted(UVMINI, [*opening, *uvmini_scan(b"v1", ABSORBANCE)[2:]], deadlines_for(opening)) as instrument:
        assert scan(instrument) == [1.0, -0.004, 0.301]


SCANNED = [*order(b"v1"), *order(b"a7020,7000,2")]


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ([(ENQ, NAK), (ENQ, NAK)], errors.RefusalError, r"refuses to listen \(NAK"),
        ([(ENQ, ACK), (b"v1" + NUL, NAK)], errors.RefusalError, r'"v1" \(NAK'),
        ([(ENQ, ACK), (b"v1" + NUL, ACK + ESC)], errors.RefusalError, "broke off"),
        ([*SCANNED, *transfer(b"f3", ABSORBANCE[:1]), (ACK, ESC)], errors.RefusalError, "broke off"),
        ([(ENQ, b"\xf8")], errors.GarbageError, r"garbage: '\\xf8'"),
        ([(ENQ, ACK), (b"v1" + NUL, ACK + b"?")], errors.GarbageError, "garbage"),
        # The end of a scan that an earlier host left running.
        ([(ENQ, b""), (b"v1" + NUL, EOT)], errors.GarbageError, "garbage"),
        ([*SCANNED, *transfer(b"f3", [b"702.0 0.3x1"])], errors.GarbageError, "0.3x1"),
        ([*SCANNED, *transfer(b"f3", [b"702.0 nan"])], errors.GarbageError, "nan"),
        ([*SCANNED, *transfer(b"f3", [b"702.0 0.3\xff"])], errors.GarbageError, "garbage"),
        ([*SCANNED, *transfer(b"f3", [b"7" * 1000])], errors.GarbageError, "garbage"),
        ([*SCANNED, *transfer(b"f3", [*ABSORBANCE, b"699.0 0.100"])], errors.ScanError, "more than the 3"),
    ],
)
def test_a_broken_exchange_is_left_with_esc(script, error, message):
    with scripted(UVMINI, [*script, (ESC, b"")], deadlines_for(script)) as one, pytest.raises(error, match=message):
        scan(one)


@pytest.mark.parametrize(
    ("records", "error", "message"),
    [
        ([], errors.ScanError, "short: 0 of 3"),
        (ABSORBANCE[:2], errors.ScanError, "short: it ends after 2 points at 701 nm, not at 700 nm"),
        ([b"703.0 0.100", b"702.0 0.100", b"701.0 0.100"], errors.ScanError, "wrong end wavelengths: 701-703 nm"),
        (ABSORBANCE[1:], errors.ScanError, "wrong end wavelengths"),
        (ABSORBANCE[::2], errors.ScanError, "steps of 2 nm"),
        ([b"702.0 0.100", b"707.0 0.100", b"700.0 0.100"], errors.ScanError, "out of place"),
        ([b"702.0 0.123", b"701.0 0.13", b"700.0 0.123"], errors.ScanError, "digit was lost"),
        ([b"702.0 3.100", b"701.0 3.900", b"700.0 4.000"], errors.SaturationError, "saturated at 700 nm"),
        (PERCENT, errors.BlankError, "no absorbance"),
    ],
)
def test_a_faulty_scan(records, error, message):
    with scripted(UVMINI, uvmini_scan(b"v1", records)) as instrument, pytest.raises(error, match=message):
        scan(instrument)


@pytest.mark.parametrize(
    ("script", "deadline", "awaited"),
    [
        ([(ENQ, b""), (b"v1" + NUL, b"")], "reply", 'an answer to the command "v1"'),
        ([(ENQ, ACK), (b"v1" + NUL, ACK)], "move", 'the end of the command "v1"'),
        ([*order(b"v1"), (ENQ, ACK), (b"a7020,7000,2" + NUL, ACK)], "scan", 'the end of the command "a7020'),
    ],
)
def test_each_command_has_a_deadline(script, deadline, awaited):
    deadlines = replace(PATIENT, **{deadline: 0.05})
    with scripted(UVMINI, [*script, (ESC, b"")], deadlines) as one, pytest.raises(errors.SilenceError, match=awaited):
        scan(one)


def test_a_baseline_has_a_deadline():
    script = [(ENQ, ACK), (b"c7020,7000" + NUL, ACK), (ESC, b"")]
    with scripted(UVMINI, script, replace(PATIENT, baseline=0.05)) as one, pytest.raises(errors.SilenceError):
        measure_blank(one, THREE)


@pytest.mark.parametrize("last", [b"", b"701.0 0.1"])
def test_silence_in_a_transfer_gives_no_short_data(last):
    script = [*SCANNED, *transfer(b"f3", ABSORBANCE[:1]), (ACK, last), (ESC, b"")]
    with scripted(UVMINI, script) as instrument:

        def lose_patience(points):
            instrument.line.deadlines = replace(PATIENT, reply=0.05)

        with pytest.raises(errors.SilenceError, match="record"):
            instrument.scan(THREE, "v1", lose_patience)


@given(st.data())
def test_losing_any_byte_but_a_minus_never_changes_a_value_unnoticed(data):
    values = data.draw(st.lists(st.floats(0, 3.9), min_size=5, max_size=5))
    texts = [b"%.1f %.3f" % (704 - number, value) for number, value in enumerate(values)]
    whole = NUL.join(texts)
    lost = data.draw(st.integers(0, len(whole) - 1))
    try:
        records = [parse_record(text) for text in (whole[:lost] + whole[lost + 1 :]).split(NUL)]
        read = scan_values(records, Sweep(700, 704, 1), own_step=False)
    except errors.InstrumentError:
        return
    assert read.tolist() == [float(text.split()[1]) for text in texts[::-1]]
