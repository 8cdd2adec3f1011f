"""Figures of merit for classes. As in the feed paper, any banned class counts as the positive."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, stdtrit

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.library.library import Texts


@dataclass(frozen=True)
class Share:
    """A proportion with its 95% interval. One sample gives no interval, and no spectrum no value."""

    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, eq=False)
class Predictions:
    classes: tuple[str, ...]
    is_banned: Mask  # (classes,)
    true: Integers  # (cases,) index into the classes
    predicted: Integers
    samples: Integers
    weights: Floats  # how many cases of the library each stands for

    @classmethod
    def of(
        cls,
        true: Texts,
        predicted: Texts,
        sample_ids: Texts,
        banned: Collection[str] = (),
        weights: Floats | None = None,
    ) -> "Predictions":
        names, codes = np.unique(np.concatenate([true, predicted, np.array(list(banned), str)]), return_inverse=True)
        samples = np.unique(sample_ids, return_inverse=True)[1]
        weights = np.ones(len(true)) if weights is None else weights
        is_banned = np.isin(names, list(banned))
        true_codes, predicted_codes = codes[: 2 * len(true)].reshape(2, -1)
        return cls(tuple(names.tolist()), is_banned, true_codes, predicted_codes, samples, weights)

    @classmethod
    def of_confusion(cls, classes: Sequence[str], counts: Integers, banned: Collection[str] = ()) -> "Predictions":
        """From a published matrix, true classes down. Its samples are unknown, so there are no intervals."""
        true, predicted = np.nonzero(counts)
        is_banned = np.isin(classes, list(banned))
        return cls(
            tuple(classes), is_banned, true, predicted, np.zeros_like(true), counts[true, predicted].astype(float)
        )

    def take(self, rows: Integers | Mask) -> "Predictions":
        return replace(
            self,
            true=self.true[rows],
            predicted=self.predicted[rows],
            samples=self.samples[rows],
            weights=self.weights[rows],
        )

    @property
    def screening(self) -> bool:
        return bool(self.is_banned.any())

    @cached_property
    def truly_banned(self) -> Mask:
        return self.is_banned[self.true]

    @cached_property
    def hit(self) -> Mask:
        return self.is_banned[self.predicted]

    def count(self, cases: Mask | slice = slice(None)) -> int:
        return round(float(self.weights[cases].sum()))

    def confusion(self) -> Integers:
        size = len(self.classes)
        counts = np.bincount(self.true * size + self.predicted, self.weights, size**2)
        return np.rint(counts).astype(int).reshape(size, size)

    @property
    def false_hits(self) -> int:
        return self.count(self.hit & ~self.truly_banned)

    @property
    def misses(self) -> int:
        return self.count(~self.hit & self.truly_banned)

    @property
    def error(self) -> Share:
        return self.share(self.true != self.predicted)

    @property
    def screening_error(self) -> Share:
        """The error between permitted and banned."""
        return self.share(self.hit != self.truly_banned)

    @property
    def precision(self) -> Share:
        return self.share(self.truly_banned, among=self.hit)

    @property
    def recall(self) -> Share:
        return self.share(self.hit, among=self.truly_banned)

    @property
    def specificity(self) -> Share:
        return self.share(~self.hit, among=~self.truly_banned)

    @property
    def f1(self) -> Share:
        # F1 is no proportion, but rises with this one, and so takes its interval from it.
        both = self.share(self.hit & self.truly_banned, among=self.hit | self.truly_banned)
        return Share(*(None if end is None else 2 * end / (1 + end) for end in (both.value, both.low, both.high)))

    def share(self, events: Mask, among: Mask | slice = slice(None)) -> Share:
        """The exact binomial interval, for as many independent cases as the differences between samples allow."""
        events, weights, samples = events[among], self.weights[among], self.samples[among]
        if not events.size:
            return Share(None)
        value = float(weights[events].sum() / weights.sum())
        count = np.count_nonzero(np.bincount(samples))
        if count < 2:
            return Share(value)
        deviations = np.bincount(samples, weights * (events - value)) / weights.sum()
        variance = deviations @ deviations * count / (count - 1)
        cases = float(weights.sum())
        independent = min(cases, value * (1 - value) / variance) if variance > 1e-20 else cases
        # A variance from few samples is itself uncertain.
        independent *= (stdtrit(cases - 1, 0.975) / stdtrit(count - 1, 0.975)) ** 2
        seen, unseen = value * independent, (1 - value) * independent
        low = float(betaincinv(seen, unseen + 1, 0.025)) if events.any() else 0.0
        high = 1.0 if events.all() else float(betaincinv(seen + 1, unseen, 0.975))
        return Share(value, low, high)
