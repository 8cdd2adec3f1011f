"""JCAMP-DX. openreadout decodes the numbers; the labels are read here."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, get_args

import numpy as np

from specwatch_drivers.conversion import convert_y
from specwatch_drivers.counts import counts_to_transmittance
from specwatch_drivers.errors import ConversionError, IncompleteFileError, ReadError
from specwatch_drivers.readers.traces import checked_file, trace_spectra
from specwatch_drivers.runs import join_runs, with_assumptions, with_settled_scale
from specwatch_drivers.spectra import Origin, Spectra
from specwatch_drivers.tables.axes import MAX_Y
from specwatch_drivers.tables.dialect import parse_number
from specwatch_drivers.units import YUnit
from specwatch_drivers.vocabulary import RAMAN, reflection_of

# A private label of the files that we write, with what the standard has no exact place for, as JSON.
OWN_LABEL, OWN_VERSION = "$SPECWATCH", 1
_OWN_TYPES = {
    "version": int,
    "y_unit": str,
    "sample_name": str,
    "sample_id": str,
    "name": str,
    "instrument": str,
    "operator": str,
    "measured_at": str,
    "scans": int,
    "reflection": bool,
    "simulated": bool,
    "repeats": bool,
    "x_um": float,
    "y_um": float,
}
_SPECTRUM_KINDS = ("xydata", "xypoints", "ntuples")
_LABELLED_NUMBER = re.compile(
    r"^([ \t]*##[ \t]*(?:[XY][ _-]?FACTOR|(?:FIRST|LAST|DELTA|MIN|MAX)[ _-]?[XY])[ \t]*=)([^\n$,]*,[^\n$]*)",
    re.I | re.M,
)
_DATA = re.compile(r"^([ \t]*##[ \t]*(?:XY ?DATA|XY ?POINTS|DATA ?TABLE)[ \t]*=[^\n]*)([^#]*)", re.I | re.M)
_RAMAN_TYPE = re.compile(r"##[ \t]{0,9}DATA[ _-]?TYPE[ \t]{0,9}=[^\n$]{0,40}RAMAN", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_OCEAN_STAGE = re.compile(r": (processed|dark|reference) spectrum$", re.IGNORECASE)


def read_jcamp(text: str) -> list[Spectra]:
    if _RAMAN_TYPE.search(text):
        raise ReadError(RAMAN)
    text = _LABELLED_NUMBER.sub(_with_decimal_point, _with_whole_frame(text))
    try:
        return _read_blocks(text)
    except ReadError:
        # The standard lets commas part values, so they are decimal marks only where the count of points shows it.
        with_points = _DATA.sub(lambda data: data[1] + _DECIMAL_COMMA.sub(".", data[2]), text)
        if with_points != text:
            with suppress(ReadError):
                return [
                    with_assumptions(run, "Commas are taken as decimal marks.") for run in _read_blocks(with_points)
                ]
        raise


def _with_whole_frame(text: str) -> str:
    """Each block lies between ##TITLE= and ##END=. Some programs misspell the first line or the last."""
    text = re.sub(r"(?im)^[ \t]*##[ \t]*END[ \t]*$", "##END=", text[max(text.find("##"), 0) :])
    titles, ends = (len(re.findall(rf"^[ \t]*##[ \t]*{label}[ \t]*=", text, re.M | re.I)) for label in ("TITLE", "END"))
    if not re.match(r"(?i)##\s*TITLE\s*=", text) and (not titles or "LINK" in text.upper().partition("TITLE")[0]):
        text, titles = f"##TITLE=\n{text}", titles + 1
    if ends < titles:
        raise IncompleteFileError("the file ends early, before its last ##END=")
    return text


def _with_decimal_point(record: re.Match[str]) -> str:
    label, value = record[1], record[2].strip()
    number = parse_number(value, "," if value.rfind(",") > value.rfind(".") else ".")
    if number is None:
        raise ReadError(f'the file has "{value[:40]}" after {label.strip()}, where a number should be')
    return f"{label}{number!r} "


