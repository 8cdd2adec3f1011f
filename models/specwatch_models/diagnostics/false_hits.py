"""What false hits a clean sample gives, learned from library samples that were held out of training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.stored import Array, Stored

MARGINS = np.linspace(0, 20, 401)
# A spectrum that a banned class loses by less than this is a near miss.
NEAR = 0.75
# Of each class, so many of the spectra nearest the banned side describe its tail.
_TAIL = 30
# Samples of one ingredient differ at least this much in their rate of false hits (variance over mean squared).
_MIN_DISPERSION = 0.25


@dataclass(frozen=True)
class FalseHitRates:
    rates: Floats  # (classes, MARGINS) share of a class's spectra that a banned class beats it by so much
    near_misses: Floats  # (classes,) share of a class's spectra
    dispersions: Floats  # (classes,) variance of a new sample's rate, over its mean squared
    confusion: Floats  # (classes, classes) how each class's spectra are named when they are no hit
    permitted: Mask  # (classes,)
    surprise: float  # rate of hits too rare for a library of this size to have shown
    recall: float  # share of banned spectra that are hits


class FalseHits(Stored):
    is_banned: Array  # (classes,)
    confusion: Array  # (true classes, given classes) held-out spectra
    sample_codes: Array  # (samples,) the class of each
    sample_sizes: Array  # (samples,) held-out spectra
    # Of each class, the spectra nearest the banned side.
    margins: Array  # (spectra, banned) by how much each banned class beats the spectrum's true class
    samples: Array
    weights: Array

    @cached_property
    def _known(self) -> dict[bytes, FalseHitRates]:
        return {}

    def rates(self, still_banned: Mask) -> FalseHitRates:
        """For a line of feed that bans these of the model's banned classes."""
        key = still_banned.tobytes()
        if key not in self._known:
            self._known[key] = self._work_out(still_banned)
        return self._known[key]

    def _work_out(self, still_banned: Mask) -> FalseHitRates:
        margins = self.margins[:, still_banned].max(axis=1).astype(np.float64)
        permitted = ~self.is_banned
        permitted[np.flatnonzero(self.is_banned)[~still_banned]] = True
        codes, totals = self.sample_codes[self.samples], self.confusion.sum(axis=1)
        rates, dispersions = np.zeros((permitted.size, MARGINS.size)), np.full(permitted.size, 1.0)
        for code in np.flatnonzero(permitted & (totals > 0)):
            own = np.flatnonzero(codes == code)
            own = own[np.argsort(-margins[own])]
            rates[code], counted = _tail_rates(margins[own], self.weights[own], totals[code])
            tail = own[:counted]
            in_tail = np.bincount(self.samples[tail], self.weights[tail], self.sample_codes.size)
            of_class = self.sample_codes == code
            dispersions[code] = _dispersion(in_tail[of_class], self.sample_sizes[of_class])

        # A little of every name, so that no composition is impossible.
        confusion = (self.confusion + 0.5 * np.eye(permitted.size) + 0.01) * permitted
        banned = self.confusion[~permitted]
        return FalseHitRates(
            rates=rates,
            near_misses=np.bincount(codes, self.weights * is_near_miss(margins), totals.size) / np.maximum(totals, 1),
            dispersions=dispersions,
            confusion=confusion / confusion.sum(axis=1, keepdims=True),
            permitted=permitted,
            surprise=1 / (float(totals[permitted].sum()) + 1),
            recall=float((banned[:, ~permitted].sum() + 0.5) / (banned.sum() + 0.5)),
        )


def is_near_miss(margins: Floats) -> Mask:
    return (margins > -NEAR) & (margins <= 0)


def fit_false_hits(
    margins: Floats, codes: Integers, predicted: Integers, samples: Integers, weights: Floats, is_banned: Mask
) -> FalseHits:
    """From each held-out spectrum's margins, true class, given class, sample and weight."""
    classes = is_banned.size
    worst = margins.max(axis=1)
    kept = is_banned[codes] | (worst > -NEAR)
    for code in range(classes):
        own = np.flatnonzero(codes == code)
        kept[own[np.argsort(-worst[own])[: 5 * _TAIL]]] = True
    # A sample whose spectra carry several labels counts once for each.
    numbers, samples = np.unique(samples * classes + codes, return_inverse=True)
    return FalseHits(
        is_banned=is_banned,
        confusion=np.bincount(codes * classes + predicted, weights, classes**2).reshape(classes, classes),
        sample_codes=numbers % classes,
        sample_sizes=np.bincount(samples, weights),
        margins=margins[kept],
        samples=samples[kept].astype(np.int32),
        weights=weights[kept].astype(np.float32),
    )


def _tail_rates(margins: Floats, weights: Floats, total: float) -> tuple[Floats, int]:
    """Rates at MARGINS from a class's descending margins, and how many spectra the rate of hits rests on.

    Counted where there are enough to count; beyond, an exponential tail whose scale is itself uncertain.
    """
    tail = int(np.clip(margins.size // 4, 1, _TAIL))
    start = margins[tail] if margins.size > tail else margins[-1] - 1
    scale = max(float(np.average(margins[:tail], weights=weights[:tail])) - start, 0.05)
    beyond = weights[:tail].sum() / total * (1 + np.maximum(MARGINS - start, 0) / (tail * scale)) ** -tail
    # Far past the furthest spectrum seen, the tail thins like a normal one; `surprise` covers what is left.
    beyond *= np.exp(-np.square(np.maximum(MARGINS - margins[0], 0) / (3 * scale)))
    counted = np.concatenate([[0], np.cumsum(weights)])[np.searchsorted(-margins, -MARGINS, side="right")] / total
    return np.where(start > MARGINS, counted, beyond), max(tail, int(np.count_nonzero(margins > 0)))


def _dispersion(counts: Floats, sizes: Floats) -> float:
    """From each sample's count of spectra in the tail. Few samples leave the mean rate uncertain too."""
    expected = sizes * counts.sum() / sizes.sum()
    excess = np.square(counts - expected).sum() * sizes.size / max(sizes.size - 1, 1) - expected.sum()
    between = max(float(excess / np.square(expected).sum()), _MIN_DISPERSION)
    return between * (1 + 2 / sizes.size) + 1 / max(float(counts.sum()), 1)
