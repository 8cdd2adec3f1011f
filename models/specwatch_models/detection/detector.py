"""What a screening model knows besides its SVMs: how each class's spectra lie, and how held-out ones behaved."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.detection.mixtures import ClassMixtures, fit_mixtures
from specwatch_models.detection.space import Derivative, DiscriminantSpace, Slopes, class_means, fit_space
from specwatch_models.detection.unmixing import Blends, significance, unmix
from specwatch_models.diagnostics.applicability import Domain
from specwatch_models.preprocessing.step import divide_rows
from specwatch_models.stored import Array, Stored

# Two classes cannot be told apart if, on average, this share of each is taken for the other.
TWIN_CONFUSION = 0.12
# A point of a map is a blend only with so much banned signal, since one in hundreds would show less by chance.
_MIN_POINT_SHARE = 0.2
# So far from the library, an answer means nothing, even if it is a banned class.
FOREIGN_DISTANCE = 2.0
# The most that a spectrum between 1 and that distance counts.
MAX_UNLIKE_RATIO = 3000
# A blend counts even if it is unlike the library, where banned material explains this share of its misfit.
_WELL_EXPLAINED = 0.9
# A spectrum is a hit, whatever the SVMs say, if a banned class is this much likelier than any permitted one.
_HIT_RATIO = 10
# So many spectra of one sample are no replicates.
MAP_POINTS = 20


class ClassModels(Stored):
    """All that is fitted to the library's spectra themselves."""

    space: DiscriminantSpace
    mixtures: ClassMixtures
    means: Array  # (classes, scores)
    strengths: Array  # (classes,)

    @classmethod
    def fit(cls, slopes: Slopes, codes: Integers, weights: Floats, is_banned: Mask) -> "ClassModels":
        space = fit_space(slopes.shapes, codes, weights, is_banned.size)
        scores = space.project(slopes.shapes)[0]
        return cls(
            space=space,
            mixtures=fit_mixtures(scores, codes, weights, is_banned),
            means=class_means(scores, codes, weights, is_banned.size),
            strengths=class_means(slopes.strengths[:, None], codes, weights, is_banned.size)[:, 0] + 1e-30,
        )

    @cached_property
    def _directions(self) -> Floats:
        directions: Floats = self.means / (np.linalg.norm(self.means, axis=1, keepdims=True) + 1e-30)
        return directions

    def nearest(self, scores: Floats, among: Mask | bool = True) -> tuple[Integers, Floats]:
        """The class whose mean, at any size, fits each spectrum best, and what it leaves of the scores."""
        sizes = np.where(among, scores @ self._directions.T, -np.inf)
        codes = sizes.argmax(axis=1)
        return codes, scores - np.maximum(sizes.max(axis=1), 0)[:, None] * self._directions[codes]

    def best_gain(self, scores: Floats, banned: Mask) -> tuple[Integers, Floats, Floats]:
        """For one permitted class and one banned: the former, the fall of the misfit, and the misfit that is left."""
        matrix, left = self.nearest(scores, ~banned)
        apart = 1 - np.square(self._directions @ self._directions[banned].T)
        gain = (np.square(np.maximum(left @ self._directions[banned].T, 0)) / (apart[matrix] + 1e-6)).max(axis=1)
        return matrix, gain, np.maximum(np.einsum("ij,ij->i", left, left) - gain, 0)


class Sides(NamedTuple):
    """The classes of a line of feed, as masks."""

    banned: Mask
    # With the permitted classes that cannot be told from a banned one. None of these is cleared.
    suspect: Mask


@dataclass(frozen=True, eq=False)
class Evidence:
    """One entry a spectrum in each array."""

    scores: Floats  # (spectra, scores)
    remainders: Floats
    likelihoods: Floats  # (spectra, classes)
    distances: Floats  # above 1, it is unlike the library and any blend of it
    suspected: Integers  # the suspect class that it looks like or holds, or -1
    is_blend: Mask  # of permitted and suspect material


