"""A verdict's sentence, made from what was found and what to do next."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

SIMULATED = "[simulated] "
_BRACKETS = re.compile(r"(?: \((?:[^()]|\([^()]*\))*\))*\Z")


class Doubt(NamedTuple):
    """Why a sample must not be cleared."""

    reason: str
    next_step: str = ""

    def __str__(self) -> str:
        return "; ".join(filter(None, self))


def summarise(finding: str, next_step: str = "", remarks: Sequence[str] = (), caution: str | None = None) -> str:
    brackets = (f" ({text})" for text in ("; ".join(remarks), caution and f"caution: {caution}") if text)
    return f"{finding}{next_step and f'; {next_step}'}{''.join(brackets)}."


def worded(finding: str, next_step: str, remarks: Sequence[str] = (), *, simulated: bool = False) -> dict[str, Any]:
    """The fields of a verdict or sample that say this."""
    summary = SIMULATED * simulated + summarise(finding, next_step, remarks)
    return {"summary": summary, "finding": finding, "next_step": next_step, "remarks": list(remarks)}


def fields_of_old_summary(summary: str) -> dict[str, Any]:
    """For verdicts of 0.1.0 alone, which stored only the sentence. Nothing else may take a summary apart."""
    text, _, caution = summary.removeprefix(SIMULATED).removesuffix(".").partition(" (caution: ")
    brackets = _BRACKETS.search(text, max(len(text) - 1000, 0))
    assert brackets is not None
    finding, _, next_step = text[: brackets.start()].rpartition("; ")
    remarks = brackets[0][2:-1].split("; ") if brackets[0] else []
    if not finding or next_step.count("(") != next_step.count(")"):
        finding, next_step, remarks = text, "", []
    return {"finding": finding, "next_step": next_step, "remarks": remarks, "caution": caution[:-1] or None}
