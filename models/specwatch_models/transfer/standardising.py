"""Fitting a transfer to samples that were measured on both instruments.

Piecewise direct standardisation (Wang, Veltkamp and Kowalski, 1991) gives every point a free filter, which a few
samples cannot determine: it learns how each was packed, and amplifies noise. Here the filters are those that optics
explain, and they change slowly along the axis. Direct standardisation, held back by a penalty, takes what is left.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from specwatch_drivers.spectra import Floats
from specwatch_models.predictors.transfer import Transfer
from specwatch_models.preprocessing.components import principal_axes
from specwatch_models.preprocessing.savitzky_golay import SavitzkyGolay

_FOLDS = 10
_MAX_PATTERNS = 20
_FILTER_WINDOWS = (5, 15)


@dataclass(frozen=True)
class Flexibility:
    stretches: int  # of the axis, each with its own optics; 0 for none
    penalty: float | None  # on the patterns; None for none

    @property
    def handicap(self) -> float:
        """A flexible transfer must win clearly, as it goes wrong on samples unlike the few that it learned from.

        A real difference in optics cuts the error severalfold, while luck gives up to a quarter.
        """
        optics = {0: 1.0, 1: 1.05}.get(self.stretches, 1.25)
        return optics * (1.3 * self.penalty**-0.02 if self.penalty else 1)

    def describe(self) -> str:
        parts = ["offset"]
        if self.stretches:
            parts.append("gain, shift and band width" + (", varying along the axis" if self.stretches > 1 else ""))
        if self.penalty:
            parts.append(f"direct standardisation with penalty {self.penalty:g}")
        return "; ".join(parts)


_STRETCHES, _PENALTIES = (0, 1, 8), (None, 1e-1, 1e-2, 1e-3, 1e-4)


def choose_transfer(second: Floats, first: Floats, answers: Callable[[Floats], Floats]) -> tuple[Transfer, Flexibility]:
    """Both are (samples, points). `answers` gives the numbers that the model makes of spectra, a row for each."""
    held_out: dict[Flexibility, list[Floats]] = {}
    for rows in np.array_split(np.arange(len(first)), min(_FOLDS, len(first))):
        for flexibility, transfer in _transfers(np.delete(second, rows, axis=0), np.delete(first, rows, axis=0)):
            held_out.setdefault(flexibility, []).append(transfer.apply(second[rows]))

    wanted = answers(first)

    def error(flexibility: Flexibility) -> float:
        moved = np.vstack(held_out[flexibility])
        # The answers matter most, but are few. The bands' shapes steady the choice, and a baseline does not sway it.
        both = np.linalg.norm(answers(moved) - wanted) * np.linalg.norm(bands(moved - first))
        return flexibility.handicap * float(np.sqrt(both))

    chosen = min(held_out, key=error)
    return dict(_transfers(second, first))[chosen], chosen


def _transfers(second: Floats, first: Floats) -> Iterator[tuple[Flexibility, Transfer]]:
    points = first.shape[1]
    offset = Transfer(
        second_mean=second.mean(axis=0),
        first_mean=first.mean(axis=0),
        gain=np.ones(points),
        amounts=np.zeros((0, points)),
        patterns=np.zeros((points, 0)),
        corrections=np.zeros((0, points)),
    )
    for stretches in _STRETCHES:
        optics = _with_optics(offset, second, first, stretches) if stretches else offset
        moved = optics.apply(second)
        patterns, squares = principal_axes(moved - offset.first_mean, _MAX_PATTERNS)
        overlaps = ((moved - offset.first_mean) @ patterns).T @ (first - moved)
        for penalty in _PENALTIES:
            transfer = optics
            if penalty:
                corrections = overlaps / (squares + penalty * squares.sum() / len(first))[:, None]
                transfer = optics.model_copy(update={"patterns": patterns, "corrections": corrections})
            yield Flexibility(stretches, penalty), transfer


def _with_optics(offset: Transfer, second: Floats, first: Floats, stretches: int) -> Transfer:
    centred, points = second - offset.second_mean, first.shape[1]
    filters = tuple(
        SavitzkyGolay(window=window, derivative=derivative).fit(offset.gain, centred)
        for window in _FILTER_WINDOWS
        for derivative in (1, 2)
        if 2 * window < points
    )
    effects = bands(np.array([centred, *(each.apply(centred) for each in filters)]))
    difference = bands(first - offset.first_mean - centred)
    products = _pooled(np.einsum("asp,bsp->pab", effects, effects), stretches)
    overlaps = _pooled(np.einsum("asp,sp->pa", effects, difference), stretches)
    # Where the samples hardly differ there is nothing to learn, and the amounts stay near 0.
    ridge = 1e-3 * np.diag(products.mean(axis=0)) + 1e-300
    amounts = np.linalg.solve(products + np.diag(ridge), overlaps[..., None])[..., 0].T
    return offset.model_copy(update={"gain": 1 + amounts[0], "filters": filters, "amounts": amounts[1:]})


def bands(y: Floats) -> Floats:
    """Less the slow baseline, which differs each time that a sample is presented."""
    return y - _smoothed(y, max(5, y.shape[-1] // 16), -1)


def _pooled(values: Floats, stretches: int) -> Floats:
    """For each point, the mean of (points, ...) over the stretch around it."""
    if stretches == 1:
        return np.broadcast_to(values.mean(axis=0), values.shape)
    return _smoothed(values, max(5, len(values) // stretches), 0)


def _smoothed(values: Floats, width: int, axis: int) -> Floats:
    # Twice, so that the result has no corners for a derivative to find.
    smooth: Floats = uniform_filter1d(uniform_filter1d(values, width | 1, axis), width | 1, axis)
    return smooth
