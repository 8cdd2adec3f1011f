"""What some rows of an image tell of all of it: the holder, the noise, and how far neighbours are alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from specwatch_drivers.spectra import Floats, Mask
from specwatch_models.segmentation.ratios import Ratios

_PROBED_PIXELS, _MIN_PROBED_ROWS, _SPECTRA_FOR_BASIS, _COMPONENTS = 12_000, 16, 1000, 10
# A plainly empty holder has at most this share of the bands of what lies on it, and takes this share of the image.
_MAX_HOLDER_CONTRAST, _MIN_HOLDER_SHARE = 0.15, 0.01
# Squared departures from the holder, as a multiple of its pixels' median, that noise does not reach.
_BEYOND_HOLDER = 8
# A pixel belongs to a particle from this share of the usual particle's departure from the holder.
MIN_COVER = 0.42
# Likeness is read at a low quantile of pairs, as even on a dense layer so many lie within one particle.
_WITHIN, _MIN_PAIRS = 0.3, 30
# Two pixels differ if they are so many times less alike than that.
_BEYOND_NOISE = 7
# Neighbours are alike if they differ by less than this share of what distant pixels do.
_ALIKE, _LONGEST_REACH = 0.6, 32
# On a layer, a row's pixels mostly lie in runs of this share of it.
_LAYER_RUN, _LAYER_COVER = 0.9, 0.75


@dataclass(frozen=True, eq=False)
class Prior:
    """What a model or a library knows beforehand. Spectra are ratios, in the bands that matter."""

    bands: slice = field(default_factory=lambda: slice(None))
    materials: Floats | None = None
    sought: Floats | None = None  # of which no pixel may be lost
    holder: Floats | None = None
    # Whether a spectrum, in all bands and the image's unit, is known to be no holder.
    is_material: Callable[[Floats], bool] = lambda _: False


@dataclass(frozen=True, eq=False)
class Holder:
    ratios: Floats  # in all bands
    level: float  # its own first feature
    noise: float  # the squared shape that it does not reach
    # The squared departures of a usual particle: in level and shape together, and in shape.
    usual: tuple[float, float]

    def cover(self, level: Floats, shape: Floats) -> Floats:
        """About the share of each pixel that a particle covers, from its first feature and its squared shape."""
        squares = np.maximum((np.square(level - self.level) + shape) / self.usual[0], shape / self.usual[1])
        cover: Floats = np.sqrt(squares) * (shape > self.noise)
        return cover


@dataclass(frozen=True, eq=False)
class Survey:
    # (features, bands), orthonormal. With a holder the first is its level, and the rest, the shape, is free of it:
    # so a shape keeps its direction however much of the pixel is holder, or in shadow.
    basis: Floats
    holder: Holder | None
    whitener: Floats  # from shapes to units of how neighbours within a particle differ
    limit: float  # of `unlikeness` within a particle
    sought: Floats  # (materials, whitened features), each of length 1
    alike: bool
    scattered: bool  # neither spectra nor outlines join pixels, so each is a particle
    patch: int | None  # for a dense layer, the side of an independent patch


def unlikeness(first: Floats, second: Floats, product: Floats) -> Floats:
    """From two shapes' squares and their product: what is left of both once one direction is fitted to them."""
    total = first + second + np.float32(1e-30)
    # Less what single precision may have made up.
    left: Floats = (first * second * np.float32(1 - 2e-6) - np.square(np.maximum(product, 0))) / total
    return left


