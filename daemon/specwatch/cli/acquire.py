"""`acquire`: measuring a sample over a serial line."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specwatch.cli.classify import classify
from specwatch.cli.console import progress_bar, show, show_note
from specwatch.cli.options import JsonOption
from specwatch.cli.simulate import INSTRUMENT_NAMES, simulate
from specwatch_drivers.errors import ConversionError, SpecwatchError
from specwatch_drivers.instruments.errors import BlankError, RequestError

if TYPE_CHECKING:
    from specwatch_drivers.instruments.blanks import Blank
    from specwatch_drivers.instruments.instrument import Instrument
    from specwatch_drivers.instruments.line.trace import Trace
    from specwatch_drivers.instruments.sweep import Sweep
    from specwatch_drivers.spectra import Spectra

app = typer.Typer()

_MAX_DURATION = 1_000_000


@app.command()
def acquire(
    name: Annotated[str, typer.Option("--instrument", metavar="NAME", help=f"The driver: {INSTRUMENT_NAMES}.")],
    port: Annotated[str, typer.Option("--port", metavar="PORT", help="Like /dev/ttyUSB0, COM3 or a pyserial URL.")],
    wavelengths: Annotated[str, typer.Option("--range", metavar="LOW:HIGH", help="In nm, like 240:550.")],
    step: Annotated[float, typer.Option(metavar="NM", help="Between two points.")] = 1,
    sample: Annotated[str | None, typer.Option(metavar="ID", help="Leave it out to take only a blank.")] = None,
    folder: Annotated[Path | None, typer.Option("--output", "-o", metavar="FOLDER", help="The export folder.")] = None,
    scans: Annotated[int, typer.Option(metavar="N", help="How many repeats to measure, up to 100.")] = 1,
    take_blank: Annotated[
        bool | None,
        typer.Option(
            "--blank/--no-blank",
            help="Take a blank first, or rely on the instrument's own zero. Otherwise the last blank is used.",
        ),
    ] = None,
    blank_file: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the blank in this file.")] = None,
    blank_hours: Annotated[float, typer.Option(metavar="H", help="How long a blank holds.")] = 24,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Print this model's verdict too.")
    ] = None,
    reply_seconds: Annotated[float, typer.Option(metavar="S", help="How long to wait for a reply.")] = 5,
    trace_file: Annotated[
        Path | None, typer.Option("--trace", metavar="FILE", help="Record the line's bytes, for a bug report.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure a sample over a serial line, into the export folder. No driver has met real hardware yet."""
    if (sample is None) != (folder is None) or (sample is None and (model or not take_blank)):
        raise typer.BadParameter("give --sample and -o, or --blank to take only a blank")
    if not 1 <= scans <= 100:
        raise typer.BadParameter("--scans lies between 1 and 100")
    if take_blank is False and blank_file:
        raise typer.BadParameter("give --no-blank or --blank-file, not both")
    if not (0 < blank_hours <= _MAX_DURATION and 0 < reply_seconds <= _MAX_DURATION):
        raise typer.BadParameter(f"--blank-hours and --reply-seconds lie above 0, up to {_MAX_DURATION:,}")
    from specwatch_drivers.instruments.blanks import default_blank_path, save_blank
    from specwatch_drivers.instruments.line.line import Deadlines, open_line
    from specwatch_drivers.instruments.measuring import clean_sample_id, measure_blank, measure_sample
    from specwatch_drivers.instruments.registry import find_driver
    from specwatch_drivers.instruments.sweep import parse_sweep

    # Measuring takes minutes, so all that can be checked is checked first.
    try:
        driver, sweep = find_driver(name), parse_sweep(wavelengths, step)
        driver.check(sweep)
        sample = None if sample is None else clean_sample_id(sample)
    except RequestError as error:
        raise typer.BadParameter(str(error)) from error
    if model:
        _require_model_fits(model, sweep)
    blank_path, blank = blank_file or default_blank_path(driver, port), None
    if take_blank:
        _prepare_for_blank(blank_path, own=blank_file is None)
    elif take_blank is None:
        blank = _last_blank(blank_path, driver, sweep, blank_hours, named=blank_file is not None)
    if folder:
        _prepare_folder(folder)

    with (
        _tracing(trace_file, driver.title) as trace,
        open_line(port, driver.line_settings, Deadlines(reply=reply_seconds), trace) as line,
    ):
        instrument = driver(line)
        if take_blank:
            _ask_for("the blank")
            # From here on the instrument's zero changes, so the old blank is void even if the new one fails.
            blank_path.unlink(missing_ok=True)
            with progress_bar() as progress:
                blank = measure_blank(instrument, sweep, progress)
            save_blank(blank, blank_path)
            show_note(f"The {'simulated ' if blank.simulated else ''}blank is kept in {blank_path}")
        if sample is None or folder is None:
            if as_json:
                print(json.dumps({"blank": str(blank_path), "simulated": line.simulated}))
            return
        if take_blank:
            _ask_for(sample)
        with progress_bar() as progress:
            spectra = measure_sample(instrument, sweep, sample, scans, blank, progress)
        path = _save(spectra, folder)

    told = f"Wrote {path}{' (simulated)' if spectra.origin.simulated else ''}"
    if model:
        show_note(told)
        classify([path], model, as_json=as_json)
    elif as_json:
        print(json.dumps({"file": str(path), "sample_id": sample, "simulated": spectra.origin.simulated}))
    else:
        show(told)


