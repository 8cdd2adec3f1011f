"""The decision rule: from the evidence in a sample's spectra to detected, cleared or neither."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from specwatch_drivers.spectra import Mask
from specwatch_models.detection.blends import blend_test, least_chance_of_mean
from specwatch_models.detection.detector import FOREIGN_DISTANCE, Detector, Sides
from specwatch_models.diagnostics.counting import chance_of_at_least
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.inference.weighing import Weight, share_found, weigh_map
from specwatch_models.model import Model

FALSE_ALARM_RATE, SCREENING_LEVEL = 0.01, 0.02
# A sample that so many maps leave open goes to the official method.
MAX_MAPS = 4
# However poor the library, no sample is cleared with more than this share unjudged.
MAX_UNJUDGED = 0.05
_UNJUDGED_CHANCE = 0.002
# Clean maps reach an evidence E at most about this often, divided by E. Measured on simulated libraries.
_CHANCE_AT_EVIDENCE_1 = 0.04
# Wald's sequential test: a level is ruled out at 95% once it is 20 times less likely than none.
RULED_OUT = -math.log(20)
_LEVELS = np.geomspace(1e-5, 1, 60)


class Decision(IntEnum):
    """The gravest first."""

    DETECTED = auto()
    TWINS = auto()  # banned material, or a permitted class that cannot be told from it
    OPEN = auto()
    CLEARED = auto()


@dataclass(frozen=True)
class Criteria:
    false_alarm_rate: float = FALSE_ALARM_RATE
    screening_level: float = SCREENING_LEVEL
    permitted: Collection[str] = ()


@dataclass(frozen=True)
class Blend:
    material: int  # index into the model's classes
    share: float


class BulkTest(NamedTuple):
    decision: Decision = Decision.CLEARED
    chance: float = 1  # that a clean spectrum shows as large a banned part
    blend: Blend | None = None

    @property
    def is_alarm(self) -> bool:
        return self.decision <= Decision.TWINS


@dataclass(frozen=True)
class Screening:
    decision: Decision
    chance: float  # that a clean sample of this composition looks as banned
    expected_false_hits: float
    detection_limit: float
    blend: Blend | None = None  # if the sample as a whole seems to be one
    evidence: float | None = None  # of points
    points_needed: int = 0  # at least so many more, to rule out the screening level


def screen_points(model: Model, maps: Sequence[SpectrumResults], criteria: Criteria) -> Screening:
    """Each spectrum is one particle, drawn at random, and none stands in two maps."""
    detector, sides = model.detector, model.sides(criteria.permitted)
    assert detector is not None
    alarm, evidence, total = particle_alarm(detector, maps, sides.banned, criteria)
    false_hits, decision = total.false_hits, Decision.DETECTED if alarm else Decision.CLEARED
    if (sides.suspect != sides.banned).any():
        alarm, _, total = particle_alarm(detector, maps, sides.suspect, criteria)
        decision = min(decision, Decision.TWINS if alarm else Decision.CLEARED)

    found = share_found(detector, *sides)
    ratios = total.log_ratio(np.r_[criteria.screening_level, _LEVELS], found) - RULED_OUT
    needed = points_for(float(ratios[0]), criteria.screening_level, found)
    # A hit needs a second look, at so many points that one banned particle is expected at the screening level.
    if any(results.looks_banned.any() for results in maps):
        needed = max(needed, math.ceil(1 / criteria.screening_level) - sum(sorted(map(len, maps))[:-1]))
    if needed > 0:
        decision = min(decision, Decision.OPEN)
    open_levels = np.flatnonzero(ratios[1:] > 0)
    edge = slice(open_levels[-1], open_levels[-1] + 2) if open_levels.size else slice(1)
    limit = float(np.interp(0, -ratios[1:][edge], _LEVELS[edge]))

    as_blend = min((_as_blend(detector, results, sides, criteria) for results in maps), key=lambda test: test.decision)
    return Screening(
        min(decision, as_blend.decision),
        chance=min(_CHANCE_AT_EVIDENCE_1 / evidence, as_blend.chance),
        expected_false_hits=false_hits,
        detection_limit=limit if ratios[0] > 0 else min(limit, criteria.screening_level),
        blend=as_blend.blend if as_blend.decision <= decision else None,
        evidence=evidence,
        points_needed=needed,
    )


def particle_alarm(
    detector: Detector, maps: Sequence[SpectrumResults], banned: Mask, criteria: Criteria
) -> tuple[bool, float, Weight]:
    """Whether the particles raise the alarm, their evidence, and the weight of all the maps."""
    weights = [weigh_map(detector, results, banned) for results in maps]
    # The most suspect maps together decide, so that a clean map never withdraws a detection.
    ranked = sorted(weights, key=lambda weight: -weight.evidence) if len(weights) > 1 else weights
    totals = list(accumulate(ranked, lambda *two: Weight.total(two)))
    evidence = max(total.evidence for total in totals)
    alarm = evidence * criteria.false_alarm_rate >= _CHANCE_AT_EVIDENCE_1 and any(each.hits.any() for each in maps)
    # A map that is mostly banned has no clean part to weigh its hits against.
    sure = _without_twins(detector, banned)
    mostly = (2 * np.count_nonzero(each.hits & sure[each.codes]) > np.count_nonzero(each.valid) for each in maps)
    return alarm or any(mostly), evidence, totals[-1]


def screen_bulk(
    model: Model, portions: SpectrumResults, criteria: Criteria, tests: Sequence[BulkTest] = ()
) -> Screening:
    """Each spectrum is of many particles. One portion is enough for an alarm, and their mean must clear the sample.

    `tests` are the portions' `bulk_tests`, if those are known.
    """
    detector, sides = model.detector, model.sides(criteria.permitted)
    assert detector is not None
    tests = tests or bulk_tests(detector, portions, sides, criteria)
    if len(portions) > 1:
        standing = [test for test, alone in zip(tests, portions.looks_banned, strict=True) if alone or test.is_alarm]
        tests = standing + bulk_tests(detector, _mean_of(portions.take(portions.valid)), sides, criteria)
    gravest = min(tests, key=lambda test: test.decision, default=BulkTest(Decision.OPEN))
    return Screening(
        gravest.decision,
        chance=gravest.chance,
        expected_false_hits=float(detector.confusion[portions.codes][:, sides.banned].sum()),
        detection_limit=float(detector.detection_limits[portions.codes].max()),
        blend=gravest.blend,
    )


def bulk_tests(detector: Detector, results: SpectrumResults, sides: Sides, criteria: Criteria) -> list[BulkTest]:
    """What each spectrum means, as a sample of its own."""
    valid = results.valid
    scores, remainders = np.where(valid[:, None], results.scores, 0), np.where(valid, results.remainders, 1)
    test = blend_test(detector, scores, remainders, sides.suspect)
    # Wrong units can look like anything.
    near = detector.is_near(test.blends, remainders, FOREIGN_DISTANCE) & (results.distances < 10)
    pure = results.looks_banned & valid & (results.distances <= FOREIGN_DISTANCE) & ~results.is_blend
    alarms = pure | (test.doubtful & test.ample & near & (test.chance <= criteria.false_alarm_rate))
    sure = _without_twins(detector, sides.banned)[np.where(pure, results.codes, test.blends.material)]
    decisions = np.select(
        [alarms & sure, alarms, test.doubtful | results.looks_banned],
        [Decision.DETECTED, Decision.TWINS, Decision.OPEN],
        Decision.CLEARED,
    )
    shares = detector.share_of(test.blends, sides.suspect)
    columns = (each.tolist() for each in (decisions, test.chance, test.doubtful, test.blends.material, shares))
    return [
        BulkTest(Decision(decision), chance, Blend(material, share) if doubtful else None)
        for decision, chance, doubtful, material, share in zip(*columns, strict=True)
    ]


def points_for(log_ratio: float, level: float, found: float) -> int:
    """The clean points that lower a level's log likelihood ratio by so much, with a little to spare."""
    return max(math.ceil(log_ratio / (0.95 * level * found)), 0)


