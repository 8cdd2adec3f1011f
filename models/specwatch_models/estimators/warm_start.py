"""Updating one pair's SVM after a few spectra were added, by an active-set method on its dual problem.

The problem is to minimise c'Kc / 2 - s'c over coefficients c that sum to 0, each between 0 and C times its side s.
Most stay at a bound from one batch to the next, so only the few between their bounds are solved for.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dgesv

from specwatch_drivers.spectra import Floats

# libsvm's own.
TOLERANCE = 1e-3
_MAX_FREE = 400
# Makes the system solvable where the kernel lacks rank. The step then runs into a bound, as it should.
_RIDGE = 1e-10


@dataclass(frozen=True, eq=False)
class PairSolution:
    coefficients: Floats
    sums: Floats  # Kc: each row's decision, less the intercept
    intercept: float


def warm_start_pair(
    kernel_rows: Callable[[list[int]], Floats], sides: Floats, C: float, start: PairSolution
) -> PairSolution | None:
    """The solution, or None where so much must change that solving afresh is quicker."""
    size = len(sides)
    coefficients, gradient, intercept = start.coefficients.copy(), start.sums - sides, start.intercept
    low, high = np.minimum(0, C * sides), np.maximum(0, C * sides)
    # +1 for a coefficient that can only rise, -1 for one that can only fall, 0 for a free one.
    room = (coefficients <= low).astype(float) - (coefficients >= high)
    free: list[int] = np.flatnonzero(room == 0).tolist()
    wrong = np.count_nonzero(room * (gradient + intercept) < -TOLERANCE)
    if not wrong:
        return start
    # Each wrong row takes a few steps, and each step a solve, where libsvm's time goes with the square of the rows.
    if len(free) >= _MAX_FREE or 4 * wrong * (60 + len(free) ** 2 / 100) > 1000 + size**2 / 20:
        return None

    rows = np.empty((min(size, _MAX_FREE), size))
    rows[: len(free)] = kernel_rows(free) if free else 0
    for _ in range(100 + 40 * wrong):
        if count := len(free):
            index = np.array(free)
            step, intercept = _newton_step(rows[:count, index], gradient[index])
            ends = np.where(step > 0, high[index], low[index])
            reach = np.divide(ends - coefficients[index], step, out=np.full(count, np.inf), where=step != 0)
            blocked = int(reach.argmin())
            step *= min(reach[blocked], 1)
            coefficients[index] += step
            gradient += step @ rows[:count]
            if reach[blocked] < 1:
                row = free[blocked]
                coefficients[row], room[row] = ends[blocked], 1 if ends[blocked] == low[row] else -1
                free[blocked], rows[blocked] = free[-1], rows[count - 1]
                free.pop()
                continue
        slopes = room * (gradient + intercept)
        worst = int(slopes.argmin())
        if slopes[worst] >= -TOLERANCE:
            return PairSolution(coefficients, gradient + sides, intercept)
        if count == len(rows):
            break
        rows[count], room[worst] = kernel_rows([worst])[0], 0
        free.append(worst)
    return None


def _newton_step(kernel: Floats, gradient: Floats) -> tuple[Floats, float]:
    """The change of the free coefficients, summing to 0, and the intercept that put their rows on the margin."""
    count = len(gradient)
    if count == 1:
        return np.zeros(1), -float(gradient[0])
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = kernel
    system.flat[:: count + 2] += _RIDGE * (kernel[0, 0] or 1)
    system[count, count] = 0
    solution = dgesv(system.T, np.append(-gradient, 0), overwrite_a=True, overwrite_b=True)[2]
    return solution[:count], float(solution[count])
