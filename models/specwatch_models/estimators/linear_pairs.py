"""One-against-one linear SVMs for large libraries, solved in the primal by Newton steps on an augmented Lagrangian.

The hinge is rounded off over a zone of margins, which makes it smooth. Each round moves the zone by the
multipliers found so far and narrows it, so the result is the hinge's own optimum. Only spectra near the zone
take part in the steps, which is what makes this fast; all are checked after every round.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.estimators.pair_threads import solve_all
from specwatch_models.predictors.votes import LinearMachine, class_pairs
from specwatch_models.preprocessing.components import principal_axes

# The largest error of a margin that is accepted. libsvm's default is the same.
_TOLERANCE = 1e-3
_SKETCH_COMPONENTS = 40
_SKETCH_SPECTRA = 1200
_MAX_ROUNDS = 80
# Above this product of C and the spectra's variance, the gradient's terms cancel beyond single precision.
_SINGLE_PRECISION_LIMIT = 100


class NoConvergenceError(Exception):
    """The problem is too ill-conditioned for this solver."""


@dataclass(frozen=True, eq=False)
class PairSolution:
    plane: Floats  # (features,) the bias, then the weights
    multipliers: Floats  # (spectra,) from 0 to C, the first class's spectra first
    penalty: float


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
        return _solve_pair(blocks[one], blocks[other], penalty, scale, starts[number] if starts else None)

    solutions = solve_all(solve, len(pairs), threads)
    supports = np.zeros(len(features), bool)
    for (one, other), solution in zip(pairs, solutions, strict=True):
        supports[np.concatenate([members[one], members[other]])[solution.multipliers > 0]] = True
    planes = np.array([solution.plane for solution in solutions])
    machine = LinearMachine(
        classes=len(members), centre=centre, intercepts=planes[:, 0] * constant, weights=planes[:, 1:] @ axes.T
    )
    return machine, np.flatnonzero(supports), solutions


def _solve_pair(
    first: Floats, second: Floats, penalty: float, scale: float, start: PairSolution | None
) -> PairSolution:
    """Separate two classes, `first` on the positive side.

    Each is (spectra, features): a large constant for the bias, then scores on principal components in order.
    `scale` is the mean squared length of the scores.
    """

    def signed_rows(rows: Integers) -> Floats:
        cut = np.searchsorted(rows, len(first))
        signed = np.empty((rows.size, first.shape[1]), first.dtype)
        first.take(rows[:cut], axis=0, out=signed[:cut], mode="clip")
        second.take(rows[cut:] - len(first), axis=0, out=signed[cut:], mode="clip")
        signed[cut:] *= -1
        return signed

    def shortfalls(plane: Floats) -> Floats:
        single = plane.astype(first.dtype)
        return 1 - np.concatenate([first @ single, -(second @ single)], dtype=np.float64)

    # Where C is so large that no multiplier reaches it, the zone's steepness must not follow it.
    steepness = min(penalty, 300 / float(scale))
    if start is None:
        plane = _sketch(first, second, penalty, steepness)
        shortfall = shortfalls(plane)
        multipliers = np.clip(3 * steepness * shortfall, 0, penalty)
    else:
        plane, shortfall = start.plane, shortfalls(start.plane)
        multipliers = np.where(start.multipliers == start.penalty, penalty, np.minimum(start.multipliers, penalty))
    steepness *= 5
    reach = 0.5  # how far from the zone, in margins, spectra still take part
    pinned, pinned_sum = np.zeros(len(shortfall), bool), np.zeros(first.shape[1])
    working = np.zeros(len(shortfall), bool)
    for _ in range(_MAX_ROUNDS):
        pull = multipliers + steepness * shortfall
        working |= (pull > -steepness * reach) & (pull < penalty + steepness * reach)
        now_pinned = ~working & (pull > 0)
        if not working.all() and not _can_balance(working, now_pinned, len(first)):
            reach *= 2
            continue
        changed = np.flatnonzero(now_pinned != pinned)
        pinned_sum += penalty * (np.where(now_pinned[changed], 1, -1).astype(first.dtype) @ signed_rows(changed))
        pinned = now_pinned
        rows = np.flatnonzero(working)
        plane, settled = _minimise(signed_rows(rows), multipliers[rows], pinned_sum, plane, penalty, steepness)

        previous, shortfall = shortfall, shortfalls(plane)
        updated = np.clip(multipliers + steepness * shortfall, 0, penalty)
        strayed = ~working & (updated != np.where(pinned, penalty, 0))
        if strayed.any() or not settled:
            working |= strayed
            continue
        multipliers = updated
        # All else that an optimum needs holds by construction.
        if np.abs(shortfall[(updated > 0) & (updated < penalty)]).max(initial=0) < _TOLERANCE:
            return PairSolution(plane, multipliers, penalty)
        reach = min(reach, max(0.5 * float(np.abs(shortfall - previous)[rows].max(initial=0)), 0.05))
        working[:] = False
        steepness *= 4
    raise NoConvergenceError


def _can_balance(working: Mask, pinned: Mask, boundary: int) -> bool:
    """Whether the working spectra can outweigh the pinned ones. If not, nothing holds the bias."""
    surplus = np.count_nonzero(pinned[:boundary]) - np.count_nonzero(pinned[boundary:])
    return bool(-0.75 * np.count_nonzero(working[:boundary]) < surplus < 0.75 * np.count_nonzero(working[boundary:]))


def _sketch(first: Floats, second: Floats, penalty: float, steepness: float) -> Floats:
    """A rough plane, from the leading components of every so many spectra."""
    stride = max(1, min(len(first) + len(second), 8 * min(len(first), len(second))) // _SKETCH_SPECTRA)
    leading = min(first.shape[1], _SKETCH_COMPONENTS)
    rows = np.concatenate([first[::stride, :leading], -second[::stride, :leading]])
    plane, nothing = np.zeros(first.shape[1]), np.zeros(leading)
    plane[:leading] = _minimise(
        rows, np.zeros(len(rows)), nothing, nothing, penalty * stride, 2 * steepness * stride, accuracy=0.05
    )[0]
    return plane


def _minimise(
    rows: Floats,
    multipliers: Floats,
    pinned_sum: Floats,
    plane: Floats,
    penalty: float,
    steepness: float,
    accuracy: float = _TOLERANCE / 4,
) -> tuple[Floats, bool]:
    """Newton's method on the rounded problem. Gives the plane, and whether it came to rest."""
    pull = (multipliers + steepness * (1 - rows @ plane.astype(rows.dtype))).astype(rows.dtype)
    for _ in range(25):
        forces = np.minimum(np.maximum(pull, 0), penalty)
        own = plane - pinned_sum
        own[0] -= plane[0]  # the bias is free
        descent = forces @ rows - own
        step = _newton_step(rows[forces == pull].astype(np.float64), descent, steepness)
        change = rows @ step.astype(rows.dtype)
        if np.abs(change).max(initial=0) < accuracy:
            return plane + step, True
        rate = steepness * change
        length = _line_search(pull, rate, change, penalty, float(step[1:] @ step[1:]), float(descent @ step), forces)
        plane = plane + length * step
        pull -= length * rate
    return plane, False


