"""Joining linked pixels into particles, and parting those that touch where their outline narrows."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from specwatch_drivers.spectra import Floats, Integers, Mask

# Two centres are of one particle if the way between them is nowhere narrower than this share of the smaller.
_NECK = 0.88
# Particles touch along less than this many times the smaller one's diameter. A longer border runs through one.
_MAX_CONTACT = 1.15


@dataclass(frozen=True, eq=False)
class Basins:
    """One entry in each array for every pixel of the body, row by row."""

    places: Integers  # in the flattened strip
    peaks: Integers  # the entry of its particle's centre
    depths: Floats  # 0 on a rim


def find_basins(body: Mask, across: Mask, down: Mask) -> Basins:
    """`across` and `down` say which pixels are linked to the next in their row and in their column."""
    rows, columns = body.shape
    right, below = np.zeros((2, rows, columns), bool)
    right[:, :-1], below[:-1] = across, down
    # The image's edge is no rim.
    inner = body.copy()
    inner[:, :-1] &= across
    inner[:, 1:] &= across
    inner[:-1] &= down
    inner[1:] &= down

    places = np.flatnonzero(body)
    count = places.size
    own = np.arange(count)
    entry = np.zeros(body.size, np.intp)
    entry[places] = own
    lefts, uppers = np.flatnonzero(right.ravel()[places]), np.flatnonzero(below.ravel()[places])
    lowers = entry[places[uppers] + columns]
    # Where there is no link, a pixel's neighbour is one past the last.
    neighbours = np.full((4, count), count)
    neighbours[0, lefts], neighbours[1, lefts + 1] = lefts + 1, lefts
    neighbours[2, uppers], neighbours[3, lowers] = lowers, uppers

    depths = _depths(inner, places)
    heights = np.append(depths + 1, np.float32(0))
    for _ in range(2):
        heights[:-1] = (2 * heights[:-1] + heights[neighbours].sum(axis=0)) / 6
    uphill, best = own, heights[:-1]
    for side, neighbour in enumerate(neighbours):
        height = heights[neighbour]
        # On level ground the way leads up and to the left, so that it never turns in a circle.
        higher = height >= best if side % 2 else height > best
        uphill, best = np.where(higher, neighbour, uphill), np.maximum(best, height)
    peaks = _joined(_roots(uphill), heights, np.r_[lefts, uppers], np.r_[lefts + 1, lowers])

    solid = np.zeros(count, bool)
    square = np.zeros((rows, columns), bool)
    square[:-1, :-1] = across[:-1] & across[1:] & down[:, :-1] & down[:, 1:]
    solid[peaks[square.ravel()[places]]] = True
    flat = body.ravel()
    lefts, uppers = np.flatnonzero(flat[:-1] & flat[1:]), np.flatnonzero(flat[:-columns] & flat[columns:])
    lefts = lefts[lefts % columns < columns - 1]
    first, second = entry[np.r_[lefts, uppers]], entry[np.r_[lefts + 1, uppers + columns]]
    apart = peaks[first] != peaks[second]
    first, second = first[apart], second[apart]
    return Basins(places, _without_pieces(_without_slivers(peaks, solid, first, second), first, second), depths)


def _depths(inner: Mask, places: Integers) -> Floats:
    if inner.all():
        return np.ones(places.size, np.float32)
    nearest = ndimage.distance_transform_edt(inner, return_distances=False, return_indices=True).reshape(2, -1)
    row, column = np.divmod(places, inner.shape[1])
    depths: Floats = np.sqrt(np.square(nearest[0, places] - row) + np.square(nearest[1, places] - column), dtype="f4")
    return depths


def _roots(parents: Integers) -> Integers:
    while ((further := parents[parents]) != parents).any():
        parents = further
    return parents


def _joined(peaks: Integers, heights: Floats, first: Integers, second: Integers) -> Integers:
    """Each basin runs into a higher one, over its highest pass, unless that is a neck."""
    apart = peaks[first] != peaks[second]
    first, second = first[apart], second[apart]
    passes = np.minimum(heights[first], heights[second])
    order = np.argsort(passes, kind="stable")
    one, other, passes = peaks[first[order]], peaks[second[order]], passes[order]
    parents: Integers = np.arange(peaks.size)
    while True:
        is_lower = (heights[one] < heights[other]) | ((heights[one] == heights[other]) & (one > other))
        lower, higher = np.where(is_lower, one, other), np.where(is_lower, other, one)
        wide = (lower != higher) & (passes >= _NECK * heights[lower])
        if not wide.any():
            return parents[peaks]
        parents[lower[wide]] = higher[wide]
        parents = _roots(parents)
        one, other = parents[one], parents[other]


def _without_slivers(peaks: Integers, solid: Mask, first: Integers, second: Integers) -> Integers:
    """Where two particles meet, a line of pixels is part of each and like neither. It is no particle of its own."""
    for _ in range(2):
        hosts, one, other = np.arange(peaks.size), peaks[np.r_[first, second]], peaks[np.r_[second, first]]
        taken = ~solid[one] & solid[other]
        hosts[one[taken]] = other[taken]
        peaks = hosts[peaks]
    return peaks


def _without_pieces(peaks: Integers, first: Integers, second: Integers) -> Integers:
    """An uneven particle falls into pieces, which show by the length of their borders."""
    count = peaks.size
    for _ in range(4):
        areas, one, other = np.bincount(peaks, minlength=count), peaks[first], peaks[second]
        is_smaller = areas[one] * count + one < areas[other] * count + other
        pairs = np.where(is_smaller, one * count + other, other * count + one)[one != other]
        pairs, contacts = np.unique(pairs, return_counts=True)
        smaller, larger = np.divmod(pairs, count)
        long = np.flatnonzero(contacts > _MAX_CONTACT * np.sqrt(4 / np.pi * areas[smaller]))
        if not long.size:
            break
        long, hosts = long[np.argsort(contacts[long], kind="stable")], np.arange(count)
        hosts[smaller[long]] = larger[long]
        peaks = _roots(hosts)[peaks]
    return peaks
