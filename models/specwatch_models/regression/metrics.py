"""How well predictions agree with reference values."""

from dataclasses import asdict, dataclass

import numpy as np
from pydantic import JsonValue
from scipy.special import stdtrit

from specwatch_drivers.spectra import Floats, Integers

_FAMILY_RISK = 0.01
_MIN_SUSPECT = 3.5


@dataclass(frozen=True)
class Agreement:
    """A figure is None where there are too few samples for it."""

    samples: int
    rmsep: float
    bias: float  # predicted less reference
    rmsep_interval: tuple[float, float] | None = None
    sep: float | None = None  # the errors' deviation about the bias
    bias_limit: float | None = None  # a larger bias is significant at 95%
    slope: float | None = None  # of reference on predicted
    slope_limit: float | None = None  # a slope further from 1 is significant at 95%
    r2: float | None = None
    rpd: float | None = None  # the references' deviation over SEP

    def as_json(self) -> dict[str, JsonValue]:
        return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}


def measure_agreement(predicted: Floats, reference: Floats) -> Agreement:
    errors = predicted - reference
    count, rmsep, bias = errors.size, root_mean_square(errors), float(errors.mean())
    if count < 3:
        return Agreement(count, rmsep, bias)
    sep = float(errors.std(ddof=1))
    # Errors have heavy tails, which resampling respects and the chi-squared formula does not.
    random = np.random.default_rng(0)
    low, high = np.quantile([root_mean_square(random.choice(errors, count)) for _ in range(1000)], [0.025, 0.975])
    slope = slope_limit = None
    if np.ptp(predicted) and np.ptp(reference):
        centred = predicted - predicted.mean()
        slope = float(centred @ reference / (centred @ centred))
        scatter = np.square(reference - reference.mean() - slope * centred).sum() / (count - 2)
        slope_limit = float(stdtrit(count - 2, 0.975) * np.sqrt(scatter / (centred @ centred)))
    return Agreement(
        samples=count,
        rmsep=rmsep,
        bias=bias,
        rmsep_interval=(float(low), float(high)),
        sep=sep,
        bias_limit=float(stdtrit(count - 1, 0.975) * sep / np.sqrt(count)),
        slope=slope,
        slope_limit=slope_limit,
        r2=float(1 - rmsep**2 / reference.var()) if np.ptp(reference) else None,
        rpd=float(reference.std(ddof=1) / sep) if sep else None,
    )


def root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))


def suspect_rows(errors: Floats) -> Integers:
    """The errors too large to belong with the rest, largest first. Each is already divided by its expected size."""
    sizes = np.abs(errors)
    if sizes.size < 5:
        return np.zeros(0, np.intp)
    # The smallest nine tenths of normal errors have a root mean square of 0.789 deviations.
    deviation = root_mean_square(np.sort(sizes)[: int(0.9 * sizes.size)]) / 0.789
    limit = max(_MIN_SUSPECT, stdtrit(sizes.size - 1, 1 - _FAMILY_RISK / 2 / sizes.size)) * deviation
    return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > limit)]