def _newton_step(zone: Floats, descent: Floats, steepness: float) -> Floats:
    """Solve (I + steepness × zoneᵀ zone) step = descent, through the smaller of the two square matrices."""
    if not len(zone):
        return descent
    few = len(zone) < zone.shape[1]
    matrix = zone @ zone.T if few else zone.T @ zone
    matrix.flat[:: len(matrix) + 1] += 1 / steepness
    _, solution, failed = dposv(matrix.T, zone @ descent if few else descent, lower=1, overwrite_a=1)
    if failed:
        raise NoConvergenceError
    step: Floats = descent - solution @ zone if few else solution / steepness
    return step


def _line_search(
    pull: Floats, rate: Floats, change: Floats, penalty: float, curvature: float, first_drop: float, forces: Floats
) -> float:
    """The length at which the objective about stops falling: a root of its slope, which only rises."""
    low, low_slope, high, high_slope, length = 0.0, -first_drop, np.inf, 0.0, 1.0
    for _ in range(30):
        gained = np.minimum(np.maximum(pull - length * rate, 0), penalty) - forces
        slope = length * curvature - first_drop - float(gained @ change)
        if abs(slope) <= 0.02 * first_drop:
            break
        if slope < 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        if high == np.inf:
            length *= 2
        else:
            length = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.9)
    return length
