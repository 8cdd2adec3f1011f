"""Chances of counts that cluster by sample. NumPy alone, since importing SciPy takes longer than a verdict."""

import math

import numpy as np


def chance_of_at_least(count: int, mean: float, dispersion: float) -> float:
    """Upper tail of the negative binomial with variance mean + dispersion × mean²."""
    if count <= 0:
        return 1.0
    if mean <= 0:
        return 0.0
    shape = 1 / max(dispersion, 1e-9)
    below = np.arange(count - 1)
    steps = np.log((shape + below) / (below + 1) * (mean / (shape + mean)))
    logarithms = -shape * math.log1p(mean / shape) + np.concatenate([[0], np.cumsum(steps)])
    return max(1 - float(np.exp(logarithms).sum()), 0.0)


def wilson_interval(count: float, total: float) -> tuple[float, float]:
    """The 95% interval of a share (Wilson, 1927)."""
    z = 1.959964
    middle = (count + z * z / 2) / (total + z * z)
    half = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return (0.0 if count == 0 else middle - half), (1.0 if count == total else middle + half)
