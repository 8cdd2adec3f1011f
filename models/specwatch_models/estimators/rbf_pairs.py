"""One-against-one RBF SVMs, on more spectra than a stored kernel has room for.

For each pair, a fit to every fourth spectrum tells which lie near the margin, and libsvm solves for those alone.
The ones deep inside the margin take part as one heavy point for each class: their mean in the kernel's space.
Every spectrum that then lies on the wrong side of the margin joins the working set, until none does: the optimum.
"""

from itertools import count

import numpy as np
from sklearn.svm import SVC

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.estimators.libsvm_pairs import MAX_PRECOMPUTED, DualSolution, fit_libsvm_pair, machine_of
from specwatch_models.estimators.pair_threads import solve_all
from specwatch_models.estimators.warm_start import TOLERANCE
from specwatch_models.predictors.rbf_kernel import exponent_factors, exponentiate
from specwatch_models.predictors.votes import Machine, class_pairs

# With fewer spectra in an average class, or fewer features, matrix products gain too little on libsvm's own loops.
_LARGE_CLASS = 1000
_MIN_FEATURES = 100
# The kernel's rounding, times C, is an error in the margins. From about 1,000, labels differ from libsvm's.
_MAX_PENALTY = 300
_STRIDE = 4
_MAX_DIRECT_SPECTRA = 200
# After these rounds the working set only grows, so the rounds must end.
_FRESH_ROUNDS = 3


def suits_rbf_pairs(features: Floats, classes: int, penalty: float) -> bool:
    large = len(features) > max(MAX_PRECOMPUTED, _LARGE_CLASS * classes)
    return large and features.shape[1] >= _MIN_FEATURES and penalty <= _MAX_PENALTY


def fit_rbf_pairs(
    features: Floats, codes: Integers, penalty: float, gamma: float, threads: int
) -> tuple[Machine, Integers]:
    """Give the machine and the rows of its support vectors."""
    members = [np.flatnonzero(codes == code) for code in range(int(codes.max()) + 1)]
    pairs = list(zip(*class_pairs(len(members)), strict=True))

    def solve(number: int) -> DualSolution:
        first, second = (members[code] for code in pairs[number])
        both = features[np.concatenate([first, second])]
        centred = (both - both.mean(axis=0)).astype(np.float32)
        return _solve(_Pair(centred, np.repeat([1, -1], [first.size, second.size]), gamma), penalty)

    solutions = solve_all(solve, len(pairs), threads)
    table = np.zeros((len(members) - 1, len(features)), np.float32)
    for (one, other), solution in zip(pairs, solutions, strict=True):
        table[other - 1, members[one]] = solution.coefficients[: members[one].size]
        table[one, members[other]] = solution.coefficients[members[one].size :]
    in_order = np.concatenate(members)
    support = in_order[table[:, in_order].any(axis=0)]
    centre = features.mean(axis=0, dtype=np.float64)
    counts = np.bincount(codes[support], minlength=len(members))
    intercepts = np.array([solution.intercept for solution in solutions])
    return machine_of(centre, features[support] - centre, counts, table[:, support], intercepts, gamma), support


class _Pair:
    """Spectra and their sides. The kernel is in single precision, in which libsvm keeps it too."""

    def __init__(self, features: Floats, sides: Integers, gamma: float) -> None:
        self.features, self.sides, self.gamma = features, sides, gamma
        self.by_side = np.column_stack([sides == 1, sides == -1]).astype(float)
        self._left, self._right = exponent_factors(features, gamma)

    def kernel(self, rows: Integers, columns: Integers | slice) -> Floats:
        return exponentiate(self._left[rows] @ self._right[columns].T)

    def sums(self, rows: Integers, weights: Floats) -> Floats:
        """The weighted sum of these rows of the kernel."""
        sums = np.zeros((*weights.shape[1:], self.sides.size))
        for start in range(0, rows.size, 128):
            sums += weights[start : start + 128].T @ self.kernel(rows[start : start + 128], slice(None))
        return sums.T


def _solve(pair: _Pair, penalty: float) -> DualSolution:
    sides = pair.sides
    working, pinned, pinned_sums = np.ones(sides.size, bool), np.zeros(sides.size, bool), np.zeros((sides.size, 2))
    if sides.size <= _MAX_DIRECT_SPECTRA:
        return _solve_working(pair, working, pinned, pinned_sums, penalty)[0]

    some = np.concatenate([np.flatnonzero(sides == side)[::_STRIDE] for side in (1, -1)])
    rough = _solve(_Pair(pair.features[some], sides[some], pair.gamma), penalty * _STRIDE)
    used = rough.coefficients != 0
    excess = sides * (pair.sums(some[used], rough.coefficients[used]) + rough.intercept) - 1
    on_margin = 2 * np.count_nonzero(used & (np.abs(rough.coefficients) < penalty * _STRIDE))
    wrong = np.zeros(sides.size, bool)
    for number in count():
        working = wrong | (working & (number >= _FRESH_ROUNDS))
        working[np.argsort(np.abs(excess))[: _MAX_DIRECT_SPECTRA // 2 + 3 * on_margin]] = True
        working[[np.argmin(np.where(sides == side, np.abs(excess), np.inf)) for side in (1, -1)]] = True
        if np.count_nonzero(working) > MAX_PRECOMPUTED:
            break
        change = (~working & (excess < 0)).astype(int) - pinned
        changed = np.flatnonzero(change)
        pinned_sums += pair.sums(changed, change[changed, None] * pair.by_side[changed])
        pinned[changed] ^= True
        solution, excess = _solve_working(pair, working, pinned, pinned_sums, penalty)
        share = np.abs(solution.coefficients) / penalty
        wrong = ~working & (((excess > TOLERANCE) & (share > 0)) | ((excess < -TOLERANCE) & (share < 1 - 1e-9)))
        if not wrong.any():
            return solution
        on_margin = np.count_nonzero(working & (share > 0) & (share < 1))
    return fit_libsvm_pair(SVC(C=penalty, gamma=pair.gamma), pair.features, sides)


def _solve_working(
    pair: _Pair, working: Mask, pinned: Mask, pinned_sums: Floats, penalty: float
) -> tuple[DualSolution, Floats]:
    """The optimum with one coefficient for a class's pinned spectra, and how far each spectrum clears the margin."""
    index, counts = np.flatnonzero(working), pair.by_side[pinned].sum(axis=0)
    present = counts > 0
    shares = pair.by_side[:, present] * pinned[:, None] / counts[present]
    to_means = pinned_sums[:, present] / counts[present]
    matrix = np.empty((index.size + shares.shape[1],) * 2)
    matrix[: index.size, : index.size] = pair.kernel(index, index)
    matrix[:, index.size :] = np.vstack([to_means[index], shares.T @ to_means])
    matrix[index.size :] = matrix[:, index.size :].T
    sides = np.append(pair.sides[index], np.array([1, -1])[present])
    weights = np.append(np.ones(index.size), counts[present])
    part = fit_libsvm_pair(SVC(kernel="precomputed", C=penalty, tol=TOLERANCE / 4), matrix, sides, weights)
    own, of_means = np.split(part.coefficients, [index.size])
    coefficients = shares @ of_means
    coefficients[index] = own
    decisions = pair.sums(index[own != 0], own[own != 0]) + to_means @ of_means + part.intercept
    return DualSolution(coefficients, part.intercept), pair.sides * decisions - 1
