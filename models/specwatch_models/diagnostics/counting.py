"""Chances of counts that cluster by sample. NumPy alone, since importing SciPy takes longer than a verdict."""

import math

import numpy as np

from specwatch_drivers.spectra import Floats

_STEP = 0.05  # in which evidence is counted
# No library vouches for its tail further out, so one hit gives no more evidence than this.
_STRONGEST = 5.5
# Hits that are rarer than this count much, and commoner ones little. Chosen on simulated libraries.
_PIVOT = 0.6
_MIN_CHANCE = 1e-9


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


def chance_of_hits(commonness: Floats, expected: Floats, dispersions: Floats) -> float:
    """The chance that false hits give as much evidence as these hits.

    A hit's commonness is the number of false hits expected to be as strong. Its evidence is
    log(1 + pivot / commonness), about the log likelihood ratio for a few banned particles. Each source gives
    `expected` false hits, times a factor that varies by sample, with commonness at worst even from 0 to `expected`.
    """
    observed = int(np.rint(np.minimum(np.log1p(_PIVOT / np.maximum(commonness, 1e-300)), _STRONGEST) / _STEP).sum())
    if observed == 0:
        return 1.0
    sources = expected > 1e-6 * expected.max()
    expected, dispersions = expected[sources, None], dispersions[sources, None]
    # False hits by evidence, rounded to the nearest step. Those that round to nothing add nothing.
    edges = _PIVOT / np.expm1((np.arange(_STRONGEST / _STEP) + 0.5) * _STEP)
    stronger = np.minimum(edges, expected)
    counts = -np.diff(stronger, append=0, prepend=stronger[:, :1])
    # The sum is compound negative binomial, whose generating function is a product over the sources.
    cells = 2048 if stronger[:, 0].sum() < 20 else 16384  # so that no likely sum wraps round
    generating = np.log1p(dispersions * (stronger[:, :1] - np.fft.rfft(counts, cells))) / dispersions
    chances = np.fft.irfft(np.exp(-generating.sum(axis=0)), cells)
    return float(np.clip(chances[observed:].sum(), _MIN_CHANCE, 1))


def wilson_interval(count: float, total: float) -> tuple[float, float]:
    """The 95% interval of a share (Wilson, 1927)."""
    z = 1.959964
    middle = (count + z * z / 2) / (total + z * z)
    half = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    return (0.0 if count == 0 else middle - half), (1.0 if count == total else middle + half)
