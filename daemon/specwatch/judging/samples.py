"""One sample's outcome, with the figures and the sentence that go with it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from specwatch.judging.grouping import Sample
from specwatch.judging.repeats import average
from specwatch.judging.settings import JudgingSettings
from specwatch.verdicts.outcomes import CLEARING, Outcome
from specwatch.verdicts.verdict import Hit, Quantity, Rule, SampleVerdict, Share
from specwatch_drivers.spectra import Integers
from specwatch_models.judging.counting import wilson_interval
from specwatch_models.judging.decision import screen, too_many_unjudged
from specwatch_models.judging.findings import Findings
from specwatch_models.judging.signal import FAULTS
from specwatch_models.model import Model
from specwatch_models.predictors.quantifier import Quantifier

MOST_HITS_LISTED = 1000
_BY_CHANCE = "Detected if the hits are more, or stronger, than the false hits of a clean sample of this composition."
_BY_MAJORITY = "Detected because most of the sample's spectra, or its only one, look banned."

# An outcome, its sentence, and the fields of the verdict that belong to this kind of model.
Result = tuple[Outcome, str, dict[str, Any]]


def judge_sample(
    sample: Sample, model: Model, settings: JudgingSettings, doubt: str | None
) -> tuple[SampleVerdict, list[str]]:
    """Give the verdict and its warnings. `doubt` is a reason, known beforehand, not to clear the sample."""
    name = sample.sample_id
    obstacle = next((part.run.obstacle for part in sample.parts if part.run.obstacle), None)
    unexamined = len(sample) - sum(part.rows.size for part in sample.examined)
    invalid = {"not convertible": unexamined} if unexamined else {}
    if obstacle:
        doubt = f"{obstacle}; check the export's range and units, and measure again"
    if not sample.examined:
        summary = f"{name} cannot be judged: {doubt}."
        return SampleVerdict(
            sample_id=name, outcome="inconclusive", summary=summary, spectra=len(sample), invalid_spectra=invalid
        ), []

    single = deciding = sample.findings
    warnings: list[str] = []
    if sample.averaged:
        averaged = average(sample, model, settings)
        deciding, warnings = averaged.mean, averaged.warnings
        doubt = doubt or (averaged.doubt and f"{averaged.doubt}; measure it again")
    if too_many_unjudged(model, deciding):
        doubt = _why_unjudged(deciding, model, "the mean of its repeats" if sample.averaged else "its spectrum")

    counted = deciding.judged | deciding.hits
    named = _by_class(deciding.codes[counted], model.classes)
    label = next(iter(named), None)
    if isinstance(model.predictor, Quantifier):
        outcome, summary, fields = _quantify(name, deciding, model.predictor, settings)
    elif model.banned:
        outcome, summary, fields = _screen(sample, deciding, model, settings)
    else:
        outcome, summary, fields = "identified", f"{name} is identified as {label}; nothing to do.", {}
    expected = settings.expected_identity
    if outcome != "detected" and expected is not None and label != expected:
        outcome, summary = "out_of_spec", f"{name} looks like {label}, not {expected}; hold it and check its identity."
    if doubt and outcome != "detected":
        # Limits are compared with a number or name that cannot be trusted, and the same goes for weak hits.
        outcome, summary = "inconclusive", f"{name} cannot be judged: {doubt}."
        if too_many_unjudged(model, deciding) and isinstance(model.predictor, Quantifier):
            fields = {}
    elif doubt:
        warnings.append(f"Not all of {name} could be judged: {doubt}.")
    assert outcome not in CLEARING or not single.looks_banned[single.valid].any()

    invalid |= {FAULTS[fault]: count for fault, count in Counter(single.faults[~single.valid].tolist()).items()}
    distances = deciding.distances[deciding.valid]
    return SampleVerdict(
        sample_id=name,
        outcome=outcome,
        summary=summary,
        spectra=len(sample),
        valid_spectra=int(single.valid.sum()),
        unlike_spectra=int((single.valid & ~single.judged).sum()),
        invalid_spectra=invalid,
        label=label,
        composition=_by_class(single.codes[single.judged | single.hits], model.classes),
        distance=round(float(np.median(distances)), 3) if distances.size else None,
        **fields,
    ), warnings


def strongest_hits(findings: Findings) -> Integers:
    hits = np.flatnonzero(findings.hits)
    return hits[np.argsort(-findings.margins[hits], kind="stable")]


def _screen(sample: Sample, deciding: Findings, model: Model, settings: JudgingSettings) -> Result:
    name, single = sample.sample_id, sample.findings
    screening = screen(model, deciding, settings.false_alarm_rate, settings.permitted)
    hits = strongest_hits(single)
    materials = _by_class(single.codes[hits] if hits.size else deciding.codes[deciding.hits], model.classes)
    counted = int((single.judged | single.hits).sum())
    # Repeats that mostly look banned are a finding, whatever their mean is called.
    by_majority = screening.by_majority or 2 * hits.size > single.valid.sum()
    if len(sample) == 1:
        seen = f"its spectrum looks like {_listed(list(materials))}"
    elif hits.size:
        seen = f"{hits.size} of {len(sample)} {'repeats' if sample.averaged else 'spectra'} "
        seen += f"{'looks' if hits.size == 1 else 'look'} like {_listed(list(materials))}"
    else:
        seen = f"the mean of its repeats looks like {_listed(list(materials))}"

    outcome: Outcome
    if screening.detected or by_majority:
        outcome = "detected"
        summary = f"Banned material is suspected in {name}: {seen}; hold the batch and confirm by the official method."
    elif hits.size:
        outcome = "repeat"
        why = "though their mean does not" if sample.averaged else "which false hits could explain"
        summary = f"In {name}, {seen}, {why}; measure the sample again."
    elif (strays := int(single.looks_banned.sum())) or deciding.looks_banned.any():
        outcome = "repeat"
        summary = (
            f"In {name}, {max(strays, 1)} of {len(sample)} spectra could not be judged but lean towards banned "
            "material; measure the sample again."
        )
    else:
        outcome = "not_detected"
        what = "its spectrum" if len(sample) == 1 else f"{counted or len(sample)} spectra"
        summary = f"No banned material was seen in {name} ({what}); nothing to do."

    share = None
    if counted and not sample.averaged:
        low, high = wilson_interval(hits.size, counted)
        share = Share(value=_rounded(hits.size / counted), low=_rounded(low), high=_rounded(high))
    missed = screening.could_have_missed
    return (
        outcome,
        summary,
        {
            "banned_spectra": int(hits.size),
            "banned_materials": materials,
            "banned_share": share,
            "could_have_missed": None if missed is None or len(deciding) == 1 else _rounded(missed),
            "hits": [describe_hit(sample, int(index), model) for index in hits[:MOST_HITS_LISTED]],
            "rule": Rule(
                description=_BY_MAJORITY if by_majority else _BY_CHANCE,
                false_alarm_rate=settings.false_alarm_rate,
                chance=_rounded(screening.chance),
                expected_false_hits=_rounded(screening.expected_false_hits),
            ),
        },
    )


def describe_hit(sample: Sample, index: int, model: Model) -> Hit:
    run, row = sample.locate(index)
    positions = run.spectra.positions
    return Hit(
        file=run.file,
        spectrum=run.first_number + row,
        position=None
        if positions is None
        else (round(float(positions[row, 0]), 2), round(float(positions[row, 1]), 2)),
        label=model.classes[sample.findings.codes[index]],
        margin=round(float(sample.findings.margins[index]), 3),
    )


def _quantify(name: str, deciding: Findings, predictor: Quantifier, settings: JudgingSettings) -> Result:
    if not deciding.judged.any():
        return "inconclusive", "", {}
    value, low, high = (_rounded(number, 6) for number in deciding.values[deciding.judged].mean(axis=0))
    lowest, highest = predictor.calibrated_range
    within = lowest <= value <= highest
    unit = f" {predictor.unit}" if predictor.unit else ""
    found = f"{name} has {predictor.target} {value:.4g}{unit} (95% interval {low:.4g} to {high:.4g})"
    if not within:
        found += f", outside the calibrated range of {lowest:.4g} to {highest:.4g}"
    outcome: Outcome = "out_of_spec"
    if settings.lower_limit is not None and value < settings.lower_limit:
        summary = f"{found}, below the limit of {settings.lower_limit:g}; hold it and confirm by the reference method."
    elif settings.upper_limit is not None and value > settings.upper_limit:
        summary = f"{found}, above the limit of {settings.upper_limit:g}; hold it and confirm by the reference method."
    elif high < lowest or low > highest:
        outcome, summary = "inconclusive", f"{found}; measure it by the reference method."
    else:
        outcome, summary = "measured", f"{found}; {'nothing to do' if within else 'treat it as an estimate'}."
    quantity = Quantity(name=predictor.target, unit=predictor.unit, low=low, high=high, within_calibration=within)
    return outcome, summary, {"value": value, "quantity": quantity}


def _why_unjudged(findings: Findings, model: Model, lone: str) -> str:
    invalid, unlike = ~findings.valid, findings.valid & ~findings.judged
    if invalid.sum() >= unlike.sum():
        fault = FAULTS[np.bincount(findings.faults[invalid]).argmax()]
        which = f"{lone} has" if len(findings) == 1 else f"{invalid.sum()} of {len(findings)} spectra have"
        return f"{which} no usable signal ({fault}); check the holder, the instrument and the units, and measure again"
    which = f"{lone} is" if len(findings) == 1 else f"{unlike.sum()} of {len(findings)} spectra are"
    nearest = _by_class(findings.codes[unlike & findings.looks_banned], model.classes)
    leaning = f", some nearest to {_listed(list(nearest))}" if nearest else ""
    if nearest and len(findings) == 1:
        leaning = f", though nearest to {_listed(list(nearest))}"
    return f"{which} unlike the library{leaning}; check the units and the sample, or use another method"


def _by_class(codes: Integers, classes: Sequence[str]) -> dict[str, int]:
    counts = np.bincount(codes) if classes else np.zeros(0, int)
    return {classes[code]: int(counts[code]) for code in np.argsort(-counts, kind="stable") if counts[code]}


def _listed(names: list[str]) -> str:
    return " or ".join(names[:3]) + (" or the like" if len(names) > 3 else "")


def _rounded(number: float, digits: int = 3) -> float:
    return float(f"{number:.{digits}g}")