class Detector(Domain):
    derivative: Derivative
    models: ClassModels
    is_banned: Array  # (classes,)
    samples: Array  # (classes,) in the library
    spectra_a_sample: float  # the library's median, and at least MAP_POINTS for a library of maps
    # All the rest was measured on held-out samples. Each matrix has the true class down, and the other across.
    confusion: Array  # the share that is likelier under the other class
    ambiguity: Array  # the share that could be either
    background: Array  # the apparent share of the other class
    clean_spectra: float
    # By the main permitted class: the significance of a banned part that 5% of clean spectra pass, and that none does.
    usual_significance: Array
    extreme_significance: Array
    detection_limits: Array  # (classes,) the banned share of a blend with it that escapes clearing 95% of the time

    @property
    def of_points(self) -> bool:
        """Whether the library's spectra are single particles."""
        return self.spectra_a_sample >= MAP_POINTS

    @cached_property
    def twins(self) -> Mask:
        """(classes, classes) the pairs that cannot be told apart."""
        return np.asarray((self.confusion + self.confusion.T) / 2 >= TWIN_CONFUSION)

    def with_models(self, models: ClassModels) -> "Detector":
        return self.model_copy(update={"models": models})

    def sides(self, banned: Mask) -> Sides:
        return Sides(banned, banned | self.twins[banned].any(axis=0))

    def measure(self, y: Floats, codes: Integers) -> Floats:
        return self._excess(*self.models.space.project(self.derivative.of(y).shapes))

    def _excess(self, scores: Floats, remainders: Floats) -> Floats:
        nearest, left = self.models.nearest(scores)
        return misfits(np.einsum("ij,ij->i", left, left), remainders) - self.limits[nearest]

    def unmix(self, scores: Floats, remainders: Floats, banned: Mask) -> Blends:
        return unmix(scores, remainders, self.models.means, banned)

    def share_of(self, blends: Blends, banned: Mask) -> Floats:
        """The banned share of each blend, as if equal amounts of all classes gave their usual strength."""
        amounts = blends.amounts / self.models.strengths
        shares: Floats = amounts[:, banned].sum(axis=1) / (amounts.sum(axis=1) + 1e-300)
        return shares

    def is_near(self, blends: Blends, remainders: Floats, distance: float) -> Mask:
        return (self._blend_distances(blends, remainders) <= distance) | (blends.explained >= _WELL_EXPLAINED)

    def weigh(self, y: Floats, sides: Sides) -> Evidence:
        slopes, suspect = self.derivative.of(y), sides.suspect
        scores, remainders = self.models.space.project(slopes.shapes)
        likelihoods, typical = self.models.mixtures.likelihoods(scores)
        for_suspects = likelihoods * suspect
        likely = for_suspects.max(axis=1) > _HIT_RATIO * (likelihoods - for_suspects).max(axis=1)
        suspected = np.where(likely, for_suspects.argmax(axis=1), -1)

        excess = self._excess(scores, remainders)
        distances = np.exp(excess.max(axis=1))
        # Unmixing is slow, so it is kept for the spectra that it could bring into the library, or show to be blends.
        matrix, gain, misfit = self.models.best_gain(scores, suspect)
        promising = significance(gain, misfit, remainders, scores.shape[1]) > 0.7 * self.extreme_significance[matrix]
        # A permitted kind of particle may look like a blend with banned material.
        explained = typical & ~suspect[likelihoods.argmax(axis=1)]
        rows = np.flatnonzero(
            ((excess[:, 0] > 0) | (promising & ~likely & ~explained)) & (excess[:, 1] < 2) & (distances < 1e3)
        )
        is_blend = np.zeros(len(y), bool)
        if rows.size:
            blends = self.unmix(scores[rows], remainders[rows], suspect)
            distances[rows] = np.minimum(distances[rows], self._blend_distances(blends, remainders[rows]))
            found = (blends.significance > self.extreme_significance[blends.matrix]) & ~explained[rows]
            found &= (blends.signal_share >= _MIN_POINT_SHARE) & self.is_near(blends, remainders[rows], 1)
            is_blend[rows[found]], suspected[rows[found]] = True, blends.material[found]
            distances[is_blend] = np.minimum(distances[is_blend], 1)
        distances = np.maximum(distances, self.distance_by_size(y, slopes.strengths))
        return Evidence(scores, remainders, likelihoods, distances, suspected, is_blend)

    def _blend_distances(self, blends: Blends, remainders: Floats) -> Floats:
        limits = np.log(divide_rows(blends.amounts @ np.exp(self.limits), blends.amounts.sum(axis=1)) + 1e-6)
        distances: Floats = np.exp((misfits(blends.misfit, remainders) - limits).max(axis=1))
        return distances


def misfits(within: Floats, remainders: Floats) -> Floats:
    """(spectra, 2) logarithms of the distance from a class's mean: within the scores, and outside them."""
    logarithms: Floats = 0.5 * np.log(np.column_stack([within + 1, remainders + 0.1]))
    return logarithms
