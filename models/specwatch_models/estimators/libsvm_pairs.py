"""One-against-one SVMs by libsvm, for the libraries on which that is the quickest way."""

from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.predictors.votes import LinearMachine, Machine, RBFMachine, class_pairs

# Up to here the whole kernel fits in 130 MB, and one matrix product gives it far sooner than libsvm's loops.
MAX_PRECOMPUTED = 4000
_MIN_PRECOMPUTED_FEATURES = 30


@dataclass(frozen=True, eq=False)
class DualSolution:
    coefficients: Floats  # (spectra,) 0 for all but the support vectors
    intercept: float


def fit_libsvm_pair(svc: SVC, matrix: Floats, sides: Floats | Integers, weights: Floats | None = None) -> DualSolution:
    """Fit one pair, whose sides are 1 and -1."""
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svc.fit(matrix, sides, sample_weight=weights)
    coefficients = np.zeros(sides.size)
    coefficients[svc.support_] = svc.dual_coef_[0]
    return DualSolution(coefficients, float(svc.intercept_[0]))


def fit_libsvm_pairs(
    features: Floats, codes: Integers, penalty: float, gamma: float | None, max_iter: int = -1
) -> tuple[Machine, Integers]:
    """Give the machine and the rows of its support vectors. Without `gamma` the kernel is linear."""
    centre = features.mean(axis=0, dtype=np.float64)
    centred = features - centre
    with config_context(assume_finite=True, skip_parameter_validation=True):
        if len(features) <= MAX_PRECOMPUTED and features.shape[1] >= _MIN_PRECOMPUTED_FEATURES:
            kernel = centred @ centred.T if gamma is None else rbf_kernel(centred, gamma=gamma)
            svc = SVC(kernel="precomputed", C=penalty, max_iter=max_iter).fit(kernel, codes)
        else:
            svc = SVC(
                kernel="linear" if gamma is None else "rbf", C=penalty, gamma=gamma or 1.0, max_iter=max_iter
            ).fit(centred, codes)

    # For two classes, scikit-learn turns libsvm's signs round.
    sign = -1 if svc.n_support_.size == 2 else 1
    coefficients, intercepts = sign * svc.dual_coef_, sign * svc.intercept_
    return machine_of(centre, centred[svc.support_], svc.n_support_, coefficients, intercepts, gamma), svc.support_


def machine_of(
    centre: Floats, vectors: Floats, counts: Integers, coefficients: Floats, intercepts: Floats, gamma: float | None
) -> Machine:
    """From centred support vectors and their coefficients, in libsvm's layout. Without `gamma` it is linear."""
    if gamma is not None:
        return RBFMachine(
            classes=counts.size,
            centre=centre,
            intercepts=intercepts,
            gamma=gamma,
            vectors=vectors.astype(np.float32),
            counts=counts,
            coefficients=coefficients.astype(np.float32),
        )
    ends = np.cumsum(counts)
    sums = np.array([coefficients[:, a:b] @ vectors[a:b] for a, b in zip(ends - counts, ends, strict=True)])
    first, second = class_pairs(counts.size)
    weights = sums[first, second - 1] + sums[second, first]
    return LinearMachine(classes=counts.size, centre=centre, intercepts=intercepts, weights=weights)
