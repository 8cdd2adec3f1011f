"""The outcomes of a verdict and their order, and those of a control and of the official method."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Literal, get_args

# Gravest first.
Outcome = Literal[
    "detected",
    "out_of_spec",
    "unreadable",
    "inconclusive",
    "repeat",
    "not_detected",
    "identified",
    "measured",
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
ALARMING: tuple[Outcome, ...] = ("detected", "out_of_spec")
UNSETTLED: tuple[Outcome, ...] = ("unreadable", "inconclusive", "repeat")
CLEARING: tuple[Outcome, ...] = ("not_detected", "identified", "measured")


class ControlResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"


class OfficialOutcome(StrEnum):
    BANNED = "banned"  # the material `label` is in the sample
    CLEAN = "clean"
    IDENTITY = "identity"  # all of it is the material `label`
    VALUE = "value"  # its reference value was measured
    UNDECIDED = "undecided"


def gravest(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=OUTCOMES.index)
