"""The decision rule: from the evidence in a sample's spectra to detected, cleared or neither."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from specwatch_drivers.spectra import Mask
from specwatch_models.detection.blends import blend_test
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
_CHANCE_AT_EVIDENCE_1 = 0.06
# Wald's sequential test: a level is ruled out at 95% once it is 20 times less likely than none.
_RULED_OUT = -math.log(20)
_LEVELS = np.geomspace(1e-5, 1, 60)


class Decision(IntEnum):
    """The gravest first."""

    DETECTED = auto()
    TWINS = auto()  # banned material, or a permitted class that cannot be told from it
    OPEN = auto()
    CLEARED = auto()


_ALARMS = Decision.DETECTED, Decision.TWINS


@dataclass(frozen=True)
class Criteria:
    false_alarm_rate: float = FALSE_ALARM_RATE
    screening_level: float = SCREENING_LEVEL
    permitted: Collection[str] = ()


@dataclass(frozen=True)
class Blend:
    material: int  # index into the model's classes
    share: float


class _BlendResult(NamedTuple):
    blend: Blend | None = None
    decision: Decision = Decision.CLEARED
    chance: float = 1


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
    weights = suspect_weights = [weigh_map(detector, results, sides.banned) for results in maps]
    evidence = suspect_evidence = _best_evidence(weights)
    if (sides.suspect != sides.banned).any():
        suspect_weights = [weigh_map(detector, results, sides.suspect) for results in maps]
        suspect_evidence = _best_evidence(suspect_weights)
    total, found = Weight.total(suspect_weights), share_found(detector, *sides)
    hits = sum(int(results.hits.sum()) for results in maps)

    # A powder so fine that every point is a blend shows in the mean.
    means = [_bulk_blend(detector, results.take(_typical(results)), sides, criteria) for results in maps]
    shown = (test for test in means if test.blend and test.chance <= criteria.false_alarm_rate)
    as_blend = min(shown, key=lambda test: test.decision, default=_BlendResult())

    ratios = total.log_ratio(np.r_[criteria.screening_level, _LEVELS], found)
    lacking = float(ratios[0] - _RULED_OUT)
    needed = _CHANCE_AT_EVIDENCE_1 / criteria.false_alarm_rate
    if (hits and evidence >= needed) or any(_mostly_banned(detector, results, sides) for results in maps):
        decision = Decision.DETECTED
    elif hits and suspect_evidence >= needed:
        decision = Decision.TWINS
    elif lacking > 0 or (len(maps) == 1 and maps[0].looks_banned.any()):
        decision = Decision.OPEN
    else:
        decision = Decision.CLEARED
    open_levels = np.flatnonzero(ratios[1:] > _RULED_OUT)
    edge = slice(open_levels[-1], open_levels[-1] + 2) if open_levels.size else slice(1)
    limit = float(np.interp(-_RULED_OUT, -ratios[1:][edge], _LEVELS[edge]))
    return Screening(
        min(decision, as_blend.decision),
        chance=min(_CHANCE_AT_EVIDENCE_1 / evidence, as_blend.chance),
        expected_false_hits=Weight.total(weights).false_hits,
        detection_limit=min(limit, criteria.screening_level) if lacking <= 0 else limit,
        blend=as_blend.blend if as_blend.decision <= decision else None,
        evidence=evidence,
        points_needed=points_for(lacking, criteria.screening_level, found),
    )


def screen_bulk(model: Model, portions: SpectrumResults, criteria: Criteria) -> Screening:
    """Each spectrum is of many particles. One portion is enough for an alarm, and their mean must clear the sample."""
    detector, sides = model.detector, model.sides(criteria.permitted)
    assert detector is not None
    tests = [_bulk_blend(detector, portions.take(portions.valid), sides, criteria)]
    for row in range(len(portions)):
        portion = portions.take(np.array([row]))
        test = tests[0] if len(portions) == 1 else _bulk_blend(detector, portion.take(portion.valid), sides, criteria)
        if portion.hits[0] and not portion.is_blend[0]:
            decision = Decision.DETECTED if _mostly_banned(detector, portion, sides) else Decision.TWINS
            tests.insert(0, test._replace(decision=decision))
        elif test.decision in _ALARMS:
            tests.append(test)
    gravest = min(tests, key=lambda test: test.decision)
    return Screening(
        min(gravest.decision, Decision.OPEN if portions.looks_banned.any() else Decision.CLEARED),
        chance=gravest.chance,
        expected_false_hits=weigh_map(detector, portions, sides.banned).false_hits,
        detection_limit=float(detector.detection_limits[portions.codes].max()),
        blend=gravest.blend,
    )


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


def _best_evidence(weights: Sequence[Weight]) -> float:
    """Of the most suspect maps together, so that a clean map never withdraws a detection."""
    ranked = sorted(weights, key=lambda weight: -weight.evidence) if len(weights) > 1 else weights
    return max(total.evidence for total in accumulate(ranked, lambda *two: Weight.total(two)))


def _typical(results: SpectrumResults) -> Mask:
    """Whole particles of banned material are counted, and must not be taken for a blend as well."""
    usable = results.valid & (results.distances <= FOREIGN_DISTANCE)
    return usable & (~results.looks_banned | results.is_blend)


def _mostly_banned(detector: Detector, results: SpectrumResults, sides: Sides) -> bool:
    """Such a map has no clean part to weigh its hits against."""
    sure = sides.banned & ~detector.twins[~sides.banned].any(axis=0)
    return bool(2 * np.count_nonzero(results.hits & sure[results.codes]) > np.count_nonzero(results.valid))


def _bulk_blend(detector: Detector, results: SpectrumResults, sides: Sides, criteria: Criteria) -> _BlendResult:
    """For the mean of these spectra: the blend that it seems to be, what that means, and a clean one's chance."""
    if not len(results):
        return _BlendResult()
    remainder = results.remainders.mean(keepdims=True)
    test = blend_test(detector, results.scores.mean(axis=0, keepdims=True), remainder, sides.suspect)
    if not test.doubtful[0]:
        return _BlendResult()
    material, chance = int(test.blends.material[0]), float(test.chance[0])
    blend = Blend(material, float(detector.share_of(test.blends, sides.suspect)[0]))
    # Wrong units can look like anything.
    near = detector.is_near(test.blends, remainder, FOREIGN_DISTANCE)[0] and results.distances.max() < 10
    if not (near and test.ample[0] and chance <= criteria.false_alarm_rate):
        return _BlendResult(blend, Decision.OPEN, chance)
    twins = detector.twins[material, sides.banned != sides.banned[material]].any()
    return _BlendResult(blend, Decision.TWINS if twins else Decision.DETECTED, chance)
