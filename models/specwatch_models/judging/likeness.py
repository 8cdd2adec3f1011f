"""How far a spectrum lies from the library. An SVM names a class for anything, so this decides whether to listen.

It looks at the spectrum itself, not at the recipe's features, which may have discarded what is foreign.
"""

from collections.abc import Sequence

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.preprocessing.baseline import Detrend
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.step import divide_rows
from specwatch_models.stored import Array, Stored

_MOST_COMPONENTS = 24
_SAMPLES_PER_COMPONENT = 4
# A class's own spread counts as much as that of all classes once it has this many spectra.
_PRIOR_SPECTRA = 30
_PRIOR_SAMPLES = 2
# Spectra this many times weaker or stronger than any in the library are in other units, or of something else.
_STRENGTH_FACTOR = 2.5


class ShapeSpace(Stored):
    """Principal components of the library's spectra, each detrended and of length 1, and each class's cloud."""

    detrend: Detrend
    mean: Array  # (points,)
    loadings: Array  # (points, components)
    centres: Array  # (classes, components)
    whiteners: Array  # (classes, components, components)

    def measure(self, y: Floats, codes: Integers) -> tuple[Floats, Floats]:
        """Give (spectra, 2) logarithms of the residual and the Mahalanobis distance, and each one's strength."""
        shapes, strength = _shapes(self.detrend, y)
        shapes -= self.mean
        scores = shapes @ self.loadings
        shapes -= scores @ self.loadings.T
        whitened = np.einsum("ijk,ik->ij", self.whiteners[codes], scores - self.centres[codes])
        squares = np.column_stack([np.einsum("ij,ij->i", part, part) for part in (shapes, whitened)])
        return 0.5 * np.log(squares + 1e-10), strength


class Likeness(Stored):
    space: ShapeSpace
    limits: Array  # (classes, 2) logarithms, as from `measure`
    strength_range: tuple[float, float]
    level_range: tuple[float, float]
    # The share of the library's own spectra that lie past the limits when their sample is held out.
    unlike_rate: float

    def distances(self, y: Floats, codes: Integers) -> Floats:
        """Each spectrum's distance from the class that it was given. Above 1 it is unlike the library."""
        measures, strength = self.space.measure(y, codes)
        distance = np.exp((measures - self.limits[codes]).max(axis=1))
        weakest, strongest = self.strength_range
        low, high = self.level_range
        outside = np.maximum(np.abs(y.mean(axis=1) - (low + high) / 2) / ((high - low) / 2), strength / strongest)
        outside = np.maximum(outside, weakest / (strength + 1e-30))
        # Wrong units are no near miss, however little they pass these wide limits.
        return np.where(outside > 1, np.maximum(distance, np.minimum(10 * outside, 1e6)), distance)