def _read_blocks(text: str) -> list[Spectra]:
    with checked_file(text.encode(), "export.jdx") as file:
        labels = {block["index"]: _labels(block["records"]) for block in file.vendor["blocks"]}
        parts, tables = [], []
        for trace in file.traces:
            own_labels = labels[trace["extra"]["block"]]
            if trace["extra"].get("kind") not in _SPECTRUM_KINDS or "INTERFEROGRAM" in own_labels.get("DATATYPE", ""):
                tables.append(f'The block "{trace["name"]}" is a peak table or an interferogram, and is left out.')
            else:
                parts.append(_described(trace_spectra(file, trace), own_labels))
        read_blocks = {trace["extra"]["block"] for trace in file.traces}
    if any(index not in read_blocks and {"XYDATA", "XYPOINTS"} & set(own) for index, own in labels.items()):
        raise ReadError("the file is damaged: the numbers of one of its blocks cannot be read")
    announced = labels[min(labels)].get("BLOCKS", "") if labels else ""
    # Some programs count the link block itself.
    if re.fullmatch("[0-9]{1,9}", announced) and len(labels) < int(announced):
        raise ReadError(f"the file holds {len(labels) - 1} of the {announced} blocks that it announces")
    if not parts:
        raise ReadError("the file holds no spectrum, at most a table of peaks")
    return [with_assumptions(run, *tables) for run in join_runs(_without_signals(parts))]


def _without_signals(parts: list[Spectra]) -> list[Spectra]:
    """Ocean's programs write dark and reference as blocks, and may give the sample's counts the result's unit."""
    stages = {match[1].lower(): part for part in parts if (match := _OCEAN_STAGE.search(part.origin.sample_name or ""))}
    if "processed" not in stages or not 1 < len(stages) == len(parts):
        return parts
    sample = with_assumptions(stages["processed"], "The dark and reference blocks are no samples.")
    if sample.y_unit in ("counts", "unknown") or not np.median(sample.y) > MAX_Y:
        return [sample]
    if len(stages) < 3:
        return [replace(sample, y_unit="counts")]
    try:
        ratio = counts_to_transmittance(
            sample, *(replace(stages[key], y_unit="counts") for key in ("dark", "reference"))
        )
    except ConversionError as error:
        raise ReadError(str(error)) from None
    result = replace(sample, y=convert_y(ratio.y, "transmittance", sample.y_unit))
    return [with_assumptions(result, "The spectrum is worked out from the counts of sample, dark and reference.")]


def _labels(records: list[list[str]]) -> dict[str, str]:
    return {re.sub(r"[\s/_-]", "", label).upper(): value.strip() for label, value in records}


def _described(spectra: Spectra, labels: dict[str, str]) -> Spectra:
    if OWN_LABEL in labels:
        return _as_we_wrote_it(spectra, labels[OWN_LABEL])
    title, unit = labels.get("TITLE"), labels.get("YUNITS")
    origin = Origin(
        format="JCAMP-DX",
        proven_complete=True,
        sample_name=title or None,
        instrument=labels.get("SPECTROMETERDATASYSTEM") or None,
        measured_at=_date(labels),
        assumptions=(f'The y unit "{unit[:40]}" is none that converts.',)
        if unit and spectra.y_unit == "unknown"
        else (),
    )
    return with_settled_scale(replace(spectra, names=(title,) * len(spectra) if title else None, origin=origin))


def _date(labels: dict[str, str]) -> datetime | None:
    for text, spelling in (
        (labels.get("LONGDATE", "")[:19], "%Y/%m/%d %H:%M:%S"),
        (f"{labels.get('DATE')} {labels.get('TIME', '')[:8]}", "%y/%m/%d %H:%M:%S"),
    ):
        try:
            return datetime.strptime(text, spelling)  # noqa: DTZ007 (the file names no zone)
        except ValueError:
            continue
    return None


def _as_we_wrote_it(spectra: Spectra, text: str) -> Spectra:
    try:
        own: dict[str, Any] = dict(json.loads(re.sub(r"\s", "", text)))
        if own["version"] > OWN_VERSION:
            raise ReadError("the file was written by a newer specwatch: upgrade to read it")
        if any(type(value) is not _OWN_TYPES[key] for key, value in own.items()) or len(spectra) != 1:
            raise ValueError
        y_unit = own["y_unit"]
        measured_at = datetime.fromisoformat(own["measured_at"]) if "measured_at" in own else None
        positions = np.array([[own["x_um"], own["y_um"]]]) if "x_um" in own else None
        if y_unit not in get_args(YUnit):
            raise ValueError
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ReadError(f"the file is damaged: its label ##{OWN_LABEL}= makes no sense") from None
    origin = Origin(
        format="JCAMP-DX",
        proven_complete=True,
        measured_at=measured_at,
        reflection=own.get("reflection", reflection_of(y_unit)),
        **{key: own[key] for key in ("sample_name", "instrument", "operator", "scans", "simulated") if key in own},
    )
    ids, names = ((own[key],) if key in own else None for key in ("sample_id", "name"))
    return Spectra(
        spectra.x, spectra.y, spectra.x_unit, y_unit, positions, ids, names, own.get("repeats", False), origin
    )
