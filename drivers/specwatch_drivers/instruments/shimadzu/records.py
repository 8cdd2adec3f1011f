"""The records of a scan. A transfer carries no total and no checksum, so its shape is all there is to check."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specwatch_drivers.instruments.errors import GarbageError, ScanError
from specwatch_drivers.instruments.sweep import SAME_NM, Sweep
from specwatch_drivers.spectra import Floats

_RECORD = re.compile(rb"\s*(\d{3,4}(?:\.\d{1,2})?)\s+([-+]?) *(\d{1,4}\.(\d{1,6}))\s*")


@dataclass(frozen=True)
class Record:
    nm: float
    value: float
    decimals: int


def parse_record(text: bytes) -> Record:
    match = _RECORD.fullmatch(text)
    if not match:
        raise GarbageError(text, "a wavelength and a value")
    return Record(float(match[1]), float(match[2] + match[3]), len(match[4]))


def scan_values(records: Sequence[Record], sweep: Sweep, *, own_step: bool) -> Floats:
    """The values at `sweep.nm`. `own_step`: the instrument chooses its step, which may be finer."""
    if len(records) < 2:
        raise ScanError(f"The scan is short: {len(records)} of {sweep.points} points arrived.")
    nm = np.array([record.nm for record in records])
    values = np.array([record.value for record in records])
    start, end = (sweep.high, sweep.low) if nm[0] > nm[-1] else (sweep.low, sweep.high)
    starts, ends = abs(nm[0] - start) < SAME_NM, abs(nm[-1] - end) < SAME_NM
    steps = np.diff(nm)
    step = float(np.median(steps))
    uneven = np.flatnonzero(np.abs(steps - step) > SAME_NM)
    if uneven.size:
        before, after = nm[uneven[0] : uneven[0] + 2]
        raise ScanError(f"The scan has a point missing or out of place: {after:g} nm follows {before:g} nm.")
    if starts and not ends and sweep.low < nm[-1] < sweep.high:
        raise ScanError(f"The scan is short: it ends after {nm.size} points at {nm[-1]:g} nm, not at {end:g} nm.")
    if not (starts and ends):
        raise ScanError(f"The scan has the wrong end wavelengths: {nm.min():g}-{nm.max():g} nm, not {sweep.ends}.")
    for record in records:
        if record.decimals != records[0].decimals:
            raise ScanError(f"The scan is damaged: a digit was lost or added at {record.nm:g} or {nm[0]:g} nm.")
    ascending = np.argsort(nm)
    picked = sweep.pick(nm[ascending], values[ascending])
    if picked is None or (nm.size != sweep.points and not own_step):
        advice = " Ask for that step, or a multiple of it." if own_step else ""
        raise ScanError(f"The instrument scanned in steps of {abs(step):.3g} nm, not {sweep.step:g} nm.{advice}")
    return picked