def _require_model_fits(path: Path, sweep: "Sweep") -> None:
    from specwatch_drivers.conversion import plan_conversion
    from specwatch_drivers.spectra import Spectra
    from specwatch_models.store import load_model

    try:
        plan_conversion(Spectra(sweep.nm, sweep.nm[None], "nm", "absorbance"), load_model(path).grid)
    except ConversionError as error:
        raise SpecwatchError(f"{path.name} could not judge this measurement: {error}.") from error


def _prepare_for_blank(path: Path, *, own: bool) -> None:
    from specwatch_drivers.instruments.blanks import load_blank

    if own:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif path.exists():
        # Only a blank is ever replaced.
        load_blank(path)
    _require_writable(path.parent)


def _last_blank(path: Path, driver: type["Instrument"], sweep: "Sweep", hours: float, *, named: bool) -> "Blank | None":
    from specwatch_drivers.instruments.blanks import load_blank

    if named or path.exists():
        blank = load_blank(path)
        blank.require_fit(driver, sweep, hours)
        show_note(f"Using the blank of {blank.measured_at:%Y-%m-%d %H:%M}.")
        return blank
    if not driver.keeps_baseline:
        raise BlankError(f"A {driver.title} holds its zero at one wavelength only. Take a blank first, with --blank.")
    show_note("No blank has been taken here, so the instrument's own baseline is used.")
    return None


def _prepare_folder(folder: Path) -> None:
    if not folder.exists() and folder.parent.is_dir():
        folder.mkdir()
        show_note(f"Made the folder {folder}, which did not exist.")
    _require_writable(folder)


def _require_writable(folder: Path) -> None:
    if not folder.is_dir():
        raise SpecwatchError(f"There is no folder at {folder}.")
    if not os.access(folder, os.W_OK):
        raise SpecwatchError(f"The folder {folder} cannot be written to.")


def _ask_for(what: str) -> None:
    show_note(f"Put {what} in the holder, then press Enter.")
    sys.stdin.readline()


@contextmanager
def _tracing(path: Path | None, title: str) -> Iterator["Trace"]:
    from importlib.metadata import version

    from specwatch_drivers.instruments.line.trace import Trace

    trace = Trace()
    if path is None:
        yield trace
        return
    trace.note(f"specwatch {version('specwatch')} on {sys.platform}, {title}")
    # Added to, so that a blank and the sample after it can go into one report.
    with path.open("a", encoding="utf-8", errors="replace") as file:
        try:
            yield trace
        finally:
            file.write(trace.text())


def _save(spectra: "Spectra", folder: Path) -> Path:
    from specwatch_drivers.instruments.blanks import own_folder
    from specwatch_drivers.instruments.saving import save_measurement

    try:
        return save_measurement(spectra, folder)
    except OSError as error:
        own_folder().mkdir(parents=True, exist_ok=True)
        rescued = save_measurement(spectra, own_folder())
        raise SpecwatchError(
            f"{folder}: {error.strerror}. The measurement is kept as {rescued}; move it there to have it judged."
        ) from error


app.command()(simulate)
