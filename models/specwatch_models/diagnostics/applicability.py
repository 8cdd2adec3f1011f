"""How far a spectrum lies from the library. An SVM names a class for anything, so this decides whether to listen.

It looks at the spectrum itself, not at the recipe's features, which may have discarded what is foreign.
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import Field

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.preprocessing.baseline import Detrend
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.savitzky_golay import SavitzkyGolay
from specwatch_models.preprocessing.step import divide_rows
from specwatch_models.stored import Array, Stored

_MAX_COMPONENTS = 24
_SAMPLES_PER_COMPONENT = 4
_SLOPE_WINDOW = 0.02  # of the axis
# A class's own spread counts as much as that of all classes once it has this many spectra.
_PRIOR_SPECTRA = 30
_PRIOR_SAMPLES = 2
# Stray library spectra may stretch a limit to three times the usual distance, and no further.
_WIDEST_REACH = 1.1
# Spectra this many times weaker or stronger than any in the library are in other units, or of something else.
_STRENGTH_FACTOR = 2.5


class PCASubspace(Stored):
    """One view of the library: principal components of its spectra, each of length 1, and each class's cloud."""

    step: Detrend | SavitzkyGolay = Field(discriminator="step")
    mean: Array  # (points,)
    loadings: Array  # (points, components)
    centres: Array  # (classes, components)
    whiteners: Array  # (classes, components, components)

    def measure(self, shapes: Floats, codes: Integers) -> Floats:
        """(spectra, 2) logarithms of the residual, and of the Mahalanobis distance from the class."""
        residuals = shapes - self.mean
        scores = residuals @ self.loadings
        residuals -= scores @ self.loadings.T
        whitened = np.einsum("ijk,ik->ij", self.whiteners[codes], scores - self.centres[codes])
        squares = np.column_stack([np.einsum("ij,ij->i", part, part) for part in (residuals, whitened)])
        logarithms: Floats = 0.5 * np.log(squares + 1e-10)
        return logarithms


class Domain(Stored):
    limits: Array  # (classes, measures) logarithms of distances
    strength_range: tuple[float, float]
    level_range: tuple[float, float]
    # The share of the library's own spectra that lie past the limits when their sample is held out.
    unlike_rate: float

    def measure(self, y: Floats, codes: Integers) -> Floats:
        """(spectra, measures) by how much each passes its limit, for spectra that were given these classes."""
        raise NotImplementedError

    def widened(self, allowances: Sequence[float]) -> Self:
        """With each limit multiplied by its allowance."""
        return self.model_copy(update={"limits": (self.limits + np.log(allowances or 1)).astype(np.float32)})

    def distance_by_size(self, y: Floats, strength: Floats) -> Floats:
        """Wrong units are no near miss, however little they pass these wide limits."""
        (weakest, strongest), (low, high) = self.strength_range, self.level_range
        outside = np.maximum(np.abs(y.mean(axis=1) - (low + high) / 2) / ((high - low) / 2), strength / strongest)
        outside = np.maximum(outside, weakest / (strength + 1e-30))
        return np.where(outside > 1, np.minimum(10 * outside, 1e6), 0)


def size_ranges(y: Floats, strength: Floats, min_slack: float) -> dict[str, Any]:
    level = y.mean(axis=1)
    slack = max(float(np.ptp(level)), min_slack, 1e-12)
    return {
        "strength_range": (float(strength.min()) / _STRENGTH_FACTOR, float(strength.max()) * _STRENGTH_FACTOR + 1e-12),
        "level_range": (float(level.min()) - slack, float(level.max()) + slack),
    }


class ApplicabilityDomain(Domain):
    """For models that name or measure a pure material. A screening model's detector also allows for blends."""

    # The detrended spectrum shows foreign broad bands, and its slope the narrow ones that a baseline would hide.
    spaces: tuple[PCASubspace, ...]

    def measure(self, y: Floats, codes: Integers) -> Floats:
        return self._measure(y, codes)[0]

    def distances(self, y: Floats, codes: Integers) -> Floats:
        """Each spectrum's distance from the class that it was given. Above 1 it is unlike the library."""
        excess, strength = self._measure(y, codes)
        return np.asarray(np.maximum(np.exp(excess.max(axis=1)), self.distance_by_size(y, strength)))

    def _measure(self, y: Floats, codes: Integers) -> tuple[Floats, Floats]:
        views = [_shapes(space.step, y) for space in self.spaces]
        measures = [space.measure(shapes, codes) for space, (shapes, _) in zip(self.spaces, views, strict=True)]
        return np.hstack(measures) - self.limits[codes], views[0][1]


