"""Measuring a blank or a sample with any driver."""

from collections.abc import Callable
from datetime import datetime

import numpy as np

from specwatch_drivers.instruments.blanks import Blank
from specwatch_drivers.instruments.errors import BlankError, RequestError, ScanError
from specwatch_drivers.instruments.instrument import Instrument
from specwatch_drivers.instruments.sweep import Sweep
from specwatch_drivers.spectra import Floats, Origin, Spectra

# Is told the stage, and how many of how many points have arrived.
Progress = Callable[[str, int, int], None]
_MAX_SAMPLE_ID_LENGTH = 200


def _no_progress(stage: str, done: int, total: int) -> None:
    pass


def clean_sample_id(typed: str) -> str:
    sample_id = " ".join(typed.split())
    if not (0 < len(sample_id) <= _MAX_SAMPLE_ID_LENGTH and sample_id.isprintable()):
        raise RequestError(f"A sample id is 1 to {_MAX_SAMPLE_ID_LENGTH} printable characters.")
    return sample_id


def measure_blank(instrument: Instrument, sweep: Sweep, progress: Progress = _no_progress) -> Blank:
    instrument.check(sweep)
    progress("Blank", 0, sweep.points)
    reading = instrument.blank(sweep, lambda points: progress("Blank", points, sweep.points))
    return Blank(
        instrument=instrument.title,
        measured_at=datetime.now().astimezone(),
        simulated=instrument.line.simulated,
        sweep=sweep,
        mode=reading.mode,
        absorbance=tuple(_whole(reading.absorbance, sweep).tolist()),
    )


def measure_sample(
    instrument: Instrument,
    sweep: Sweep,
    sample_id: str,
    scans: int = 1,
    blank: Blank | None = None,
    progress: Progress = _no_progress,
) -> Spectra:
    """All the scans as repeats, less the blank. If any of them fails, there is no result."""
    instrument.check(sweep)
    sample_id = clean_sample_id(sample_id)
    background = blank.over(sweep) if blank else 0.0
    began = datetime.now().astimezone().replace(microsecond=0)

    def scan(number: int) -> Floats:
        def arrived(points: int) -> None:
            progress(f"Scan {number} of {scans}", points, sweep.points)

        arrived(0)
        values = _whole(instrument.scan(sweep, blank.mode if blank else None, arrived), sweep)
        if blank and blank.simulated != instrument.line.simulated:
            raise BlankError("Of the blank and this instrument, only one is simulated. Take a new blank.")
        # Subtracting leaves binary dust in the last digits.
        return (values - background).round(9)

    y = np.vstack([scan(number) for number in range(1, scans + 1)])
    simulated = instrument.line.simulated
    origin = Origin(
        format="serial line",
        proven_complete=True,
        sample_name=sample_id,
        instrument=f"{instrument.title} (simulated)" if simulated else instrument.title,
        measured_at=began,
        reflection=False,
        simulated=simulated,
    )
    return Spectra(sweep.nm, y, "nm", "absorbance", sample_ids=(sample_id,) * scans, repeats=True, origin=origin)


def _whole(values: Floats, sweep: Sweep) -> Floats:
    """Other packages' drivers are held to this too."""
    values = np.asarray(values, np.float64)
    if values.shape != (sweep.points,) or not np.isfinite(values).all():
        raise ScanError(f"The driver gave {np.isfinite(values).sum()} values for {sweep.points} wavelengths.")
    return values
