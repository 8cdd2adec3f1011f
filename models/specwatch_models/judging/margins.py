"""How far a spectrum lies on the banned side."""

from functools import cache

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.predictors.votes import class_pairs

# Stands for a contest that does not take place, as of a class with itself.
_NO_CONTEST = np.float32(1e6)


@cache
def _pair_table(classes: int) -> tuple[Integers, Floats]:
    """For classes (a, b): their pair's row, and the sign that makes its decision positive on a's side."""
    first, second = class_pairs(classes)
    rows, signs = np.zeros((classes, classes), np.intp), np.zeros((classes, classes), np.float32)
    rows[first, second] = rows[second, first] = np.arange(first.size)
    signs[first, second], signs[second, first] = 1, -1
    return rows, signs


def contests(decisions: Floats, is_banned: Mask) -> Floats:
    """(pairs, spectra) to (spectra, banned, banned + 1): each banned class against each other, then its
    weakest decision against any permitted class. Margins for any choice among the banned follow from these.
    """
    rows, signs = _pair_table(is_banned.size)
    banned = np.flatnonzero(is_banned)
    result = np.empty((banned.size, banned.size + 1, decisions.shape[1]), np.float32)
    for number, code in enumerate(banned):
        against = decisions[rows[code]] * signs[code, :, None]
        against[code] = _NO_CONTEST
        result[number, :-1] = against[is_banned]
        result[number, -1] = against[~is_banned].min(axis=0)
    return result.transpose(2, 0, 1)


def banned_margins(contests: Floats, still_banned: Mask) -> tuple[Floats, Integers]:
    """Each spectrum's margin, positive if a banned class beats every permitted one, and that class.

    `still_banned` and the classes that come back count along the model's banned classes.
    """
    weakest = contests[:, still_banned][:, :, np.append(~still_banned, True)].min(axis=2)
    return weakest.max(axis=1), np.flatnonzero(still_banned)[weakest.argmax(axis=1)]
