"""The outcomes of a verdict, and their order."""

from collections.abc import Iterable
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


def gravest(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=OUTCOMES.index)