def fit_likeness(
    x: Floats,
    y: Floats,
    codes: Integers,
    samples: Integers,
    weights: Floats,
    held_out: Sequence[tuple[Integers, Integers]],
    *,
    of_maps: bool,
) -> Likeness:
    """Set the limits from `held_out`: for each fold, its rows and the classes that they were given there."""
    classes = int(codes.max()) + 1
    detrend = Detrend().fit(x, y)
    shapes, strength = _shapes(detrend, y)
    independent = len(y) if of_maps else np.unique(samples).size
    components = int(np.clip(independent // _SAMPLES_PER_COMPONENT, 1, min(_MOST_COMPONENTS, max(1, x.size // 4))))

    parts = []
    for rows, given in held_out:
        kept = np.ones(len(y), bool)
        kept[rows] = False
        space = _fit_space(detrend, shapes[kept], codes[kept], weights[kept], classes, components)
        # A class that the fold never saw shows how foreign material behaves, not how the library's does.
        known = np.isin(codes[rows], codes[kept])
        parts.append((space.measure(y[rows[known]], given[known])[0], given[known], rows[known]))
    measures, given, rows = (np.concatenate(part) for part in zip(*parts, strict=True))
    limits = np.column_stack(
        [_limits(column, given, samples[rows], weights[rows], classes, of_maps) for column in measures.T]
    )

    level = y.mean(axis=1)
    slack = max(float(np.ptp(level)), 2 * float(np.median(strength)), 1e-12)
    return Likeness(
        space=_fit_space(detrend, shapes, codes, weights, classes, components),
        limits=limits.astype(np.float32),
        strength_range=(float(strength.min()) / _STRENGTH_FACTOR, float(strength.max()) * _STRENGTH_FACTOR + 1e-12),
        level_range=(float(level.min()) - slack, float(level.max()) + slack),
        unlike_rate=float(np.average((measures > limits[given]).any(axis=1), weights=weights[rows])),
    )


def _shapes(detrend: Detrend, y: Floats) -> tuple[Floats, Floats]:
    detrended = detrend.apply(y.astype(np.float32, copy=False))
    length = np.sqrt(np.einsum("ij,ij->i", detrended, detrended))
    return divide_rows(detrended, length), length / np.sqrt(y.shape[1])


def _fit_space(
    detrend: Detrend, shapes: Floats, codes: Integers, weights: Floats, classes: int, components: int
) -> ShapeSpace:
    mean = np.average(shapes, axis=0, weights=weights).astype(np.float32)
    # Rare classes weigh more, so that the components describe them too.
    emphasis = np.sqrt(weights / np.sqrt(np.bincount(codes, weights)[codes])).astype(np.float32)
    centred = shapes - mean
    loadings = principal_axes(centred * emphasis[:, None], components)[0].astype(np.float32)
    scores = (centred @ loadings).astype(np.float64)
    size = loadings.shape[1]

    centres, scatters = np.zeros((classes, size)), np.zeros((classes, size, size))
    counts = np.bincount(codes, minlength=classes)
    for code in np.flatnonzero(counts):
        own = codes == code
        centres[code] = np.average(scores[own], axis=0, weights=weights[own])
        deviations = (scores[own] - centres[code]) * np.sqrt(weights[own] / weights[own].mean())[:, None]
        scatters[code] = deviations.T @ deviations
    freedom = np.maximum(counts - 1, 0)
    pooled = scatters.sum(axis=0) / max(freedom.sum(), 1)
    # Few spectra leave directions without any spread, in which every new one would be far out.
    pooled += np.eye(size) * (np.trace(pooled) / max(size, 1) / max(freedom.sum(), 1) * 2 + 1e-9)
    covariances = (scatters + _PRIOR_SPECTRA * pooled) / (freedom + _PRIOR_SPECTRA)[:, None, None]
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    return ShapeSpace(
        detrend=detrend,
        mean=mean,
        loadings=loadings,
        centres=centres.astype(np.float32),
        whiteners=whiteners.astype(np.float32),
    )


def _limits(values: Floats, given: Integers, samples: Integers, weights: Floats, classes: int, of_maps: bool) -> Floats:
    """For each class, the value that few of its held-out spectra pass. Stray library spectra do not stretch it."""

    def quantile(of: Floats, share: float, rows: Integers | slice = slice(None)) -> float:
        return float(np.quantile(of[rows], share, weights=weights[rows], method="inverted_cdf"))

    members = [np.flatnonzero(given == code) for code in range(classes)]
    middles = np.full(classes, quantile(values, 0.5))
    for code, rows in enumerate(members):
        if rows.size:
            seen = rows.size if of_maps else np.unique(samples[rows]).size
            middles[code] += (quantile(values, 0.5, rows) - middles[code]) * seen / (seen + _PRIOR_SAMPLES)
    excess = values - middles[given]

    def reach(rows: Integers | slice, seen: int) -> float:
        spread = max((quantile(excess, 0.9, rows) - quantile(excess, 0.5, rows)) / 1.28, 0.05)
        usual = spread * (2.8 + 12 / seen)
        return float(np.clip(quantile(excess, 0.997, rows), usual, usual * (2.5 if of_maps else 1.1)))

    reaches = np.full(classes, reach(slice(None), len(values) if of_maps else np.unique(samples).size))
    for code, rows in enumerate(members):
        if of_maps and rows.size >= 200:
            reaches[code] = max(reaches[code], reach(rows, rows.size))
    return middles + reaches
