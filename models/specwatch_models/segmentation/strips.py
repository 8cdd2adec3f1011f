"""The look at every pixel of some rows: which are holder, which are one particle, and which stray from theirs."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.segmentation.ratios import Ratios
from specwatch_models.segmentation.survey import MIN_COVER, Survey, unlikeness
from specwatch_models.segmentation.watershed import Basins, find_basins

# Rows on both sides that are looked at too, so that a particle is not cut where strips meet.
MARGIN = 12
# The purity of a pixel that lies on no rim is at least this. That of the others is about their cover.
INNER = 2.0
# A border is a step: so many times the unlikeness of the pair before or after it. Shading changes slowly.
_STEP = 4
# Less of a pixel than this cannot be told from the holder's own unevenness.
_MIN_SPECK = 0.12
# In units of the survey's limit: how much better what is sought must fit a pixel than its own particle does, and how
# badly the particles that share a pixel must explain it.
_CLEARLY_NEARER, _SHARED_SLACK = 0.25, 3


@dataclass(frozen=True, eq=False)
class Strip:
    """Pixels are given by their numbers in the image."""

    pixels: Integers  # all that belong to a particle
    peaks: Integers  # for each, the centre of its particle
    purities: Floats
    strays: Integers  # unlike the particle or holder that they are counted with, or nearer to what is sought
    missing: Integers


def examine_strip(image: Ratios, survey: Survey, start: int, stop: int) -> Strip:
    rows, columns = image.shape
    first, last = max(start - MARGIN, 0), min(stop + MARGIN, rows)
    with np.errstate(all="ignore"):
        features = image.project(first, last, survey.basis)
        missing = ~np.isfinite(features[:, 0])
        features.transpose(0, 2, 1)[missing] = 0
        if survey.holder:
            level, features = features[:, 0], features[:, 1:]
            cover = survey.holder.cover(level, np.einsum("ijk,ijk->ik", features, features)) * ~missing
        else:
            cover = (~missing).astype(np.float32)
        body = cover > MIN_COVER
        places: Integers
        peaks: Integers
        strays: Integers
        if survey.scattered:
            places = peaks = np.flatnonzero(body)
            purities = np.full(places.size, INNER, np.float32)
            strays = np.flatnonzero((cover > _MIN_SPECK) & ~body)
        else:
            places, peaks, purities, strays = _particles(survey.whitener @ features, cover, body, survey)

    def is_own(places: Integers) -> Mask:
        return (places >= (start - first) * columns) & (places < (stop - first) * columns)

    def numbers(places: Integers) -> Integers:
        return (places + first * columns).astype(np.int32)

    own, absent = is_own(places), np.flatnonzero(missing)
    return Strip(
        numbers(places[own]),
        numbers(peaks[own]),
        purities[own],
        numbers(strays[is_own(strays)]),
        numbers(absent[is_own(absent)]),
    )


def _particles(
    shapes: Floats, cover: Floats, body: Mask, survey: Survey
) -> tuple[Integers, Integers, Floats, Integers]:
    squares = np.einsum("ijk,ijk->ik", shapes, shapes)
    across = unlikeness(squares[:, :-1], squares[:, 1:], np.einsum("ijk,ijk->ik", shapes[..., :-1], shapes[..., 1:]))
    down = unlikeness(squares[:-1], squares[1:], np.einsum("ijk,ijk->ik", shapes[:-1], shapes[1:]))
    basins = find_basins(body, _links(across.T, body.T, survey.limit).T, _links(down, body, survey.limit))
    places, depths = basins.places, basins.depths
    purities = np.where(depths > 0, INNER + depths, np.minimum(cover.ravel()[places], 0.9 * INNER))

    faint = np.flatnonzero((cover > _MIN_SPECK) & ~body)
    strays = _strays(shapes, squares, basins, purities, faint, survey)
    purities[strays[strays < places.size]] /= 100
    return places, places[basins.peaks], purities, np.r_[places, faint][strays]


def _strays(
    shapes: Floats, squares: Floats, basins: Basins, purities: Floats, faint: Integers, survey: Survey
) -> Integers:
    """Indices into the body's pixels followed by the faint ones."""
    (rows, size, columns), places = shapes.shape, basins.places
    is_peak = np.zeros(places.size, bool)
    is_peak[basins.peaks] = True
    # The holder is particle 0, and has no shape.
    count, owners = int(is_peak.sum()) + 1, np.cumsum(is_peak)[basins.peaks]
    looked = np.r_[places, faint]
    row = looked // columns
    framed, labels = looked + 2 * row + columns + 3, np.zeros((rows + 2) * (columns + 2), np.int32)
    labels[framed[: places.size]] = owners
    steps = (np.arange(-1, 2)[:, None] * (columns + 2) + np.arange(-1, 2)).reshape(9, 1)
    # A faint pixel is held against the particle beside it, as the outer part of its rim.
    hosts = np.r_[owners, labels[framed[places.size :] + steps].max(axis=0)]

    first, weights = looked + row * (size - 1) * columns, np.square(np.square(purities))
    own = np.stack([shapes.ravel().take(first + feature * columns) for feature in range(size)])
    directions = np.array([np.bincount(owners, each[: places.size] * weights, count) for each in own], np.float32)
    directions /= np.linalg.norm(directions, axis=0) + 1e-30
    whole = squares.ravel()[looked] * np.float32(1 - 2e-6)
    misfit = whole - np.square(np.maximum(np.einsum("ij,ij->j", own, directions.take(hosts, axis=1)), 0))
    as_sought = whole - np.square((survey.sought @ own).max(axis=0, initial=0))
    odd = np.flatnonzero((misfit > survey.limit) | (as_sought < misfit - _CLEARLY_NEARER * survey.limit))

    # Two permitted materials that share a pixel may add up to something like a banned one.
    around = labels[framed[odd] + steps]
    around[around == hosts[odd]] = 0
    second = around.max(axis=0)
    third = np.where(around == second, 0, around).max(axis=0)
    shared, kept = odd[second > 0], odd[second == 0]
    parts = directions.T[np.column_stack([hosts[odd], second, third])[second > 0]].astype(float)
    pixels = own[:, shared].T[:, :, None]
    amounts = np.linalg.solve(parts @ parts.transpose(0, 2, 1) + 1e-9 * np.eye(3), parts @ pixels)
    pair = np.linalg.solve(parts[:, :2] @ parts[:, :2].transpose(0, 2, 1) + 1e-9 * np.eye(2), parts[:, :2] @ pixels)
    fits = (parts[:, : each.shape[1]].transpose(0, 2, 1) @ np.maximum(each, 0) for each in (amounts, pair))
    left = np.minimum.reduce([misfit[shared], *(np.square(pixels - fit).sum(axis=(1, 2)) for fit in fits)])
    unexplained = (left > _SHARED_SLACK * survey.limit) | (_SHARED_SLACK * as_sought[shared] < left - survey.limit)
    return np.concatenate([kept, shared[unexplained]])


def _links(apart: Floats, body: Mask, limit: float) -> Mask:
    """Between each row and the next."""
    both = body[:-1] & body[1:]
    apart = apart * both
    gentlest = np.zeros_like(apart)
    np.minimum(apart[:-2], apart[2:], out=gentlest[1:-1])
    # Beside a rim there is only one pair to compare with.
    gentlest[1:-1] += (apart[:-2] + apart[2:]) * (both[:-2] != both[2:])
    links: Mask = both & ((apart <= limit) | ((apart < _STEP * gentlest) & (apart < _STEP**3 * limit)))
    return links
