"""What each kind of model makes of a sample, and the small words and figures for saying it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from specwatch.verdicts.outcomes import Outcome
from specwatch_drivers.spectra import Integers


class Conclusion(NamedTuple):
    outcome: Outcome
    finding: str
    next_step: str
    fields: dict[str, Any]  # of the sample's verdict, which belong to this kind of model
    warnings: Sequence[str] = ()


def count_by_class(codes: Integers, classes: Sequence[str]) -> dict[str, int]:
    counts = np.bincount(codes) if classes else np.zeros(0, int)
    return {classes[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable") if counts[code]}


def listed(names: list[str]) -> str:
    return " or ".join(names[:3]) + (" or the like" if len(names) > 3 else "")


def rounded(number: float, digits: int = 3) -> float:
    return float(f"{number:.{digits}g}")
