"""A spectrum as a sum of class means: how much better it fits once the banned classes may be in it."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask

# What the scores leave out counts as so many more of them.
_REMAINDER_SCORES = 8


@dataclass(frozen=True, eq=False)
class Blends:
    """One entry a spectrum in each array."""

    amounts: Floats  # (spectra, classes) of each class's mean
    significance: Floats  # of the banned part; about a t value
    signal_share: Floats  # of the banned part
    matrix: Integers  # the permitted class with the largest amount
    material: Integers  # the banned class with the largest amount
    misfit: Floats  # sum of squares
    explained: Floats  # the share of the misfit that goes once the banned classes may be in it


def unmix(scores: Floats, remainders: Floats, means: Floats, banned: Mask) -> Blends:
    scores, means = scores.astype(np.float64), means.astype(np.float64)
    gram, products = means @ means.T, scores @ means.T
    without = nonnegative_fit(gram, products, ~banned)
    amounts = nonnegative_fit(gram, products, np.ones_like(banned), without)
    before, after = (np.square(scores - each @ means).sum(axis=1) for each in (without, amounts))
    gain = np.maximum(before - after, 0)
    return Blends(
        amounts=amounts,
        significance=significance(gain, after, remainders, scores.shape[1]),
        signal_share=amounts[:, banned].sum(axis=1) / (amounts.sum(axis=1) + 1e-300),
        matrix=np.where(banned, -1, amounts + 1e-9 * without).argmax(axis=1),
        material=np.where(banned, amounts, -1).argmax(axis=1),
        misfit=after,
        explained=gain / (before + _REMAINDER_SCORES * remainders + 1e-300),
    )


def significance(gain: Floats, misfit: Floats, remainders: Floats, scores: int) -> Floats:
    """The noise is taken halfway between the library's and the spectrum's own, so an odd spectrum shows less."""
    noise = (misfit + _REMAINDER_SCORES * remainders) / (scores + _REMAINDER_SCORES)
    return np.sqrt(2 * gain / (1 + noise))


def nonnegative_fit(gram: Floats, products: Floats, allowed: Mask, start: Floats | None = None) -> Floats:
    """Non-negative least squares for all spectra at once (Lawson and Hanson, 1974). SciPy takes too long to load.

    `start` is the solution with fewer allowed.
    """
    size = len(gram)
    identity = np.eye(size)
    ridge = 1e-10 * np.trace(gram) / size + 1e-300

    def solve(rows: Integers) -> Floats:
        used = free[rows]
        matrices = gram * (used[:, :, None] & used[:, None, :]) + ridge * identity
        return np.linalg.solve(matrices, (products[rows] * used)[..., None])[..., 0]

    rows = np.arange(len(products))
    amounts: Floats
    if start is None:
        # Dropping the negative amounts of a free fit soon comes near the solution.
        free, amounts = np.tile(allowed, (rows.size, 1)), np.zeros(products.shape)
        while rows.size:
            amounts[rows] = solve(rows)
            rows = rows[(amounts[rows] < 0).any(axis=1)]
            free[rows] &= amounts[rows] > 0
    else:
        free, amounts = start > 0, start.copy()

    rows, stepped_back = np.arange(len(products)), np.zeros(len(products), bool)
    for _ in range(5 * size):
        slopes = np.where(allowed & ~free[rows], products[rows] - amounts[rows] @ gram, 0)
        adding = (slopes.max(axis=1) > 100 * ridge) & ~stepped_back[rows]
        free[rows[adding], slopes.argmax(axis=1)[adding]] = True
        if not (rows := rows[adding | stepped_back[rows]]).size:
            break
        before, solved = amounts[rows], solve(rows)
        # Go towards the solution only as far as all amounts stay positive.
        reach = np.where(solved < 0, before / np.maximum(before - solved, 1e-300), 1)
        step = reach.min(axis=1, keepdims=True)
        free[rows] &= (reach > step) | (solved >= 0)
        amounts[rows] = (before + step * (solved - before)) * free[rows]
        stepped_back[rows] = step[:, 0] < 1
    return amounts
