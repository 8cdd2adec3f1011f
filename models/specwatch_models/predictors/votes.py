"""One-against-one SVMs as arrays: all pairs' decisions from matrix products, and the vote among them."""

from functools import cache, cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.predictors.rbf_kernel import exponentiate
from specwatch_models.stored import Array, Stored


@cache
def class_pairs(classes: int) -> tuple[Integers, Integers]:
    """The two classes of each pair, in libsvm's order: (0, 1), (0, 2) ... (1, 2) ..."""
    first, second = np.triu_indices(classes, 1)
    return first, second


def count_votes(decisions: Floats, classes: int) -> Integers:
    """(pairs, spectra) decisions to (classes, spectra) votes. A positive decision is a vote for the first class."""
    kind = np.uint8 if classes < 256 else np.uint16
    wins = (decisions > 0).view(np.uint8)
    # Each class starts with a vote from every earlier one, and hands back those that it lost.
    votes: Integers = np.repeat(np.arange(classes, dtype=kind)[:, None], wins.shape[1], axis=1)
    start = 0
    for first in range(classes - 1):
        block = wins[start : start + classes - 1 - first]
        votes[first] += block.sum(axis=0, dtype=kind)
        votes[first + 1 :] -= block
        start += len(block)
    return votes


class _Machine(Stored):
    classes: int = Field(ge=2)
    # Subtracted first, so that single precision loses no digits to what all spectra share.
    centre: Array  # (features,)
    intercepts: Array  # (pairs,)

    def decisions(self, features: Floats) -> Floats:
        """(spectra, features) to (pairs, spectra). Positive is on the side of the pair's first class."""
        raise NotImplementedError

    def _centred(self, features: Floats) -> Floats:
        """Single precision, with a last column of ones that carries the constant terms through the product."""
        centred = np.empty((len(features), self.centre.size + 1), np.float32)
        np.subtract(features, self.centre.astype(features.dtype), out=centred[:, :-1], casting="same_kind")
        centred[:, -1] = 1
        return centred

    def predict(self, features: Floats) -> Integers:
        """The class with most votes; of equals the first, as in libsvm."""
        winners = np.empty(len(features), np.intp)
        for start in range(0, len(features), 1024):  # blocks that stay in the processor's cache
            block = slice(start, start + 1024)
            winners[block] = count_votes(self.decisions(features[block]), self.classes).argmax(axis=0)
        return winners


class LinearMachine(_Machine):
    kernel: Literal["linear"] = "linear"
    weights: Array  # (pairs, features)

    @cached_property
    def _matrix(self) -> Floats:
        return np.column_stack([self.weights, self.intercepts]).astype(np.float32)

    def decisions(self, features: Floats) -> Floats:
        return self._matrix @ self._centred(features).T


class RBFMachine(_Machine):
    kernel: Literal["rbf"] = "rbf"
    gamma: float = Field(gt=0)
    vectors: Array  # (support vectors, features), less the centre, class after class
    counts: Array  # (classes,) support vectors of each
    # (classes - 1, support vectors), as in libsvm: a vector's coefficient against each of the other classes.
    coefficients: Array

    @cached_property
    def _exponent_matrix(self) -> Floats:
        vectors = self.vectors.astype(np.float64)
        columns = [2 * vectors, -np.square(vectors).sum(axis=1), -np.ones(len(vectors))]
        return (self.gamma * np.column_stack(columns)).astype(np.float32)

    @cached_property
    def _totals(self) -> Floats:
        """(classes, classes - 1) the sum of each class's coefficients against each other class."""
        by_class = np.split(self.coefficients, np.cumsum(self.counts)[:-1], axis=1)
        return np.array([own.sum(axis=1, dtype=np.float64) for own in by_class])

    def decisions(self, features: Floats) -> Floats:
        centred = self._centred(features)
        terms = np.vstack([centred.T, np.einsum("ij,ij->i", centred[:, :-1], centred[:, :-1])])
        sums = np.zeros((self.classes, self.classes - 1, len(features)), np.float32)
        shared = np.zeros((self.classes, len(features)))
        ends = np.cumsum(self.counts)
        for number, end in enumerate(ends):
            first_row = end - self.counts[number]
            for start in range(first_row, end, 256):
                block = slice(start, min(start + 256, end))
                kernel = exponentiate(self._exponent_matrix[block] @ terms)
                # The sums of two similar classes nearly cancel. What a class's vectors share is added in double
                # precision, which leaves only small terms to single precision.
                if start == first_row:
                    shared[number] = typical = kernel.mean(axis=0)
                kernel -= typical
                sums[number] += self.coefficients[:, block] @ kernel
        first, second = class_pairs(self.classes)
        decisions: Floats = self._totals[first, second - 1, None] * shared[first]
        decisions += self._totals[second, first, None] * shared[second]
        decisions += sums[first, second - 1] + sums[second, first] + self.intercepts[:, None]
        return decisions.astype(np.float32)


Machine = Annotated[LinearMachine | RBFMachine, Field(discriminator="kernel")]
