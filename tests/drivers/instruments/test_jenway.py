"""The bytes are written out from the manual's page on the serial interface, with no help from the simulator."""

from dataclasses import replace

import pytest

from specwatch_drivers.instruments import errors
from specwatch_drivers.instruments.measuring import measure_blank, measure_sample
from specwatch_drivers.instruments.registry import find_driver
from specwatch_drivers.instruments.sweep import Sweep
from tests.drivers.instruments.bench import JENWAY, PATIENT, scripted

TWO = Sweep(530, 540, 10)
START = [(b"SO\r", b""), (b"G540\r", b"")]


def walk(at_540, at_530, end=b"\r\n"):
    return [*START, (b"A\r", at_540 + b"\t540" + end), (b"G530\r", b""), (b"A\r", at_530 + b"\t530" + end)]


def test_line_settings():
    assert str(find_driver(JENWAY).line_settings) == "1200 baud, 7O1"


def test_blank_pass_is_taken_off_the_sample():
    zeroing = [
        *START,
        (b"A\r", b"1.---\t540\r\n"),
        (b"Z\r", b""),
        (b"A\r", b"0.412\t540\r\n"),
        (b"A\r", b"0.000\t540\r\n"),
    ]
    with scripted(JENWAY, [*zeroing, *walk(b"0.001", b"-0.020"), *walk(b"0.501", b"1.250")]) as instrument:
        spectra = measure_sample(instrument, TWO, "s", 1, measure_blank(instrument, TWO))
    assert (spectra.x.tolist(), spectra.y.tolist()) == ([530, 540], [[1.27, 0.5]])
    assert not spectra.origin.simulated


@pytest.mark.parametrize("end", [b"\r", b"\n", b"\r\n"])
def test_any_line_ending(end):
    with scripted(JENWAY, walk(b" 0.001", b"0.250", end)) as instrument:
        assert measure_sample(instrument, TWO, "s").y.tolist() == [[0.25, 0.001]]


def test_readings_on_the_way_are_not_taken():
    on_the_way = [(b"A\r", b"1.999\t500\r\n"), (b"A\r", b"0.900\t539\r\n")]
    with scripted(JENWAY, [*START, *on_the_way, *walk(b"0.100", b"0.200")[2:]]) as instrument:
        assert measure_sample(instrument, TWO, "s").y.tolist() == [[0.2, 0.1]]


@pytest.mark.parametrize(
    ("reply", "deadlines", "error", "message"),
    [
        (b"0.1\x7f3 5#0\r\n", PATIENT, errors.GarbageError, "garbage"),
        (b"\x15\r\n", PATIENT, errors.GarbageError, r"garbage: '\\x15'"),
        (b"0.100\r\n", PATIENT, errors.GarbageError, "garbage"),
        (b"U" * 1000, PATIENT, errors.GarbageError, "garbage"),
        (b"1.999\t540\r\n", PATIENT, errors.SaturationError, "saturated at 540 nm"),
        (b"4.000\t540\r\n", PATIENT, errors.SaturationError, "saturated at 540 nm"),
        (b"-0.300\t540\r\n", PATIENT, errors.SaturationError, "far more light"),
        (b"OVER\t540\r\n", PATIENT, errors.SaturationError, '"OVER" at 540 nm'),
        (b"0.13\t540\r\n", PATIENT, errors.SaturationError, "or damaged"),
        (b"0.100\t320\r\n", replace(PATIENT, move=0), errors.ScanError, "320 nm, not 540 nm"),
        (b"", replace(PATIENT, reply=0.05), errors.SilenceError, "silent"),
        (b"0.100\t54", replace(PATIENT, reply=0.05), errors.SilenceError, "silent"),
    ],
)
def test_a_faulty_reading(reply, deadlines, error, message):
    with scripted(JENWAY, [*START, (b"A\r", reply)], deadlines) as instrument, pytest.raises(error, match=message):
        measure_sample(instrument, TWO, "s")


def test_a_zero_that_does_not_take():
    reading = (b"A\r", b"0.700\t540\r\n")
    script = [*START, reading, (b"Z\r", b""), reading]
    with scripted(JENWAY, script, replace(PATIENT, move=0)) as one, pytest.raises(errors.BlankError, match="to zero"):
        measure_blank(one, TWO)
