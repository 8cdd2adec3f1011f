"""Making a second instrument's spectra look like the library's."""

import numpy as np

from specwatch_drivers.spectra import Floats
from specwatch_models.diagnostics.signal import SignalLimits
from specwatch_models.preprocessing.pipeline import Steps
from specwatch_models.preprocessing.step import learned
from specwatch_models.stored import Array, Stored


class Transfer(Stored):
    """An affine map: an offset, then corrections of gain, axis and band width, then a few learned patterns."""

    second_mean: Array  # (points,) of the samples that both instruments measured
    first_mean: Array
    gain: Array  # (points,)
    # Derivatives, each added in its own amount: the first moves bands, and the second sharpens or blurs them.
    filters: Steps = ()
    amounts: Array  # (filters, points)
    patterns: Array  # (points, patterns)
    corrections: Array  # (patterns, points)
    # For the second instrument's own spectra: a flat or saturated one no longer looks so once it is moved.
    signal: SignalLimits | None = None
    # By how much each limit of likeness was widened for what remains of the instruments' difference.
    allowances: tuple[float, ...] = ()

    def apply(self, y: Floats) -> Floats:
        """(spectra, points) on the model's grid, as the library's instrument would have measured them."""
        centred = y - learned(self.second_mean, y)
        moved = centred * learned(self.gain, y)
        for derivative, amount in zip(self.filters, learned(self.amounts, y), strict=True):
            moved += derivative.apply(centred) * amount
        if self.corrections.size:
            moved += (moved @ learned(self.patterns, y)) @ learned(self.corrections, y)
        return np.add(moved, learned(self.first_mean, y), out=moved)
