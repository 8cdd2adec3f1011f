"""The look at every pixel of some rows: which are holder, which are one particle, and which stray from theirs."""

from dataclasses import dataclass

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.segmentation.ratios import Ratios
from specwatch_models.segmentation.survey import MIN_COVER, Survey, unlikeness
from specwatch_models.segmentation.watershed import find_basins

# Rows on both sides that are looked at too, so that a particle is not cut where strips meet.
MARGIN = 12
# The purity of a pixel that lies on no rim is at least this. That of the others is about their cover.
INNER = 2.0
# A border is a step: so many times the unlikeness of the pair before or after it. Shading changes slowly.
_STEP = 4
# Less of a pixel than this cannot be told from the holder's own unevenness.
_MIN_SPECK = 0.12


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


def _particles(shapes: Floats, cover: Floats, body: Mask, survey: Survey) -> tuple[Integers, Integers, Floats, Integers]:
    squares = np.einsum("ijk,ijk->ik", shapes, shapes)
    across = unlikeness(squares[:, :-1], squares[:, 1:], np.einsum("ijk,ijk->ik", shapes[..., :-1], shapes[..., 1:]))
    down = unlikeness(squares[:-1], squares[1:], np.einsum("ijk,ijk->ik", shapes[:-1], shapes[1:]))
    basins = find_basins(body, _links(across.T, body.T, survey.limit).T, _links(down, body, survey.limit))
    places, depths = basins.places, basins.depths
    purities = np.where(depths > 0, INNER + depths, np.minimum(cover.ravel()[places], 0.9 * INNER))

    # A faint pixel is held against the particle beside it, as the outer part of its rim.
    is_peak = np.zeros(places.size, bool)
    is_peak[basins.peaks] = True
    count, owners = int(is_peak.sum()), (np.cumsum(is_peak) - 1)[basins.peaks]
    rows, columns = body.shape
    labels = np.full((rows + 2, columns + 2), count, np.int32)
    labels[1:-1, 1:-1][body] = owners
    faint = np.flatnonzero((cover > _MIN_SPECK) & ~body)
    at = faint + 2 * (faint // columns) + columns + 3
    beside = [labels.ravel()[at + down * (columns + 2) + across] for down in (-1, 0, 1) for across in (-1, 0, 1)]

    looked, hosts = np.r_[places, faint], np.r_[owners, np.minimum.reduce(beside)]
    row, column = np.divmod(looked, columns)
    first = row * shapes[0].size + column
    own = np.stack([shapes.ravel().take(first + feature * columns) for feature in range(shapes.shape[1])])
    weights = np.square(np.square(purities))
    sums = np.array([np.bincount(owners, each[: places.size] * weights, count + 1) for each in own], np.float32)
    sums /= np.linalg.norm(sums, axis=0) + 1e-30
    along = np.maximum(np.einsum("ij,ij->j", own, sums.take(hosts, axis=1)), 0)
    astray = squares.ravel()[looked] * np.float32(1 - 2e-6) - np.square(along) > survey.limit
    astray |= (survey.sought @ own).max(axis=0, initial=0) > along
    purities[astray[: places.size]] /= 100
    return places, places[basins.peaks], purities, looked[astray]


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
