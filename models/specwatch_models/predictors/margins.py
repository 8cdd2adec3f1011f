"""How far a spectrum lies on the banned side."""

from functools import cache

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.predictors.votes import class_pairs


@cache
def _pair_table(classes: int) -> tuple[Integers, Floats]:
    """For classes (a, b): their pair's row, and the sign that makes its decision positive on a's side."""
    first, second = class_pairs(classes)
    rows, signs = np.zeros((classes, classes), np.intp), np.zeros((classes, classes), np.float32)
    rows[first, second] = rows[second, first] = np.arange(first.size)
    signs[first, second], signs[second, first] = 1, -1
    return rows, signs


def pairwise_margins(decisions: Floats, banned: Integers, classes: int) -> Floats:
    """(pairs, spectra) to (banned, classes, spectra): positive where the banned class beats the other."""
    rows, signs = _pair_table(classes)
    against = decisions[rows[banned]]
    against *= signs[banned][:, :, None]
    return against
