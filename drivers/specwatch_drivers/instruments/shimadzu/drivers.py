"""The two models. Each has its own commands, known from one public driver and not from the maker's manual.

The sources give opposite meanings to `v1` and `v2`, and a reply names no unit, so the readings must show the mode.
"""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from specwatch_drivers.instruments.errors import BlankError, RequestError
from specwatch_drivers.instruments.instrument import Arrived, BlankReading, Instrument, require_unsaturated
from specwatch_drivers.instruments.line.ports import LineSettings
from specwatch_drivers.instruments.shimadzu.handshake import fetch, send_command
from specwatch_drivers.instruments.shimadzu.records import Record, parse_record, scan_values
from specwatch_drivers.instruments.sweep import Sweep, are_multiples
from specwatch_drivers.spectra import Floats

MEMORY_POINTS = 1001
STEP_CODES = {2.0: 1, 1.0: 2, 0.5: 3, 0.2: 4, 0.1: 5}
# Recorded scans stop at 4.000.
_CEILING = 3.999
# A blank passes at least half the light, even where no baseline has been taken.
_BLANK_ABSORBANCE = 0.3
_BLANK_PERCENT = (50, 200)
_MAX_ABSORBANCE = 5


class _Shimadzu(Instrument):
    line_settings = LineSettings(9600, data_bits=7, parity="O")
    keeps_baseline = True
    # The commands that are said to select absorbance and %T.
    modes: ClassVar[tuple[str, str]]
    _proven_mode: str | None = None

    @classmethod
    def check(cls, sweep: Sweep) -> None:
        sweep.require_within(190, 1100)
        if sweep.points > MEMORY_POINTS:
            raise RequestError(
                f"{sweep} is {sweep.points} points, and the instrument holds {MEMORY_POINTS}. Take a wider step."
            )

    def blank(self, sweep: Sweep, arrived: Arrived) -> BlankReading:
        for mode in self.modes:
            values = self._scan_in(mode, sweep, arrived)
            if _blank_is_absorbance(values):
                require_unsaturated(sweep.nm, values, _CEILING)
                return BlankReading(values, mode)
        raise BlankError("The blank reads near 100 in both modes, so neither is absorbance. Is it the right driver?")

    def scan(self, sweep: Sweep, mode: str | None, arrived: Arrived) -> Floats:
        if mode not in (None, *self.modes):
            raise BlankError("The blank names a mode that this instrument lacks. Take a new one.")
        if mode := mode or self._proven_mode:
            values = self._scan_in(mode, sweep, arrived)
        else:
            values = self._scan_in_both_modes(sweep, arrived)
        if values.max() > _MAX_ABSORBANCE:
            raise BlankError(
                f"The scan reaches {values.max():g}, which is no absorbance. Prove the mode, with --blank."
            )
        require_unsaturated(sweep.nm, values, _CEILING)
        return values

    def _scan_in_both_modes(self, sweep: Sweep, arrived: Arrived) -> Floats:
        """With no blank to prove the mode, the sample has to."""
        likely, other = self.modes
        scans = {mode: self._scan_in(mode, sweep, arrived) for mode in (other, likely)}
        pairs = (likely, other), (other, likely)
        proven = [mode for mode, percent in pairs if _are_absorbance_and_percent(scans[mode], scans[percent])]
        if len(proven) != 1:
            raise BlankError("This sample does not show which mode is absorbance. Take a blank, with --blank.")
        self._proven_mode = proven[0]
        return scans[proven[0]]

    def _scan_in(self, mode: str, sweep: Sweep, arrived: Arrived) -> Floats:
        send_command(self.line, mode, self.line.deadlines.move)
        return self._scan(sweep, arrived)

    def _fetch(self, max_records: int, sweep: Sweep, arrived: Arrived) -> list[Record]:
        records: list[Record] = []

        def take(text: bytes) -> None:
            records.append(parse_record(text))
            arrived(min(round(abs(records[-1].nm - records[0].nm) / sweep.step) + 1, sweep.points))

        fetch(self.line, f"f{max_records}", max_records, take)
        return records

    @abstractmethod
    def _scan(self, sweep: Sweep, arrived: Arrived) -> Floats:
        """The values at `sweep.nm`, in whatever mode is selected."""


class UVmini1240(_Shimadzu):
    title = "Shimadzu UVmini-1240"
    modes = ("v1", "v2")

    @classmethod
    def check(cls, sweep: Sweep) -> None:
        if sweep.step not in STEP_CODES:
            raise RequestError(f"This instrument scans in steps of 0.1, 0.2, 0.5, 1 or 2 nm, not {sweep.step:g}.")
        if not are_multiples(0.1, sweep.low, sweep.high):
            raise RequestError("This instrument takes wavelengths in tenths of a nm.")
        super().check(sweep)

    def blank(self, sweep: Sweep, arrived: Arrived) -> BlankReading:
        send_command(self.line, f"c{_in_tenths(sweep)}", self.line.deadlines.baseline)
        # What is left after the instrument's own correction is noise.
        return BlankReading(np.zeros(sweep.points), super().blank(sweep, arrived).mode)

    def _scan(self, sweep: Sweep, arrived: Arrived) -> Floats:
        send_command(self.line, f"a{_in_tenths(sweep)},{STEP_CODES[sweep.step]}", self.line.deadlines.scan)
        return scan_values(self._fetch(sweep.points, sweep, arrived), sweep, own_step=False)


class UV1600(_Shimadzu):
    """No command is known for the step or the baseline: we keep the points asked for, and subtract the blank."""

    title = "Shimadzu UV-1600 series"
    modes = ("v2", "v1")

    @classmethod
    def check(cls, sweep: Sweep) -> None:
        if not are_multiples(1, sweep.low, sweep.high) or sweep.high - sweep.low < 10:
            raise RequestError("This instrument takes a range in whole nm, at least 10 nm wide.")
        if not are_multiples(0.1, sweep.step):
            raise RequestError("This instrument takes a step in tenths of a nm.")
        super().check(sweep)

    def _scan(self, sweep: Sweep, arrived: Arrived) -> Floats:
        send_command(self.line, f"h{sweep.high:.0f},{sweep.low:.0f}", self.line.deadlines.move)
        send_command(self.line, "a", self.line.deadlines.scan)
        return scan_values(self._fetch(MEMORY_POINTS, sweep, arrived), sweep, own_step=True)


def _in_tenths(sweep: Sweep) -> str:
    return f"{sweep.high * 10:.0f},{sweep.low * 10:.0f}"


def _blank_is_absorbance(values: Floats) -> bool:
    """True for a blank near 0, and False for one near 100."""
    # Solvents and cuvettes darken at the very end of the ultraviolet.
    low, high = np.quantile(values, [0.1, 0.9])
    if max(-low, high) <= _BLANK_ABSORBANCE:
        return True
    if _BLANK_PERCENT[0] <= low and high <= _BLANK_PERCENT[1]:
        return False
    raise BlankError(
        f"The blank reads {low:.3g} to {high:.3g}, which is neither near 0 (absorbance) nor near 100 (%T). "
        "Is the blank in the holder, and the beam clear?"
    )


def _are_absorbance_and_percent(absorbance: Floats, percent: Floats) -> bool:
    """Whether two scans of one sample obey %T = 100 × 10^-A, give or take noise and drift."""
    expected = 100 * 10.0 ** -absorbance.clip(-2, None)
    agrees = (np.abs(expected - percent) <= 0.2 + 0.15 * expected) & (absorbance < _MAX_ABSORBANCE)
    return bool(agrees.mean() >= 0.9)
