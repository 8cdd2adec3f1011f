"""The RBF kernel from one matrix product."""

import numpy as np

from specwatch_drivers.spectra import Floats


def exponent_factors(rows: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Two forms of the rows, in their precision. `left @ right.T` is the kernel's exponent."""
    ones, own = np.ones(len(rows), rows.dtype), -gamma * np.einsum("ij,ij->i", rows, rows)
    return np.column_stack([2 * gamma * rows, own, ones]), np.column_stack([rows, ones, own])


def exponentiate(exponents: Floats) -> Floats:
    """The kernel, in the place of its exponents."""
    # Below this the kernel is as good as zero, and subnormal numbers are very slow.
    return np.exp(np.clip(exponents, -60, 0, out=exponents), out=exponents)
