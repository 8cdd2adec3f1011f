"""Telling absorbance from %T. The sources give opposite meanings to `v1` and `v2`, and a reply names no unit."""

import numpy as np

from specwatch_drivers.instruments.errors import BlankError
from specwatch_drivers.spectra import Floats

# A blank passes at least half the light, even where no baseline has been taken.
_BLANK_ABSORBANCE = 0.3
_BLANK_PERCENT = (50, 200)
MAX_ABSORBANCE = 5


def blank_is_absorbance(values: Floats) -> bool:
    """True for a blank near 0, and False for one near 100."""
    # Solvents and cuvettes darken at the very end of the ultraviolet.
    low, high = np.quantile(values, [0.1, 0.9])
    if max(-low, high) <= _BLANK_ABSORBANCE:
        return True
    if _BLANK_PERCENT[0] <= low and high <= _BLANK_PERCENT[1]:
        return False
    raise BlankError(
        f"The blank reads {low:.3g} to {high:.3g}, which is neither near 0 (absorbance) nor near 100 (%T). "
        "Is the blank in the holder, and the beam clear?"
    )


def are_absorbance_and_percent(absorbance: Floats, percent: Floats) -> bool:
    """Whether two scans of one sample obey %T = 100 × 10^-A, give or take noise and drift."""
    expected = 100 * 10.0 ** -absorbance.clip(-2, None)
    agrees = (np.abs(expected - percent) <= 0.2 + 0.15 * expected) & (absorbance < MAX_ABSORBANCE)
    return bool(agrees.mean() >= 0.9)
