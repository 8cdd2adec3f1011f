"""Whether a bulk spectrum holds banned material, and how much of it would show."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.conversion import convert_y
from specwatch_drivers.spectra import Floats, Mask
from specwatch_drivers.units import YUnit
from specwatch_models.detection.detector import Detector
from specwatch_models.detection.unmixing import Blends, significance

# An apparent share below this is drift. The second part shrinks with the samples that show how a class varies.
_DRIFT, _DRIFT_OF_ONE_SAMPLE = 0.04, 0.045
_ALARM_ABOVE_DRIFT = 0.05
# A small library cannot vouch for a lower limit.
_MIN_USUAL_FOR_ALARM = 1.6
_BISECTIONS, _MIN_SHARE = 6, 0.01


@dataclass(frozen=True, eq=False)
class BlendTest:
    """One entry a spectrum in each array."""

    blends: Blends
    chance: Floats  # that a clean spectrum shows as much
    doubtful: Mask  # it cannot be cleared
    ample: Mask  # its banned share is beyond any drift


def blend_test(detector: Detector, scores: Floats, remainders: Floats, banned: Mask) -> BlendTest:
    blends = detector.unmix(scores, remainders, banned)
    usual = detector.usual_significance[blends.matrix]
    drift = _DRIFT + _DRIFT_OF_ONE_SAMPLE / detector.samples[blends.matrix]
    return BlendTest(
        blends,
        chance=_chance(blends.significance, usual),
        doubtful=(blends.significance > usual) & (blends.signal_share >= drift),
        ample=blends.signal_share >= drift + _ALARM_ABOVE_DRIFT,
    )


def least_chance_of_mean(detector: Detector, scores: Floats, remainders: Floats, banned: Mask) -> float:
    """A bound to `blend_test` of the spectra's mean that needs no unmixing: the mean of their own fits is a fit too."""
    left = detector.models.nearest(scores, ~banned)[1].mean(axis=0)
    most = significance(left @ left, np.zeros(1), remainders.mean(keepdims=True), left.size)
    return float(_chance(most, np.zeros(1))[0])


def _chance(significance: Floats, usual: Floats) -> Floats:
    """Past the limit that 5% pass, the tail is taken to be exponential: 1% pass two and a half times that limit."""
    past = significance / np.maximum(usual, _MIN_USUAL_FOR_ALARM) - 1
    return np.where(past > 0, 0.05 * 5 ** -np.minimum(past / 1.5, 12), 1)


def blended(clean: Floats, banned: Floats, shares: Floats, y_unit: YUnit, summed_in: YUnit) -> Floats:
    """Spectra in `y_unit`, of blends whose parts add up in the unit `summed_in`."""
    clean, banned = (convert_y(y, y_unit, summed_in) for y in (clean, banned))
    return convert_y(clean + shares[:, None].astype(clean.dtype) * (banned - clean), summed_in, y_unit)


def escaping_shares(detector: Detector, clean: Floats, banned: Floats, units: tuple[YUnit, YUnit]) -> Floats:
    """For each pair of spectra, the least banned share at which their blend is not cleared. At most 1."""
    sides = detector.sides(detector.is_banned)
    low, high = np.full(len(clean), _MIN_SHARE), np.ones(len(clean))
    for _ in range(_BISECTIONS):
        shares = np.sqrt(low * high)
        shapes = detector.derivative.of(np.nan_to_num(blended(clean, banned, shares, *units))).shapes
        shows = blend_test(detector, *detector.models.space.project(shapes), sides.suspect).doubtful
        low, high = np.where(shows, low, shares), np.where(shows, shares, high)
    return high
