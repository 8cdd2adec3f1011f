"""One sample's outcome, with the figures and the sentence that go with it."""

from collections import Counter

import numpy as np

from specwatch.judging.conclusion import Conclusion, count_by_class, listed
from specwatch.judging.image_facts import image_fields
from specwatch.judging.quantity import quantify_sample
from specwatch.judging.replicates import average
from specwatch.judging.screening import screen_sample
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Sample
from specwatch.verdicts.outcomes import CLEARING
from specwatch.verdicts.summary import Doubt, worded
from specwatch.verdicts.verdict import SampleVerdict
from specwatch_models.diagnostics.signal import FAULTS
from specwatch_models.inference.decision import too_many_unjudged
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model, ModelKind


def _identify_sample(sample: Sample, deciding: SpectrumResults, model: Model, settings: JudgingSettings) -> Conclusion:
    finding = f"{sample.sample_id} is identified as {_label(deciding, model)}"
    return Conclusion("identified", finding, "nothing to do", {})


_CONCLUDE = {
    ModelKind.SCREENING: screen_sample,
    ModelKind.IDENTIFICATION: _identify_sample,
    ModelKind.QUANTITATIVE: quantify_sample,
}


def judge_sample(
    sample: Sample, model: Model, settings: JudgingSettings, doubt: Doubt | None
) -> tuple[SampleVerdict, list[str]]:
    """Give the verdict and its warnings. `doubt` is a reason, known beforehand, not to clear the sample."""
    name = sample.sample_id
    obstacle = next((part.run.obstacle for part in sample.parts if part.run.obstacle), None)
    unexamined = len(sample) - sum(part.rows.size for part in sample.examined)
    invalid = {"not convertible": unexamined} if unexamined else {}
    if missing := next((part.run.spectra.origin.doubt for part in sample.parts if part.run.spectra.origin.doubt), None):
        doubt = Doubt(missing, "export it again")
    doubt = next((part.run.doubt for part in sample.parts if part.run.doubt), doubt)
    if obstacle:
        doubt = Doubt(obstacle, "check the export's range and units, and measure again")
    if not sample.examined:
        assert doubt is not None
        words = worded(f"{name} cannot be judged: {doubt.reason}", doubt.next_step)
        words |= image_fields(sample)
        return SampleVerdict(
            sample_id=name, outcome="inconclusive", spectra=len(sample), invalid_spectra=invalid, **words
        ), []

    single = deciding = sample.results
    warnings: list[str] = []
    if sample.averaged:
        averaged = average(sample, model, settings)
        deciding, warnings = averaged.mean, averaged.warnings
        doubt = doubt or (Doubt(averaged.doubt, "measure it again") if averaged.doubt else None)
    unjudged = too_many_unjudged(model, deciding)
    if unjudged:
        doubt = _why_unjudged(deciding, model, sample)

    label = _label(deciding, model)
    outcome, finding, next_step, fields, remarks = _CONCLUDE[model.kind](sample, deciding, model, settings)
    warnings += remarks
    expected = settings.expected_identity
    if outcome != "detected" and expected is not None and label != expected:
        outcome, next_step = "out_of_spec", "hold it and check its identity"
        finding = f"{name} looks like {label}, not {expected}"
    if doubt and outcome != "detected" and not (fields.get("lookalikes") and outcome == "inconclusive"):
        # Limits are compared with a number or name that cannot be trusted, and the same goes for weak hits.
        outcome, finding, next_step = "inconclusive", f"{name} cannot be judged: {doubt.reason}", doubt.next_step
        if unjudged:
            fields |= {"value": None, "quantity": None}
    elif doubt:
        warnings.append(f"Not all of {name} could be judged: {doubt}.")
    # Only further maps can outweigh a hit.
    assert outcome not in CLEARING or len(sample.parts) > 1 or not single.looks_banned.any()

    invalid |= {FAULTS[fault]: count for fault, count in Counter(single.faults[~single.valid].tolist()).items()}
    distances = deciding.distances[deciding.valid]
    return SampleVerdict(
        sample_id=name,
        outcome=outcome,
        **worded(finding, next_step),
        spectra=len(sample),
        valid_spectra=int(single.valid.sum()),
        unlike_spectra=int((single.valid & ~single.judged).sum()),
        invalid_spectra=invalid,
        label=label,
        composition=count_by_class(single.codes[single.judged | single.hits], model.classes),
        distance=round(float(np.median(distances)), 3) if distances.size else None,
        **image_fields(sample),
        **fields,
    ), warnings


def _label(deciding: SpectrumResults, model: Model) -> str | None:
    return next(iter(count_by_class(deciding.codes[deciding.judged | deciding.hits], model.classes)), None)


def _why_unjudged(results: SpectrumResults, model: Model, sample: Sample) -> Doubt:
    one, many = sample.counted_as
    lone = "the mean of its repeats" if sample.averaged else f"its {one}"
    invalid, unlike = ~results.valid, results.valid & ~results.judged
    if invalid.sum() >= unlike.sum():
        fault = FAULTS[np.bincount(results.faults[invalid]).argmax()]
        which = f"{lone} has" if len(results) == 1 else f"{invalid.sum()} of {len(results)} {many} have"
        return Doubt(
            f"{which} no usable signal ({fault})", "check the holder, the instrument and the units, and measure again"
        )
    which = f"{lone} is" if len(results) == 1 else f"{unlike.sum()} of {len(results)} {many} are"
    nearest = count_by_class(results.codes[unlike & results.looks_banned], model.classes)
    leaning = f", some nearest to {listed(list(nearest))}" if nearest else ""
    if nearest and len(results) == 1:
        leaning = f", though nearest to {listed(list(nearest))}"
    return Doubt(f"{which} unlike the library{leaning}", "check the units and the sample, or use another method")
