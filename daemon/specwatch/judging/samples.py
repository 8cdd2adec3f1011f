"""One sample's outcome, with the figures and the sentence that go with it."""

from collections import Counter

import numpy as np

from specwatch.judging.grouping import Sample
from specwatch.judging.quantity import quantify_sample
from specwatch.judging.repeats import average
from specwatch.judging.result import count_by_class, listed
from specwatch.judging.screening import screen_sample
from specwatch.judging.settings import JudgingSettings
from specwatch.verdicts.outcomes import CLEARING
from specwatch.verdicts.verdict import SampleVerdict
from specwatch_models.diagnostics.signal import FAULTS
from specwatch_models.inference.decision import too_many_unjudged
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model
from specwatch_models.predictors.quantifier import Quantifier


def judge_sample(
    sample: Sample, model: Model, settings: JudgingSettings, doubt: str | None
) -> tuple[SampleVerdict, list[str]]:
    """Give the verdict and its warnings. `doubt` is a reason, known beforehand, not to clear the sample."""
    name = sample.sample_id
    obstacle = next((part.run.obstacle for part in sample.parts if part.run.obstacle), None)
    unexamined = len(sample) - sum(part.rows.size for part in sample.examined)
    invalid = {"not convertible": unexamined} if unexamined else {}
    if missing := next((part.run.spectra.origin.doubt for part in sample.parts if part.run.spectra.origin.doubt), None):
        doubt = f"{missing}; export it again"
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
    unjudged = too_many_unjudged(model, deciding)
    if unjudged:
        doubt = _why_unjudged(deciding, model, "the mean of its repeats" if sample.averaged else "its spectrum")

    counted = deciding.judged | deciding.hits
    named = count_by_class(deciding.codes[counted], model.classes)
    label = next(iter(named), None)
    if isinstance(model.predictor, Quantifier):
        outcome, summary, fields = quantify_sample(name, deciding, model.predictor, settings)
    elif model.banned:
        outcome, summary, fields = screen_sample(sample, deciding, model, settings)
    else:
        outcome, summary, fields = "identified", f"{name} is identified as {label}; nothing to do.", {}
    expected = settings.expected_identity
    if outcome != "detected" and expected is not None and label != expected:
        outcome, summary = "out_of_spec", f"{name} looks like {label}, not {expected}; hold it and check its identity."
    if doubt and outcome != "detected":
        # Limits are compared with a number or name that cannot be trusted, and the same goes for weak hits.
        outcome, summary = "inconclusive", f"{name} cannot be judged: {doubt}."
        if unjudged and isinstance(model.predictor, Quantifier):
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
        composition=count_by_class(single.codes[single.judged | single.hits], model.classes),
        distance=round(float(np.median(distances)), 3) if distances.size else None,
        **fields,
    ), warnings


def _why_unjudged(findings: SpectrumResults, model: Model, lone: str) -> str:
    invalid, unlike = ~findings.valid, findings.valid & ~findings.judged
    if invalid.sum() >= unlike.sum():
        fault = FAULTS[np.bincount(findings.faults[invalid]).argmax()]
        which = f"{lone} has" if len(findings) == 1 else f"{invalid.sum()} of {len(findings)} spectra have"
        return f"{which} no usable signal ({fault}); check the holder, the instrument and the units, and measure again"
    which = f"{lone} is" if len(findings) == 1 else f"{unlike.sum()} of {len(findings)} spectra are"
    nearest = count_by_class(findings.codes[unlike & findings.looks_banned], model.classes)
    leaning = f", some nearest to {listed(list(nearest))}" if nearest else ""
    if nearest and len(findings) == 1:
        leaning = f", though nearest to {listed(list(nearest))}"
    return f"{which} unlike the library{leaning}; check the units and the sample, or use another method"
