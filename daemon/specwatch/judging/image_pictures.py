"""An image reduced to what its page draws: the whole, and each suspect enlarged."""

import numpy as np

from specwatch.judging.runs import Run
from specwatch.verdicts.evidence import INVALID, NOT_MEASURED, UNLIKE, MapPicture
from specwatch_drivers.spectra import Integers, Mask

_MAX_CLOSE_UP_CELLS, _MIN_CLOSE_UP_PIXELS = 40, 15


def image_picture(run: Run, hits: Mask, suspects: dict[int, int], side: int) -> MapPicture:
    """`suspects` are particles by their ranks."""
    assert run.particles is not None
    rows, columns = run.particles.labels.shape
    return _picture(run, hits, hits, suspects, range(rows), range(columns), side)


def close_up(run: Run, hits: Mask, rank: int, particle: int) -> MapPicture:
    assert run.particles is not None
    size = max(round(2.6 * np.sqrt(run.particles.areas[particle])), _MIN_CLOSE_UP_PIXELS)
    spans = []
    for centre, length in zip(run.particles.centres[particle][::-1], run.particles.labels.shape, strict=True):
        start = max(min(round(centre) - size // 2, length - size), 0)
        spans.append(range(start, min(start + size, length)))
    own = np.arange(hits.size) == particle
    return _picture(run, hits, own, {rank: particle}, spans[0], spans[1], _MAX_CLOSE_UP_CELLS)


def _picture(
    run: Run, hits: Mask, outlined: Mask, suspects: dict[int, int], rows: range, columns: range, side: int
) -> MapPicture:
    particles, results = run.particles, run.results
    assert particles is not None
    assert results is not None
    codes = np.where(results.judged | hits, results.codes, np.where(results.valid, UNLIKE, INVALID))
    step = -(-max(len(rows), len(columns)) // side)
    seen = particles.labels[rows.start : rows.stop : step, columns.start : columns.stop : step].copy()

    def cells_of(pixels: Integers) -> Integers:
        row, column = np.divmod(pixels, particles.image.columns)
        inside = (row >= rows.start) & (row < rows.stop) & (column >= columns.start) & (column < columns.stop)
        return np.where(inside, (row - rows.start) // step * seen.shape[1] + (column - columns.start) // step, -1)

    # However small, a banned particle keeps a cell.
    banned = np.flatnonzero(hits)
    cells = cells_of(particles.members[banned, 0])
    seen.ravel()[cells[cells >= 0]] = banned[cells >= 0]
    first, last = particles.position_of(np.array([[columns[0], rows[0]], [columns[-1], rows[-1]]])).round(2).tolist()
    numbered = cells_of(particles.members[list(suspects.values()), 0]).tolist()
    return MapPicture(
        file=run.file,
        columns=seen.shape[1],
        rows=seen.shape[0],
        # The last two are for missing pixels and the holder.
        cells=np.r_[codes, INVALID, NOT_MEASURED][seen].ravel().tolist(),
        x_range=(first[0], last[0]),
        y_range=(first[1], last[1]),
        points=len(rows) * len(columns),
        merged=step > 1,
        numbered={rank: max(cell, 0) for rank, cell in zip(suspects, numbered, strict=True)},
        particles=len(particles),
        unit="µm" if particles.image.pixel_um else "pixels",
        top_down=run.spectra.origin.format == "ENVI",
        outlined=np.flatnonzero(np.r_[outlined, False, False][seen]).tolist(),
    )