def survey_image(image: Ratios, prior: Prior) -> Survey | None:
    """None if no part of it has values."""
    rows, columns = image.shape
    probed = np.unique(np.linspace(0, rows - 1, max(_PROBED_PIXELS // columns, _MIN_PROBED_ROWS)).astype(int))
    lines = image.lines(probed)
    present = np.isfinite(lines[..., 0])
    if np.count_nonzero(present) < _MIN_PAIRS:
        return None
    lines[~present] = 0
    some = np.flatnonzero(present)
    basis, plain = _basis(lines.reshape(present.size, -1)[some[:: some.size // _SPECTRA_FOR_BASIS + 1]], prior)
    features = lines @ basis.T
    bare = _bare_pixels(features[..., plain:], present, prior, basis[plain:])

    holder, body = None, present
    if bare is not None:
        row, column = (each[:: each.size // 100 + 1] for each in np.nonzero(bare))
        spectrum = np.median(image.of(image.pixels[probed[row] * columns + column]), axis=0)
        # The median of a band that has a dead element is no number.
        known = np.flatnonzero(np.isfinite(spectrum))
        spectrum = np.interp(np.arange(spectrum.size), known, spectrum[known]) if known.size else spectrum
        if known.size and not prior.is_material(image.in_own_unit(spectrum)):
            turn = _turned_to(features[bare], basis.sum(axis=1))
            basis, features = turn @ basis, features @ turn.T
            holder = _holder(spectrum, features, bare, present)
            body = present & (holder.cover(features[..., 0], _squares(features[..., 1:])) > MIN_COVER)
    shapes = features[..., 1:] if holder else features

    paired = body[:, :-1] & body[:, 1:]
    if few := np.count_nonzero(paired) < _MIN_PAIRS:
        paired = present[:, :-1] & present[:, 1:]
    first, second = shapes[:, :-1][paired], shapes[:, 1:][paired]
    if not len(first):
        return None
    whitener = _whitener(first[:: len(first) // 3000 + 1], second[:: len(first) // 3000 + 1])
    shapes = shapes @ whitener.T
    near = _pair_unlikeness(shapes[:, :-1][paired], shapes[:, 1:][paired])
    drawn = shapes[body]
    far = _pair_unlikeness(drawn, drawn[np.random.default_rng(0).permutation(len(drawn))])
    within = max(float(np.quantile(near, _WITHIN)), 0)
    alike = not few and bool(within < _ALIKE * np.quantile(far, _WITHIN))

    covered = np.count_nonzero(body) / np.count_nonzero(present)
    is_layer = covered > _LAYER_COVER or _in_long_runs(body)
    by_chance = not few and np.count_nonzero(paired) < (covered + 0.15) * np.count_nonzero(body[:, :-1])
    sought = np.zeros((0, len(basis))) if prior.sought is None else prior.sought @ basis.T
    sought = sought[:, -len(whitener) :] @ whitener.T
    return Survey(
        basis,
        holder,
        whitener,
        limit=_BEYOND_NOISE * within + 1e-6 * float(np.median(_squares(drawn)) if len(drawn) else 0),
        sought=(sought / (np.linalg.norm(sought, axis=1, keepdims=True) + 1e-30)).astype(np.float32),
        alike=alike,
        scattered=not alike and bool(is_layer or by_chance),
        patch=_reach(shapes, body, within, far) if alike and is_layer else None,
    )


def _squares(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...i,...i->...", vectors, vectors)
    return squares


def _pair_unlikeness(first: Floats, second: Floats) -> Floats:
    return unlikeness(_squares(first), _squares(second), np.einsum("ij,ij->i", first, second))


def _basis(spectra: Floats, prior: Prior) -> tuple[Floats, int]:
    """A level, a slope and the known holder, whose number is given too, and then the main components of the rest."""
    bands = spectra.shape[1]
    plain = [np.ones(bands), np.linspace(-1, 1, bands), *([] if prior.holder is None else [prior.holder])]
    fixed = np.linalg.qr(np.column_stack(plain))[0].astype(np.float32)
    # The library's materials count as much as the image, where a banned one is too rare to show.
    groups = spectra, prior.materials, prior.sought
    rest = np.vstack([group / np.sqrt(len(group)) for group in groups if group is not None], dtype=np.float32)
    rest -= rest @ fixed @ fixed.T
    components = np.random.default_rng(0).standard_normal((bands, _COMPONENTS), np.float32)
    for _ in range(3):
        components = np.linalg.qr(rest.T @ (rest @ components))[0]
    return np.ascontiguousarray(np.linalg.qr(np.hstack([fixed, components]))[0].T), len(plain)


def _bare_pixels(bands: Floats, present: Mask, prior: Prior, basis: Floats) -> Mask | None:
    """`bands` is what neither a straight line nor the known holder explains of each pixel."""
    contrast = np.sqrt(_squares(bands))
    known = 0 if prior.materials is None else np.median(np.sqrt(_squares(prior.materials @ basis.T)))
    weak = present & (contrast < _MAX_HOLDER_CONTRAST * max(np.quantile(contrast[present], 0.998), known))
    if np.count_nonzero(weak) < max(_MIN_HOLDER_SHARE * np.count_nonzero(present), 5):
        return None
    # Rims and minerals are weak too, but the holder is the weakest.
    own = np.quantile(contrast[weak], 0.25)
    bare = weak & (contrast <= 2 * own)
    others = contrast[present & ~weak]
    return bare if own < _MAX_HOLDER_CONTRAST * (np.median(others) if others.size else known) else None


def _turned_to(bare: Floats, flat: Floats) -> Floats:
    """The rotation that makes the holder the first feature. A black one has no direction, and is taken to be flat."""
    centre = np.median(bare, axis=0)
    is_black = _squares(centre) <= np.median(_squares(bare - centre))
    turn: Floats = np.linalg.qr((flat if is_black else centre)[:, None], mode="complete")[0].T.astype(np.float32)
    return turn


def _holder(spectrum: Floats, features: Floats, bare: Mask, present: Mask) -> Holder:
    level, shape = float(np.median(features[bare][:, 0])), _squares(features[..., 1:])
    noise = max(_BEYOND_HOLDER * float(np.median(shape[bare])), 1.5 * float(np.quantile(shape[bare], 0.9)))
    noise = max(noise, 1e-9 * level**2, 1e-30)
    shown = present & (shape > 4 * noise)
    if np.count_nonzero(shown) < 10:
        return Holder(spectrum, level, noise, (noise, noise))
    whole = np.square(features[..., 0] - level) + shape
    usual, usual_shape = (float(np.quantile(each[shown], 0.7)) for each in (whole, shape))
    return Holder(spectrum, level, noise, (usual, usual_shape))


def _whitener(first: Floats, second: Floats) -> Floats:
    first, second = first.astype(float), second.astype(float)
    one, other = (np.sqrt(_squares(each))[:, None] for each in (first, second))
    differences = (other * first - one * second) / (np.hypot(one, other) + 1e-300)
    size = first.shape[1]
    whitener, floor = np.eye(size), 1e-7 * float(np.mean(np.square(one))) + 1e-30
    # Pairs across two particles are trimmed away.
    for _ in range(3):
        squares = _squares(differences @ whitener.T)
        kept = differences[squares <= np.median(squares)]
        scatter = kept.T @ kept / len(kept)
        whitener = np.linalg.inv(np.linalg.cholesky(scatter + (0.02 * np.trace(scatter) / size + floor) * np.eye(size)))
    return whitener.astype(np.float32)


def _in_long_runs(body: Mask) -> bool:
    """A layer that leaves a part of the holder bare still reaches from one side of the image to the other."""
    return bool(max((body.mean(axis=axis) > _LAYER_RUN).mean() for axis in (0, 1)) > 0.2)


def _reach(shapes: Floats, body: Mask, within: float, far: Floats) -> int:
    """The integral range along a row: the length over which pixels tell no more than one does."""
    # Clipped, so that a few very different particles do not decide.
    most = float(np.quantile(far, 0.9))
    plateau, reach = float(np.minimum(far, most).mean()), 1.0
    for lag in range(1, min(_LONGEST_REACH, body.shape[1] // 2)):
        paired = body[:, :-lag] & body[:, lag:]
        if not paired.any():
            break
        apart = np.minimum(_pair_unlikeness(shapes[:, :-lag][paired], shapes[:, lag:][paired]), most).mean()
        if (correlation := (plateau - apart) / (plateau - within + 1e-30)) < 0.05:
            break
        reach += 2 * min(float(correlation), 1)
    return max(math.ceil(reach), 2)
