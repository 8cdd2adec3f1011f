"""Reducing a sample to what its page draws."""

from collections.abc import Sequence
from math import isqrt

import numpy as np

from specwatch.judging.image_pictures import close_up, image_picture
from specwatch.judging.screening import describe_hit, strongest_hits
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Part, Sample
from specwatch.verdicts.evidence import INVALID, NOT_MEASURED, UNLIKE, Curve, Evidence, MapPicture, SampleEvidence
from specwatch_drivers.spectra import Floats, Integers
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model

MAX_SAMPLES = 12
_MAX_MAPS, _MAX_POINTS, _MAX_CURVES, _MAX_NUMBERED = 16, 400, 5, 20
# The maps of a page share this many cells, which keeps it light.
_CELLS_A_PAGE, _MIN_CELLS_A_SIDE = 80 * 80, 20
# Most of an image is holder, which takes no room.
_FINER_FOR_IMAGES, _MAX_CLOSE_UPS = 2, 12


def gather_evidence(samples: Sequence[Sample], model: Model, settings: JudgingSettings) -> Evidence:
    columns = np.linspace(0, model.x.size - 1, min(model.x.size, _MAX_POINTS)).round().astype(int)
    shown = [sample for sample in samples[:MAX_SAMPLES] if sample.examined]
    maps = sum(min(sum(map(_is_map, sample.examined)), _MAX_MAPS) for sample in shown)
    side = max(isqrt(_CELLS_A_PAGE // max(maps, 1)), _MIN_CELLS_A_SIDE)
    return Evidence(
        classes=list(model.classes),
        banned=[name for name in model.banned if name not in settings.permitted],
        x=_short(model.x[columns], 6),
        x_label=X_SYMBOLS[model.x_unit],
        y_label=Y_SYMBOLS[model.y_unit],
        samples=[_sample_evidence(sample, model, columns, side) for sample in shown],
        calibrated_range=model.predictor.calibrated_range,
        limits=(settings.lower_limit, settings.upper_limit),
    )


def _sample_evidence(sample: Sample, model: Model, columns: Integers, side: int) -> SampleEvidence:
    results = sample.results
    suspects, leaning = strongest_hits(results)[:_MAX_NUMBERED], []
    if not suspects.size:
        suspects = np.flatnonzero(results.looks_banned)
        suspects = suspects[np.argsort(-results.margins[suspects], kind="stable")[:_MAX_NUMBERED]]
        leaning = [describe_hit(sample, int(index), model) for index in suspects]
    shown = suspects[:_MAX_CURVES] if suspects.size else _spectra_to_show(sample)
    y = sample.on_grid(shown)
    if model.transfer is not None:
        y = model.transfer.apply(y)
    commonest = np.bincount(results.codes[results.valid], minlength=1).argmax()
    codes = list(dict.fromkeys([*results.codes[suspects[:1]].tolist(), int(commonest)]))
    maps = _map_pictures(sample, suspects, side)
    return SampleEvidence(
        sample_id=sample.sample_id,
        maps=maps,
        close_ups=_close_ups(sample, suspects[:_MAX_CLOSE_UPS]),
        maps_left_out=sum(map(_is_map, sample.examined)) - len(maps),
        measured=[
            Curve(name=_spectrum_name(sample, int(index)), y=_short(row[columns]))
            for index, row in zip(shown, y, strict=True)
        ],
        library=[
            Curve(name=model.classes[code] if model.classes else "all samples", y=_short(typical[columns]))
            for code, typical in zip(codes, model.typical_spectra[codes], strict=True)
        ],
        leaning=leaning,
    )


def _spectra_to_show(sample: Sample) -> Integers:
    """Those that could not be judged if they are more than a few, else any."""
    results = sample.results
    unjudged = np.flatnonzero(~results.judged)
    pool = unjudged if unjudged.size > 0.02 * len(results) and not sample.averaged else np.arange(len(results))
    return pool[:: -(-pool.size // _MAX_CURVES)]


def _spectrum_name(sample: Sample, index: int) -> str:
    run, row = sample.locate(index)
    several_files = any(part.run.file != run.file for part in sample.parts)
    return f"{run.first_number + row} of {run.file}" if several_files else str(run.first_number + row)


def _is_map(part: Part) -> bool:
    return part.run.particles is not None or (part.run.spectra.positions is not None and part.rows.size > 1)


def _map_pictures(sample: Sample, suspects: Integers, side: int) -> list[MapPicture]:
    results, hits = sample.results, sample.results.hits
    maps, start = [], 0
    for part in sample.examined:
        rows = np.arange(start, start := start + part.rows.size)
        if _is_map(part):
            own = {rank: int(at - rows[0]) for rank, at in enumerate(suspects, 1) if rows[0] <= at <= rows[-1]}
            maps.append((part, rows, own))
    # If there are too many, those with the strongest suspects stay.
    kept = sorted(sorted(maps, key=lambda one: min(one[2], default=np.inf))[:_MAX_MAPS], key=lambda one: one[1][0])
    return [
        _map_picture(part, results.take(rows), np.flatnonzero(hits[rows]), own, side)
        if part.run.particles is None
        else image_picture(part.run, hits[rows], own, _FINER_FOR_IMAGES * side)
        for part, rows, own in kept
    ]


def _close_ups(sample: Sample, suspects: Integers) -> list[MapPicture]:
    pictures = []
    for rank, index in enumerate(suspects.tolist() if sample.is_imaged else (), 1):
        run, particle = sample.locate(index)
        if run.particles is not None:
            hits = sample.results.hits[index - particle :][: len(run.particles)]
            pictures.append(close_up(run, hits, rank, particle))
    return pictures


def _map_picture(
    part: Part, results: SpectrumResults, hits: Integers, suspects: dict[int, int], side: int
) -> MapPicture:
    assert part.run.spectra.positions is not None
    positions = part.run.spectra.positions[part.rows]
    (column, columns), (row, rows) = (_cells(positions[:, axis], side) for axis in (0, 1))
    cell, judged = row * columns + column, results.judged
    cells = np.full(rows * columns, NOT_MEASURED)
    # What matters more is painted later, so that it is not hidden in a cell of many points.
    cells[cell[judged]] = results.codes[judged]
    cells[cell[~results.valid]] = INVALID
    cells[cell[results.valid & ~judged]] = UNLIKE
    cells[cell[hits]] = results.codes[hits]
    low, high = positions.min(axis=0).tolist(), positions.max(axis=0).tolist()
    return MapPicture(
        file=part.run.file,
        columns=columns,
        rows=rows,
        cells=cells.tolist(),
        x_range=(low[0], high[0]),
        y_range=(low[1], high[1]),
        points=len(positions),
        merged=int(np.count_nonzero(cells != NOT_MEASURED)) < len(positions),
        numbered={rank: int(cell[point]) for rank, point in suspects.items()},
    )


def _cells(places: Floats, most: int) -> tuple[Integers, int]:
    """Each point's cell along one direction, and how many cells there are."""
    distinct = np.unique(places)
    if distinct.size == 1:
        return np.zeros(places.size, int), 1
    span = distinct[-1] - distinct[0]
    count = round(min(span / np.median(np.diff(distinct)) + 1, most))
    return np.rint((places - distinct[0]) / span * (count - 1)).astype(int), count


def _short(values: Floats, digits: int = 4) -> list[float]:
    largest = float(np.abs(values).max())
    decimals = digits - 1 - int(np.floor(np.log10(largest))) if largest > 1e-30 else 0
    shortened: list[float] = values.astype(np.float64).round(decimals).tolist()
    return shortened