def too_many_unjudged(model: Model, results: SpectrumResults) -> bool:
    unjudged = len(results) - int(np.count_nonzero(results.judged))
    if unjudged > MAX_UNJUDGED * len(results):
        return True
    # A screening weighs them against clearing. Some ingredients and samples have far more than the library's average.
    expected = len(results) * max(model.domain.unlike_rate, 0.005)
    return not model.banned and chance_of_at_least(unjudged, expected, dispersion=1.0) < _UNJUDGED_CHANCE


def _as_blend(detector: Detector, results: SpectrumResults, sides: Sides, criteria: Criteria) -> BulkTest:
    """A powder so fine that every point is a blend shows in the mean. Whole banned particles are counted instead."""
    rows = results.valid & (results.distances <= FOREIGN_DISTANCE) & (~results.looks_banned | results.is_blend)
    if not rows.any():
        return BulkTest()
    # More spectra would not change the mean.
    own = results.take(np.flatnonzero(rows)[:: len(rows) // 2000 + 1])
    if least_chance_of_mean(detector, own.scores, own.remainders, sides.suspect) > criteria.false_alarm_rate:
        return BulkTest()
    (test,) = bulk_tests(detector, _mean_of(own), sides, criteria)
    return test if test.blend and test.chance <= criteria.false_alarm_rate else BulkTest()


def _mean_of(results: SpectrumResults) -> SpectrumResults:
    """One row, or none of none, that a test for blends can take."""
    first = results.take(np.arange(min(len(results), 1)))
    if not len(results):
        return first
    return replace(
        first,
        scores=results.scores.mean(axis=0, keepdims=True),
        remainders=results.remainders.mean(keepdims=True),
        distances=results.distances.max(keepdims=True),
        looks_banned=np.zeros(1, bool),
    )


def _without_twins(detector: Detector, banned: Mask) -> Mask:
    return banned & ~detector.twins[~banned].any(axis=0)