def fit_applicability_domain(
    x: Floats,
    y: Floats,
    codes: Integers,
    samples: Integers,
    weights: Floats,
    held_out: Sequence[tuple[Integers, Integers]],
    *,
    of_maps: bool,
) -> ApplicabilityDomain:
    """Set the limits from `held_out`: for each fold, its rows and the classes that they were given there."""
    classes = int(codes.max()) + 1
    independent = len(y) if of_maps else np.unique(samples).size
    components = int(np.clip(independent // _SAMPLES_PER_COMPONENT, 1, min(_MAX_COMPONENTS, max(1, x.size // 4))))
    steps: list[Detrend | SavitzkyGolay] = [Detrend().fit(x, y)]
    if x.size >= 20:
        window = int(np.clip(_SLOPE_WINDOW * x.size, 7, 200)) | 1
        steps.append(SavitzkyGolay(window=window, derivative=1).fit(x, y))

    folds = []
    for rows, predicted in held_out:
        kept = np.delete(np.arange(len(y)), rows)
        # A class that the fold never saw shows how foreign material behaves, not how the library's does.
        known = np.isin(codes[rows], codes[kept])
        folds.append((kept, rows[known], predicted[known]))
    tested, named = (np.concatenate([fold[part] for fold in folds]) for part in (1, 2))

    spaces, measured = [], []
    for step in steps:
        shapes = _shapes(step, y)[0]
        spaces.append(_fit_space(step, shapes, codes, weights, classes, components))
        measured.append(
            np.vstack(
                [
                    _fit_space(step, shapes[kept], codes[kept], weights[kept], classes, components).measure(
                        shapes[rows], predicted
                    )
                    for kept, rows, predicted in folds
                ]
            )
        )
    measures = np.hstack(measured)
    limits = np.column_stack(
        [_limits(column, named, samples[tested], weights[tested], classes, of_maps) for column in measures.T]
    )

    strength = _shapes(steps[0], y)[1]
    return ApplicabilityDomain(
        spaces=tuple(spaces),
        limits=limits.astype(np.float32),
        **size_ranges(y, strength, 2 * float(np.median(strength))),
        unlike_rate=float(np.average((measures > limits[named]).any(axis=1), weights=weights[tested])),
    )


def _shapes(step: Detrend | SavitzkyGolay, y: Floats) -> tuple[Floats, Floats]:
    """The treated spectra at length 1, and their root mean square before that."""
    treated = step.apply(y.astype(np.float32, copy=False))
    length = np.sqrt(np.einsum("ij,ij->i", treated, treated))
    return divide_rows(treated, length), length / np.sqrt(y.shape[1])


def _fit_space(
    step: Detrend | SavitzkyGolay, shapes: Floats, codes: Integers, weights: Floats, classes: int, components: int
) -> PCASubspace:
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
    return PCASubspace(
        step=step,
        mean=mean,
        loadings=loadings,
        centres=centres.astype(np.float32),
        whiteners=whiteners.astype(np.float32),
    )


def _limits(
    values: Floats, predicted: Integers, samples: Integers, weights: Floats, classes: int, of_maps: bool
) -> Floats:
    """For each class, the value that few of its held-out spectra pass. Stray library spectra do not stretch it."""

    def quantile(of: Floats, share: float, rows: Integers | slice = slice(None)) -> float:
        return float(np.quantile(of[rows], share, weights=weights[rows], method="inverted_cdf"))

    members = [np.flatnonzero(predicted == code) for code in range(classes)]
    middles = np.full(classes, quantile(values, 0.5))
    for code, rows in enumerate(members):
        if rows.size:
            seen = rows.size if of_maps else np.unique(samples[rows]).size
            middles[code] += (quantile(values, 0.5, rows) - middles[code]) * seen / (seen + _PRIOR_SAMPLES)
    excess = values - middles[predicted]

    def reach(rows: Integers | slice, seen: int) -> float:
        spread = max((quantile(excess, 0.75, rows) - quantile(excess, 0.25, rows)) / 1.35, 0.05)
        usual = spread * (2.4 + 12 / seen)
        # A map may have a few odd points, so its limit follows the tail. A lone spectrum gets no such benefit.
        widest = 4 * usual if of_maps else max(usual, min(2 * usual, _WIDEST_REACH))
        return float(np.clip(quantile(excess, 0.998, rows), usual, widest))

    reaches = np.full(classes, reach(slice(None), len(values) if of_maps else np.unique(samples).size))
    for code, rows in enumerate(members):
        if of_maps and rows.size >= 200:
            reaches[code] = max(reaches[code], reach(rows, rows.size))
            # Many points of few samples show how particles differ, but not how the next sample will.
            reaches[code] *= 1 + 1 / (np.unique(samples[rows]).size + 3)
    limits: Floats = middles + reaches
    return limits
