"""Specificity, the probability of detection (POD) and the detection capability CCβ, from whole samples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from specwatch.verdicts.outcomes import Outcome
from specwatch.verdicts.verdict import FileStamp
from specwatch_models.diagnostics.counting import wilson_interval

# CCβ is missed at most 5% of the time: so many samples for each miss, and never fewer.
SAMPLES_A_MISS = 20


@dataclass(frozen=True)
class JudgedSample:
    sample_id: str
    files: tuple[FileStamp, ...]
    matrix: str
    level: float
    outcome: Outcome
    finding: str


@dataclass(frozen=True)
class Tally:
    """The samples of one level, in one matrix or (None) in all."""

    matrix: str | None
    level: float
    outcomes: Counter[Outcome]

    @property
    def samples(self) -> int:
        return self.outcomes.total()

    @property
    def right(self) -> int:
        """Spiked samples that were detected, or blanks that were not."""
        return self.outcomes["detected"] if self.level else self.samples - self.outcomes["detected"]

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.right, self.samples)

    @property
    def samples_needed(self) -> int:
        """How many more, all of them detected, would show that this level is missed at most 5% of the time."""
        return max(SAMPLES_A_MISS * max(self.samples - self.right, 1) - self.samples, 0)


def tally(samples: Sequence[JudgedSample], matrix: str | None) -> list[Tally]:
    """By rising level."""
    own = [sample for sample in samples if matrix in (None, sample.matrix)]
    levels = sorted({sample.level for sample in own})
    return [Tally(matrix, level, Counter(one.outcome for one in own if one.level == level)) for level in levels]


def cc_beta(tallies: Sequence[Tally]) -> float | None:
    """The lowest level that is shown, unless a higher one is missed more often than chance explains."""
    lowest = None
    for each in reversed([each for each in tallies if each.level]):
        if each.interval[1] < 0.95:
            break
        lowest = lowest if each.samples_needed else each.level
    return lowest


def nearest_to_shown(tallies: Sequence[Tally]) -> Tally | None:
    """The level that needs the fewest more samples to be CCβ."""
    spiked = [each for each in tallies if each.level]
    failed = max((each.level for each in spiked if each.interval[1] < 0.95), default=0)
    return min((each for each in spiked if each.level >= failed), key=lambda each: each.samples_needed, default=None)
