"""A sample's points as maps in which no particle stands twice. Counted twice, a false hit would confirm itself."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from specwatch.judging.spectrum_groups import Sample
from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.predictors.regression import squared_distances
from specwatch_models.segmentation.particles import Particles

# Two spectra of one particle are this much nearer, in squared distance, than two particles of one class.
_SAME_PARTICLE = 0.25
_MAX_SAME_PLACE_UM = 25
# An analyst measures at most so many chosen points again, each up to three times.
_MAX_CHOSEN, _TIMES = 500, 3


@dataclass(frozen=True, eq=False)
class _File:
    name: str
    indices: Integers  # into the sample's results
    positions: Floats | None
    particles: Particles | None = None  # if it is an image, and all of them are counted


def independent_maps(sample: Sample) -> tuple[list[Integers], list[str]]:
    """Each map's indices into the sample's results, and a warning for each file that repeats points of another."""
    results, warnings = sample.results, []
    maps: list[_File] = []
    # Points that are measured again follow a larger map.
    for file in sorted(_files(sample), key=lambda file: (-file.indices.size, file.name)):
        new = np.ones(file.indices.size, bool)
        for earlier in maps:
            same = _same_particles(results, earlier, file)
            if not (again := new & (same >= 0)).any():
                continue
            new &= ~again
            first, second = earlier.indices[same[again]], file.indices[again]
            # The first measurement stands, unless the second shows more.
            hits, told = results.hits, results.judged | results.looks_banned
            better = (hits[second] & ~hits[first]) | (told[second] & ~told[first])
            earlier.indices[same[again][better]] = second[better]
            count = "the points" if again.all() else f"{np.count_nonzero(again):,} points"
            warnings.append(f"{file.name} repeats {count} of {earlier.name}, which are counted once.")
        if new.any():
            positions = None if file.positions is None else file.positions[new]
            maps.append(file if new.all() else _File(file.name, file.indices[new], positions))
    return [file.indices for file in maps], warnings


def _files(sample: Sample) -> list[_File]:
    files, start = [], 0
    for name, group in groupby(sample.examined, key=lambda part: part.run.file):
        parts = list(group)
        placed = [part.run.spectra.positions[part.rows] for part in parts if part.run.spectra.positions is not None]
        indices = np.arange(start, start := start + sum(part.rows.size for part in parts))
        positions = np.vstack(placed) if len(placed) == len(parts) else None
        files.append(_File(name, indices, positions, parts[0].run.particles if len(parts) == 1 else None))
    return files


def _paired_and_shifted(scores: Floats, partners: Floats) -> tuple[float, float]:
    """The median squared distance of each point from its partner, and from its neighbour's partner."""
    paired, shifted = (np.median(np.square(scores - np.roll(partners, n, axis=0)).sum(axis=1)) for n in (0, 1))
    return float(paired), float(shifted)


def _same_particles(results: SpectrumResults, earlier: _File, later: _File) -> Integers:
    """For each point of the later file, its place in the earlier one, or -1."""
    first, second = (np.nan_to_num(results.scores[file.indices]) for file in (earlier, later))
    # Scores vary by about 1 within a class.
    alike = _SAME_PARTICLE * 2 * first.shape[1]
    if earlier.particles and later.particles and earlier.particles.labels.shape == later.particles.labels.shape:
        # A holder that is imaged again shows the same particles in the same places, though seldom just as many.
        same = np.maximum(earlier.particles.labels.ravel()[later.particles.members[:, 0]], -1)
        if (placed := same >= 0).mean() > 0.5:
            paired, shifted = _paired_and_shifted(second[placed], first[same[placed]])
            if paired <= _SAME_PARTICLE * shifted:
                return same
    if len(first) == len(second):
        paired, shifted = _paired_and_shifted(first, second)
        if paired <= _SAME_PARTICLE * min(shifted, 4 * alike) or (len(first) == 1 and paired < 1e-3):
            return np.arange(len(first))

    suspects = np.flatnonzero(results.looks_banned[earlier.indices] | ~results.judged[earlier.indices])
    if not suspects.size or len(second) > min(_TIMES * suspects.size, len(first) // 2, _MAX_CHOSEN):
        return np.full(len(second), -1)
    squares = squared_distances(second, first[suspects])
    if earlier.positions is None or later.positions is None:
        # Few points that mostly look banned were chosen, and not drawn at random.
        chosen = len(second) <= suspects.size and results.looks_banned[later.indices].mean() >= 0.5
        return np.where((squares.min(axis=1) <= alike) | chosen, suspects[squares.argmin(axis=1)], -1)
    apart = squared_distances(later.positions, earlier.positions[suspects])
    at_a_suspect = apart.min(axis=1) <= _MAX_SAME_PLACE_UM**2
    if at_a_suspect.mean() >= 0.8:
        return np.where(at_a_suspect, suspects[apart.argmin(axis=1)], -1)
    return np.where(squares.min(axis=1) <= alike, suspects[squares.argmin(axis=1)], -1)
