"""Reducing a sample to what its page draws."""

from collections.abc import Sequence

import numpy as np

from specwatch.judging.grouping import Part, Sample
from specwatch.judging.samples import strongest_hits
from specwatch.verdicts.evidence import INVALID, NOT_MEASURED, UNLIKE, Curve, Evidence, MapPicture, SampleEvidence
from specwatch_drivers.spectra import Floats, Integers
from specwatch_drivers.units import X_SYMBOLS, Y_SYMBOLS
from specwatch_models.model import Model

MOST_SAMPLES = 12
_MOST_MAPS, _MOST_CELLS, _MOST_POINTS, _MOST_CURVES = 16, 120, 400, 5


def gather_evidence(samples: Sequence[Sample], model: Model, permitted: Sequence[str]) -> Evidence:
    columns = np.unique(np.linspace(0, model.x.size - 1, min(model.x.size, _MOST_POINTS)).round().astype(int))
    return Evidence(
        classes=list(model.classes),
        banned=[name for name in model.banned if name not in permitted],
        x=_short(model.x[columns], 6),
        x_label=X_SYMBOLS[model.x_unit],
        y_label=Y_SYMBOLS[model.y_unit],
        samples=[_sample_evidence(sample, model, columns) for sample in samples[:MOST_SAMPLES] if sample.examined],
    )


def _sample_evidence(sample: Sample, model: Model, columns: Integers) -> SampleEvidence:
    findings = sample.findings
    shown, kind = strongest_hits(findings)[:_MOST_CURVES], "Hit"
    if not shown.size:
        unjudged = np.flatnonzero(~findings.judged)
        pool = unjudged if unjudged.size > 0.02 * len(findings) and not sample.averaged else np.arange(len(findings))
        shown, kind = pool[:: -(-pool.size // _MOST_CURVES)], "Spectrum"
    y = sample.on_grid(shown)
    if model.transfer is not None:
        y = model.transfer.apply(y)
    located = [sample.locate(int(index)) for index in shown]
    several_files = len({part.run.file for part in sample.parts}) > 1
    names = [f"{kind} {run.first_number + row}" + (f" of {run.file}" if several_files else "") for run, row in located]
    if kind == "Hit":
        names = [name.replace("Hit", "Hit: spectrum", 1) for name in names]
    commonest = np.bincount(findings.codes[findings.valid], minlength=1).argmax()
    codes = list(dict.fromkeys([*findings.codes[shown].tolist()[:1], int(commonest), *findings.codes[shown].tolist()]))
    return SampleEvidence(
        sample_id=sample.sample_id,
        maps=[
            _map_picture(part, part.run.spectra.positions[part.rows])
            for part in sample.examined[:_MOST_MAPS]
            if part.run.spectra.positions is not None and part.rows.size > 1
        ],
        measured=[Curve(name=name, y=_short(row[columns])) for name, row in zip(names, y, strict=True)],
        library=[
            Curve(name=model.classes[code] if model.classes else "Library mean", y=_short(typical[columns]))
            for code, typical in zip(codes[:3], model.typical_spectra[codes[:3]], strict=True)
        ],
    )


def _map_picture(part: Part, positions: Floats) -> MapPicture:
    assert part.run.findings is not None
    findings = part.run.findings.take(part.rows)
    (column, columns), (row, rows) = (_cells(positions[:, axis]) for axis in (0, 1))
    shown = np.where(findings.judged | findings.hits, findings.codes, np.where(findings.valid, UNLIKE, INVALID))
    cells = np.full(rows * columns, NOT_MEASURED)
    # Hits are painted last, so that none is hidden in a cell of many points.
    for layer in (~findings.hits, findings.hits):
        cells[(row * columns + column)[layer]] = shown[layer]
    low, high = positions.min(axis=0).tolist(), positions.max(axis=0).tolist()
    return MapPicture(
        file=part.run.file,
        columns=columns,
        rows=rows,
        cells=cells.tolist(),
        x_range=(low[0], high[0]),
        y_range=(low[1], high[1]),
        points=len(positions),
    )


def _cells(places: Floats) -> tuple[Integers, int]:
    """Each point's cell along one direction, and how many cells there are."""
    distinct = np.unique(places)
    if distinct.size == 1:
        return np.zeros(places.size, int), 1
    span = distinct[-1] - distinct[0]
    count = int(min(round(span / np.median(np.diff(distinct))) + 1, _MOST_CELLS))
    return np.rint((places - distinct[0]) / span * (count - 1)).astype(int), count


def _short(values: Floats, digits: int = 4) -> list[float]:
    largest = float(np.abs(values).max())
    decimals = digits - 1 - int(np.floor(np.log10(largest))) if largest > 1e-30 else 0
    shortened: list[float] = values.astype(np.float64).round(decimals).tolist()
    return shortened
