"""All the RBF SVMs of a one-against-one classifier, for libraries on which libsvm is slow."""

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.estimators.libsvm_pairs import MAX_PRECOMPUTED, DualSolution
from specwatch_models.estimators.pair_threads import solve_all
from specwatch_models.estimators.rbf_pair import solve_rbf_pair
from specwatch_models.predictors.votes import RBFMachine, class_pairs

# With fewer spectra in an average class, or fewer features, matrix products gain too little on libsvm's own loops.
_LARGE_CLASS = 1000
_MIN_FEATURES = 100
# The kernel's rounding, times C, is an error in the margins. From about 1,000, labels differ from libsvm's.
_HIGHEST_PENALTY = 300


def suits_rbf_pairs(features: Floats, classes: int, penalty: float) -> bool:
    large = len(features) > max(MAX_PRECOMPUTED, _LARGE_CLASS * classes)
    return large and features.shape[1] >= _MIN_FEATURES and penalty <= _HIGHEST_PENALTY


def fit_rbf_pairs(
    features: Floats, codes: Integers, penalty: float, gamma: float, threads: int
) -> tuple[RBFMachine, Integers]:
    """Give the machine and the rows of its support vectors."""
    members = [np.flatnonzero(codes == code) for code in range(int(codes.max()) + 1)]
    pairs = list(zip(*class_pairs(len(members)), strict=True))

    def solve(number: int) -> DualSolution:
        one, other = pairs[number]
        return solve_rbf_pair(features[members[one]], features[members[other]], penalty, gamma)

    solutions = solve_all(solve, len(pairs), threads)
    table = np.zeros((len(members) - 1, len(features)), np.float32)
    for (one, other), solution in zip(pairs, solutions, strict=True):
        table[other - 1, members[one]] = solution.coefficients[: members[one].size]
        table[one, members[other]] = solution.coefficients[members[one].size :]
    in_order = np.concatenate(members)
    support = in_order[table[:, in_order].any(axis=0)]
    centre = features.mean(axis=0, dtype=np.float64)
    machine = RBFMachine(
        classes=len(members),
        centre=centre,
        intercepts=np.array([solution.intercept for solution in solutions]),
        gamma=gamma,
        vectors=(features[support] - centre).astype(np.float32),
        counts=np.bincount(codes[support], minlength=len(members)),
        coefficients=table[:, support],
    )
    return machine, support
