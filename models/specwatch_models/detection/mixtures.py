"""How likely a spectrum is under each class: a mixture of Student t distributions over its discriminant scores."""

from functools import cache, cached_property

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.detection.space import class_means
from specwatch_models.stored import Array, Stored

_MAX_SCORES, _MIN_SCORES = 28, 3
_FREEDOM = 20
# A component's own covariance counts as much as that of all classes once it has this many spectra.
_PRIOR_SPECTRA = 30
# One ingredient may hold several kinds of particle, and a rare kind may be the one that looks banned. Near the banned
# classes, mixtures of these sizes are averaged, since a single one depends too much on where its fit began.
_SIZES, _SPECTRA_PER_COMPONENT = (3, 6, 9), 100
_NEAR = 20  # a difference of squared distances
_STEPS = 6


class ClassMixtures(Stored):
    codes: Array  # (components,) the class of each, ascending
    centre: Array  # (scores,) subtracted first, so that single precision loses few digits
    # (components, products) each component's squared Mahalanobis distance, as a sum over `_products` of the scores.
    quadratics: Array
    constants: Array  # (components,) logarithms of weight over volume
    classes: int

    @cached_property
    def _members(self) -> Floats:
        members: Floats = (self.codes[:, None] == np.arange(self.classes)).astype(np.float32)
        return members

    def likelihoods(self, scores: Floats) -> tuple[Floats, Mask]:
        """(spectra, classes) with a scale for each row and no entry 0, and which are typical of their likeliest."""
        size = self.centre.size
        squares = np.maximum(self.quadratics @ _products(scores[:, :size] - self.centre), 0)
        logarithms = self.constants[:, None] - (_FREEDOM + size) / 2 * np.log1p(squares / _FREEDOM)
        best = logarithms.argmax(axis=0), np.arange(len(scores))
        # Subnormal numbers are very slow.
        densities: Floats = np.exp(np.maximum(logarithms - logarithms[best], -40))
        return np.maximum(densities.T @ self._members, np.float32(1e-18)), squares[best] < size + 4.5 * (
            2 * size
        ) ** 0.5


@cache
def _pairs(size: int) -> tuple[Integers, ...]:
    return np.triu_indices(size + 1)


def _products(scores: Floats) -> Floats:
    """(products, spectra) of each two among the scores and a 1."""
    terms = np.ones((scores.shape[1] + 1, len(scores)), np.float32)
    terms[:-1] = scores.T
    first, second = _pairs(scores.shape[1])
    products = terms[second]
    products *= terms[first]
    return products


def fit_mixtures(scores: Floats, codes: Integers, weights: Floats, is_banned: Mask) -> ClassMixtures:
    present = np.unique(codes)
    scores = scores[:, : int(np.clip(present.size - 1, _MIN_SCORES, _MAX_SCORES))].astype(np.float64)
    size = scores.shape[1]
    centres = class_means(scores, codes, weights, is_banned.size)[present]
    squares = np.square(centres).sum(axis=1) - 2 * scores @ centres.T
    to_banned, to_permitted = (
        squares[:, side].min(axis=1, initial=1e30) for side in (is_banned[present], ~is_banned[present])
    )
    random = np.random.default_rng(0)
    owners, quadratics, constants, centre = [], [], [], centres.mean(axis=0).astype(np.float32)
    for code in present:
        own, own_weights = scores[codes == code], weights[codes == code]
        most = len(own) // _SPECTRA_PER_COMPONENT
        near = is_banned[code] or np.quantile((to_banned - to_permitted)[codes == code], 0.005) < _NEAR
        counts = [min(count, most) for count in _SIZES] if near and most > 1 else [1]
        for shares in np.hstack([_cluster(own, own_weights, count, random) for count in counts]).T:
            mean, whitener = _component(own, shares, own_weights, np.eye(size))
            # Fitted to few spectra, a component is too tight for new ones.
            whitener /= np.sqrt(1 + size / (shares.sum() + _PRIOR_SPECTRA))
            owners.append(code)
            affine = np.column_stack([whitener, whitener @ (centre - mean)])
            quadratics.append((affine.T @ affine * (2 - np.eye(size + 1)))[_pairs(size)])
            constants.append(np.log(np.average(shares, weights=own_weights) / len(counts) * np.diag(whitener).prod()))
    return ClassMixtures(
        codes=np.array(owners),
        centre=centre,
        quadratics=np.array(quadratics, np.float32),
        constants=np.array(constants, np.float32),
        classes=is_banned.size,
    )


def _component(scores: Floats, shares: Floats, weights: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """The mean, and the matrix that whitens a deviation from it."""
    count, mass = shares.sum(), shares * weights / (shares @ weights)
    mean = mass @ scores
    deviations = scores - mean
    covariance = (count * (deviations.T * mass) @ deviations + _PRIOR_SPECTRA * prior) / (count - 1 + _PRIOR_SPECTRA)
    return mean, np.linalg.inv(np.linalg.cholesky(covariance))


def _cluster(scores: Floats, weights: Floats, count: int, random: np.random.Generator) -> Floats:
    """(spectra, components) each spectrum's share in each, by k-means++ and then expectation maximisation."""
    if count == 1:
        return np.ones((len(scores), 1))

    def squares_to(centres: Floats) -> Floats:
        squares: Floats = (
            np.square(scores).sum(axis=1)[:, None] + np.square(centres).sum(axis=1) - 2 * scores @ centres.T
        )
        return np.maximum(squares, 1e-12)

    centres = np.average(scores, 0, weights)[None]
    for _ in range(count - 1):
        nearest = squares_to(centres).min(axis=1)
        tried = scores[random.choice(len(scores), 12, p=nearest * weights / (nearest @ weights))]
        centres = np.vstack([centres, tried[(weights @ np.minimum(nearest[:, None], squares_to(tried))).argmin()]])
    for _ in range(4):
        nearest_centre = np.unique(squares_to(centres).argmin(axis=1), return_inverse=True)[1]
        centres = class_means(scores, nearest_centre, weights, int(nearest_centre.max()) + 1)
    shares = np.eye(len(centres))[nearest_centre]
    pooled = np.atleast_2d(np.cov((scores - centres[nearest_centre]).T, aweights=weights))
    pooled += 1e-3 * np.eye(len(pooled))
    for _ in range(_STEPS):
        logarithms = []
        for own in shares.T[shares.sum(axis=0) > 1]:
            mean, whitener = _component(scores, own, weights, pooled)
            volume = np.log(np.diag(whitener)).sum()
            logarithms.append(np.log(own @ weights) + volume - np.square((scores - mean) @ whitener.T).sum(axis=1) / 2)
        shares = np.exp(np.maximum(logarithms - np.max(logarithms, axis=0), -40)).T
        shares /= shares.sum(axis=1, keepdims=True)
    return shares[:, shares.sum(axis=0) > 5]
