"""Whether a spectrum has a signal worth judging."""

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_drivers.units import YUnit
from specwatch_models.stored import Stored

# A spectrum's fault is an index into these.
FAULTS = ("", "missing or impossible values", "empty holder", "flat", "saturated", "noisy")
SOUND, IMPOSSIBLE, EMPTY, FLAT, SATURATED, NOISY = range(len(FAULTS))

# An empty holder absorbs about nothing against its own background.
_EMPTY_ABSORBANCE = 0.05


class SignalLimits(Stored):
    """Limits well outside what the library shows, so that only a faulty measurement passes them."""

    least_contrast: float
    most_noise: float
    most_points_at_ceiling: int
    empty_level: float | None

    def faults(self, y: Floats) -> Integers:
        contrast, noise, ceiling = _measure(y)
        faults = np.zeros(len(y), np.uint8)
        faults[noise > self.most_noise] = NOISY
        faults[ceiling > self.most_points_at_ceiling] = SATURATED
        flat = contrast <= self.least_contrast
        faults[flat] = FLAT
        if self.empty_level is not None:
            suspects = np.flatnonzero(flat)
            faults[suspects[np.abs(y[suspects].mean(axis=1)) < self.empty_level]] = EMPTY
        return faults


def fit_signal_limits(y: Floats, y_unit: YUnit) -> SignalLimits:
    contrast, noise, ceiling = _measure(y)
    return SignalLimits(
        least_contrast=0.3 * float(np.quantile(contrast, 0.002)),
        # Smoothed or rounded libraries have next to no noise, so allow some in any case.
        most_noise=max(3 * float(np.quantile(noise, 0.99)), 0.01 * float(np.median(contrast))),
        most_points_at_ceiling=int(max(4, 0.01 * y.shape[1], 2 * np.quantile(ceiling, 0.98))),
        empty_level=_EMPTY_ABSORBANCE if y_unit in ("absorbance", "log_inverse_reflectance") else None,
    )


def _measure(y: Floats) -> tuple[Floats, Floats, Integers]:
    """Each spectrum's deviation less its noise, that noise, and how many points share its highest value."""
    points = y.shape[1]
    bends = np.diff(y, 2, axis=1)
    # White noise of deviation 1 has second differences of variance 6.
    noise_variance = np.einsum("ij,ij->i", bends, bends) / (6 * max(points - 2, 1))
    centred = y - y.mean(axis=1, keepdims=True)
    variance = np.einsum("ij,ij->i", centred, centred) / points
    # A few rough points give a large noise estimate, which must not make the spectrum count as flat.
    contrast = np.sqrt(np.maximum(variance - noise_variance, 0.01 * variance))
    top = y.max(axis=1, keepdims=True)
    ceiling = np.count_nonzero(y >= top - 1e-6 * np.abs(top), axis=1)
    return contrast, np.sqrt(noise_variance), ceiling
