"""Bruker OPUS, Thermo OMNIC, Shimadzu and JASCO binaries, through openreadout. It also decodes JCAMP-DX."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import openreadout

from specwatch_drivers import limits
from specwatch_drivers.errors import IncompleteFileError, NoSpectraError, ReadError
from specwatch_drivers.readers.unsupported import EXPORT_ADVICE
from specwatch_drivers.runs import with_assumptions, with_settled_scale
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.units import XUnit
from specwatch_drivers.vocabulary import in_percent, reflection_of, x_unit_of, y_unit_of

Trace = dict[str, Any]

_FORMATS = {
    "bruker-opus": "Bruker OPUS",
    "thermo-omnic": "Thermo OMNIC",
    "shimadzu-uvprobe": "Shimadzu .spc",
    "jasco-jws": "JASCO .jws",
    "jcamp-dx": "JCAMP-DX",
}
# What instruments store beside the spectrum, and what they made it from.
_BY_PRODUCTS = ("interferogram", "detector_signal", "phase", "match")


@contextmanager
def checked_file(data: bytes, name: str) -> Iterator[openreadout.File]:
    """Open and check a file: unless asked, openreadout gives the first part of a cut one without a word."""
    try:
        with openreadout.open(data, name=name) as file:
            if file.format not in _FORMATS:
                raise NoSpectraError(f"files of the format {file.format} are not read: {EXPORT_ADVICE}")
            size = sum(trace["sample_count"] * trace["sweep_count"] for trace in file.traces)
            limits.require_within(max((t["sample_count"] for t in file.traces), default=0), limits.POINTS, "points")
            # Even packed JCAMP-DX needs a byte for every few points.
            limits.require_within(size, min(limits.VALUES, 20 * len(data) + limits.POINTS), "values")
            report = file.check()
            if not report["ok"]:
                errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
                raise _fault(" ".join(f"{error['code']}: {error['message']}" for error in errors[:1]))
            yield file
    except openreadout.UnknownFormatError:
        raise NoSpectraError("the file is of no known format") from None
    except openreadout.UnsupportedFeatureError as error:
        detail = str(error).partition(" (hint:")[0].replace(name, "the file")[:200]
        raise ReadError(f"this kind of file is not read ({detail}): {EXPORT_ADVICE}") from None
    except openreadout.OpenReadoutError as error:
        raise _fault(str(error).partition(" (hint:")[0].replace(name, "the file")) from None
    except (TypeError, KeyError):
        # Damage leaves holes in its description of the file, such as an axis without ends.
        raise ReadError("the file is damaged: its description of the spectra is not whole") from None
    except BaseException as error:
        # A panic in its compiled code is no Exception, and has no class that could be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise ReadError("the file is damaged") from None


def _fault(detail: str) -> ReadError:
    if any(
        sign in detail for sign in ("truncated", "past the end", "beyond the end", "end of file", "end of the file")
    ):
        return IncompleteFileError(f"the file ends early ({detail[:200].removeprefix('truncated: ')})")
    return ReadError(f"the file is damaged ({detail[:200]})")


def read_binary(data: bytes, extension: str) -> list[Spectra]:
    with checked_file(data, f"export{extension}") as file:
        chosen = _choose(file)
        left_out = [trace["name"] for trace in file.traces if trace not in chosen]
        note = f"Only the spectrum is used; the file also holds: {', '.join(left_out)}."
        runs = []
        for trace in chosen:
            run = trace_spectra(file, trace)
            run = replace(run, origin=_origin(file, trace, run))
            run = run if run.y_unit.startswith("percent") else with_settled_scale(run)
            runs.append(with_assumptions(run, note) if left_out else run)
        return runs


def _choose(file: openreadout.File) -> list[Trace]:
    """The spectra, by the type of each block and never by its position."""
    spectra = [
        trace
        for trace in file.traces
        if trace["extra"].get("y_quantity") not in _BY_PRODUCTS
        and trace["extra"].get("spectrum_role") not in ("reference", "background")
        and not trace["extra"].get("y_quantity", "").endswith("interferogram")
    ]
    if not spectra:
        raise ReadError("the file holds no spectrum of a sample, only interferograms or backgrounds")
    if file.format != "bruker-opus":
        return spectra
    # An OPUS file is one measurement. Of its results, the newest is listed first.
    results = [trace for trace in spectra if y_unit_of(trace["extra"].get("y_quantity", "")) != "unknown"]
    best = (results or spectra)[0]
    return [trace for trace in spectra if trace is best or (trace in results and trace["sweep_count"] > 1)]


def trace_spectra(file: openreadout.File, trace: Trace) -> Spectra:
    axis, index = trace["extra"].get("axis") or {}, trace["index"]
    x = file.trace_axis(index)
    channels = [channel for channel in trace["channels"] if channel["index"] != axis.get("channel")]
    if x is None or len(channels) != 1 or not trace["sweep_count"]:
        raise ReadError("the file holds data that are no spectrum with one x axis and one y axis")
    channel = channels[0]
    sweeps = [file.read_trace(index, sweep, channel=channel["index"]) for sweep in range(trace["sweep_count"])]
    if any(sweep.size != x.size for sweep in sweeps):
        raise ReadError("the file is damaged: its spectra and its axis differ in length")
    unit = channel.get("unit") or ""
    y_unit = y_unit_of(trace["extra"].get("y_quantity", unit))
    titles = trace["extra"].get("spectrum_titles") or ()
    return Spectra(
        x,
        np.stack(sweeps),
        _x_unit(axis),
        in_percent(y_unit) if unit == "%" else y_unit,
        positions=_positions(file, trace),
        names=tuple(map(str, titles)) if len(titles) == len(sweeps) else None,
    )


def _x_unit(axis: dict[str, Any]) -> XUnit:
    stated = axis.get("unit") or ""
    unit = x_unit_of(stated)
    if "raman" in axis.get("quantity", "") or (unit == "unknown" and stated.lower() not in ("", "arbitrary units")):
        raise ReadError(f"the file holds no absorption spectrum: its x axis is {axis.get('quantity')} in {stated[:40]}")
    return unit


def _positions(file: openreadout.File, trace: Trace) -> np.ndarray | None:
    for table in file.tables:
        names = [column["name"] for column in table["columns"]]
        ours = table.get("extra", {}).get("trace") == trace["index"] and table["row_count"] == trace["sweep_count"]
        if ours and {"x_um", "y_um"} <= set(names):
            return file.read_table(table["index"])[:, [names.index("x_um"), names.index("y_um")]]
    return None


def _origin(file: openreadout.File, trace: Trace, run: Spectra) -> Origin:
    experiment: Any = file.experiment or {}
    instrument, acquisition = experiment.get("instrument", {}), experiment.get("acquisition", {})
    parameters = experiment.get("method", {}).get("parameters", {})
    scans = trace["extra"].get("scans") or parameters.get("accumulations", {}).get("value")
    try:
        measured_at = datetime.fromisoformat(acquisition.get("started_at", ""))
    except ValueError:
        measured_at = None
    return Origin(
        format=_FORMATS[file.format],
        # Windows gives a copy its full size first, so zeros at the end may be values that are yet to come.
        proven_complete=bool(run.y[-1, -2:].any() and run.y[-1, :2].any()),
        sample_name=experiment.get("sample", {}).get("id"),
        instrument=" ".join(instrument[key] for key in ("vendor", "model", "serial") if instrument.get(key)) or None,
        operator=acquisition.get("operator"),
        measured_at=measured_at,
        scans=scans if isinstance(scans, int) else None,
        reflection=reflection_of(run.y_unit),
    )
