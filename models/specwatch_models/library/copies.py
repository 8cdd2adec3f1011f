"""When two rows hold the same spectrum."""

import numpy as np

from specwatch_drivers.spectra import Floats, Integers


def first_copies(*tables: Floats) -> Integers:
    """For each row of the tables, one below the other, the first row that is the same in single precision."""
    seen: dict[int, int] = {}
    rows = (hash(spectrum.astype(np.float32).tobytes()) for y in tables for spectrum in y)
    return np.array([seen.setdefault(key, row) for row, key in enumerate(rows)])


def copies_in(known: Floats, y: Floats) -> Integers:
    """For each row of `y`, the row of `known` that holds the same spectrum, or -1."""
    first = first_copies(known, y)[len(known) :]
    return np.where(first < len(known), first, -1)
