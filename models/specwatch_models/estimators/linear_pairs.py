"""All the linear SVMs of a one-against-one classifier, for libraries on which libsvm is slow."""

from collections.abc import Sequence

import numpy as np

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.estimators.linear_pair import PairSolution, solve_pair
from specwatch_models.estimators.pair_threads import solve_all
from specwatch_models.predictors.votes import LinearMachine, class_pairs
from specwatch_models.preprocessing.components import principal_axes

# Above this product of C and the spectra's variance, the gradient's terms cancel beyond single precision.
_SINGLE_PRECISION_LIMIT = 100


def fit_linear_pairs(
    features: Floats, codes: Integers, penalty: float, threads: int, starts: Sequence[PairSolution] | None
) -> tuple[LinearMachine, Integers, list[PairSolution]]:
    """Give the machine, the rows of its support vectors, and each pair's solution, from which another C can start."""
    centre = features.mean(axis=0, dtype=np.float64).astype(features.dtype)
    members = [np.flatnonzero(codes == code) for code in range(int(codes.max()) + 1)]
    # A rotation changes no SVM, and puts what matters most in the first columns.
    axes, squares = principal_axes(features - centre, features.shape[1])
    scale = float(squares.sum() / len(features)) or 1.0
    precision = np.float32 if penalty * scale < _SINGLE_PRECISION_LIMIT else np.float64
    # The Newton steps treat the bias as a weight. On so large a constant, that hardly damps it.
    constant = precision(30 * np.sqrt(scale))
    blocks = [
        np.column_stack(
            [np.full(rows.size, constant), (features[rows] - centre).astype(precision) @ axes.astype(precision)]
        )
        for rows in members
    ]
    pairs = list(zip(*class_pairs(len(members)), strict=True))
    sizes = [(axes.shape[1] + 1, members[one].size + members[other].size) for one, other in pairs]
    if starts is not None and sizes != [(start.plane.size, start.multipliers.size) for start in starts]:
        starts = None

    def solve(number: int) -> PairSolution:
        one, other = pairs[number]
        return solve_pair(blocks[one], blocks[other], penalty, scale, starts[number] if starts else None)

    solutions = solve_all(solve, len(pairs), threads)
    supports = np.zeros(len(features), bool)
    for (one, other), solution in zip(pairs, solutions, strict=True):
        supports[np.concatenate([members[one], members[other]])[solution.multipliers > 0]] = True
    planes = np.array([solution.plane for solution in solutions])
    machine = LinearMachine(
        classes=len(members), centre=centre, intercepts=planes[:, 0] * constant, weights=planes[:, 1:] @ axes.T
    )
    return machine, np.flatnonzero(supports), solutions
