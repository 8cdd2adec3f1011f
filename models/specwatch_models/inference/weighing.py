"""How likely each banned share of a sample's particles is, from the likelihood ratios of all its spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats, Mask
from specwatch_models.detection.calibration import ambiguity_of, damp
from specwatch_models.detection.detector import MAX_UNLIKE_RATIO, Detector
from specwatch_models.inference.spectrum_results import SpectrumResults

# The apparent shares that are weighed: banned particles and a clean sample's background together.
_LOG_SHARES = np.linspace(np.log(1e-6), np.log(0.9999), 200)
_SHARES = np.exp(_LOG_SHARES)
# Ratios are counted in steps of their logarithm, so that the work does not grow with the points.
_STEP, _LOG_RATIO_RANGE = 0.125, (-8, 20)
_TERMS = np.log1p(np.expm1(np.arange(_LOG_RATIO_RANGE[0], _LOG_RATIO_RANGE[1] + _STEP, _STEP))[:, None] * _SHARES)

# A library of N clean spectra cannot rule out one strong false hit in N + 750, and none rules out 0.03 in a sample.
_PRIOR_SPECTRA, _MIN_FALSE_HITS = 750, 0.03
# The SVMs must agree: the log ratio is at most 6 on their boundary, and changes with the margin at these rates.
_LOG_RATIO_AT_BOUNDARY, _FALL_WITH_MARGIN, _RISE_WITH_MARGIN = 6, 3, 10
# A soft SVM from a small library misplaces spectra that have drifted, so it cannot take all of an overwhelming ratio.
_POWER_LEFT = 0.5
# The banned classes count as equally common until a sample has some such number of hits.
_PRIOR_HITS = 5
# A sample's own background over the expected one is log-normal, with this mean and deviation.
_BACKGROUND_SPREAD = -0.45, 1.05
# Damping would help a sample to be cleared, so less of it is used there.
_LESS_DAMPED = 0.65
# Beyond the misses that the library shows.
_MIN_MISSED = 0.02
# The ratio of a point that is a blend, or that leans towards banned material but cannot be judged.
_BLEND_RATIO = 600
# Against clearing: the least ratio of a hit, and the share of banned particles that is taken to go unjudged.
_MIN_HIT_RATIO, _UNJUDGED_OF_BANNED, _MIN_UNJUDGED_OF_CLEAN = 1.5, 0.2, 0.01


@dataclass(frozen=True, eq=False)
class Weight:
    """The evidence of one map, or of several together."""

    points: float
    judged: float
    # Log likelihoods at each apparent share. Every doubt counts against an alarm, and against clearing too.
    for_alarm: Floats
    against_clearing: Floats
    # Expected in a clean sample of this composition.
    strong_false_hits: float
    false_hits: float

    @classmethod
    def total(cls, weights: Sequence["Weight"]) -> "Weight":
        return cls(**{key: sum(getattr(weight, key) for weight in weights) for key in cls.__annotations__})  # type: ignore[arg-type]

    def scaled(self, factor: float) -> "Weight":
        """Of so many times the points, of the same kind."""
        return Weight(**{key: factor * value for key, value in vars(self).items()})

    @property
    def _background(self) -> float:
        return (self.strong_false_hits + _MIN_FALSE_HITS) / max(self.judged, 1)

    @property
    def _clean_prior(self) -> Floats:
        mean, deviation = _BACKGROUND_SPREAD
        return _normalised(-np.square((_LOG_SHARES - np.log(self._background) - mean) / deviation) / 2)

    @property
    def evidence(self) -> float:
        """How many times likelier the spectra are with some banned particles than with none: a Bayes factor."""
        banned = _SHARES - self._background
        # From a particle or two up to all of them, with few likelier than many.
        possible = banned >= min(1.4 / max(self.judged, 1), 0.3)
        if not possible.any():
            return 1.0
        prior = _normalised(_LOG_SHARES[possible] - 1.5 * np.log(banned[possible]))
        logarithm = _log_sum(self.for_alarm[possible] + prior) - _log_sum(self.for_alarm + self._clean_prior)
        return float(np.exp(np.clip(logarithm, -50, 50)))

    def log_ratio(self, levels: Floats, found: float) -> Floats:
        """For each banned share, the log likelihood against none. `found` is the share of such particles that show."""
        prior = self._clean_prior
        likely = prior > -12
        shares = np.minimum(_SHARES[likely] + found * np.r_[0, levels][:, None], _SHARES[-1])
        sums = _log_sum(np.interp(shares, _SHARES, self.against_clearing) + prior[likely])
        return np.asarray(sums[1:] - sums[0])


def weigh_map(detector: Detector, results: SpectrumResults, banned: Mask) -> Weight:
    hits = results.hits
    counted = results.judged | hits
    likelihoods, hits = results.likelihoods[counted], hits[counted]
    shares = _composition(likelihoods)
    composition, materials = shares[~banned], shares[banned] * len(likelihoods) + _PRIOR_HITS
    composition = composition / composition.sum()
    of_banned = likelihoods[:, banned] @ (materials / materials.sum())
    ratios = of_banned.astype(np.float64) / (likelihoods[:, ~banned] @ composition + 1e-30)
    margins = np.clip(results.margins[counted], -5, 5)
    most = 1 + np.exp(_LOG_RATIO_AT_BOUNDARY + margins * np.where(margins < 0, _FALL_WITH_MARGIN, _RISE_WITH_MARGIN))
    most = np.maximum(most, ratios**_POWER_LEFT)
    most = np.where(results.judged[counted], most, np.minimum(most, MAX_UNLIKE_RATIO))
    least = _BLEND_RATIO * (results.is_blend[counted] & banned[results.codes[counted]])

    def expected(overlap: Floats) -> float:
        return float(composition @ overlap[~banned][:, banned].sum(axis=1))

    # A sample that leans towards the banned side shows it by its ambiguous spectra. Banned material adds some too,
    # and must not raise its own allowance, so the library's figure bounds them.
    ambiguity = min(float(ambiguity_of(ratios).sum()) / max(ratios.size, 1), 4 * expected(detector.ambiguity))
    for_alarm = damp(np.maximum(np.minimum(ratios, most), least), ambiguity)
    against_clearing = np.maximum(damp(np.maximum(ratios, least), _LESS_DAMPED * ambiguity), _MIN_HIT_RATIO * hits)

    usual_unjudged = np.where(results.valid, max(detector.unlike_rate, _MIN_UNJUDGED_OF_CLEAN), _MIN_UNJUDGED_OF_CLEAN)
    unjudged = np.where(results.looks_banned, _BLEND_RATIO, np.maximum(_UNJUDGED_OF_BANNED / usual_unjudged, 1))
    return Weight(
        points=len(results),
        judged=ratios.size,
        for_alarm=_log_likelihoods(for_alarm),
        against_clearing=_log_likelihoods(np.r_[against_clearing, unjudged[~counted]]),
        strong_false_hits=ratios.size * (expected(detector.background) + 1 / (detector.clean_spectra + _PRIOR_SPECTRA)),
        false_hits=ratios.size * (expected(detector.confusion) + 1 / (detector.clean_spectra + _PRIOR_SPECTRA)),
    )


def share_found(detector: Detector, banned: Mask, suspect: Mask) -> float:
    """The share of banned particles that do not pass for clearly permitted ones, for the class that hides best."""
    missed = float(detector.background[banned][:, ~suspect].max(initial=0))
    return max(1 - _MIN_MISSED - missed, 0.05)


def _composition(likelihoods: Floats) -> Floats:
    """The shares of the classes, by expectation maximisation."""
    # More spectra would not change them.
    likelihoods, count = likelihoods[:: len(likelihoods) // 5000 + 1], likelihoods.shape[1]
    shares: Floats = np.full(count, 1 / count, np.float32)
    for _ in range(10):
        shares = (shares * ((1 / (likelihoods @ shares)) @ likelihoods) + 1 / count) / (len(likelihoods) + 1)
    return shares


def _log_likelihoods(ratios: Floats) -> Floats:
    """At each share q, the sum over the spectra of log(1 - q + q × ratio)."""
    low, high = _LOG_RATIO_RANGE
    steps = np.rint((np.log(np.clip(ratios, np.exp(low), np.exp(high))) - low) / _STEP).astype(np.intp)
    sums: Floats = np.bincount(steps, minlength=len(_TERMS)) @ _TERMS
    return sums


def _log_sum(logarithms: Floats) -> Floats:
    top = logarithms.max(axis=-1, keepdims=True)
    sums: Floats = np.log(np.exp(logarithms - top).sum(axis=-1)) + top[..., 0]
    return sums


def _normalised(logarithms: Floats) -> Floats:
    return logarithms - _log_sum(logarithms)
