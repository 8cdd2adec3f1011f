"""A screened sample: detected, to be repeated, or not detected."""

import numpy as np

from specwatch.judging.grouping import Sample
from specwatch.judging.result import Result, count_by_class, listed, rounded
from specwatch.judging.settings import JudgingSettings
from specwatch.verdicts.outcomes import Outcome
from specwatch.verdicts.verdict import Hit, Rule, Share
from specwatch_drivers.spectra import Integers
from specwatch_models.diagnostics.counting import wilson_interval
from specwatch_models.inference.decision import screen
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model

MAX_HITS_LISTED = 1000
_BY_CHANCE = "Detected if the hits are more, or stronger, than the false hits of a clean sample of this composition."
_BY_MAJORITY = "Detected because most of the sample's spectra, or its only one, look banned."


def strongest_hits(findings: SpectrumResults) -> Integers:
    hits = np.flatnonzero(findings.hits)
    return hits[np.argsort(-findings.margins[hits], kind="stable")]


def screen_sample(sample: Sample, deciding: SpectrumResults, model: Model, settings: JudgingSettings) -> Result:
    name, single = sample.sample_id, sample.findings
    screening = screen(model, deciding, settings.false_alarm_rate, settings.permitted)
    hits = strongest_hits(single)
    materials = count_by_class(single.codes[hits] if hits.size else deciding.codes[deciding.hits], model.classes)
    counted = int((single.judged | single.hits).sum())
    # Repeats that mostly look banned are a finding, whatever their mean is called.
    by_majority = screening.by_majority or 2 * hits.size > single.valid.sum()
    if len(sample) == 1:
        seen = f"its spectrum looks like {listed(list(materials))}"
    elif hits.size:
        seen = f"{hits.size} of {len(sample)} {'repeats' if sample.averaged else 'spectra'} "
        seen += f"{'looks' if hits.size == 1 else 'look'} like {listed(list(materials))}"
    else:
        seen = f"the mean of its repeats looks like {listed(list(materials))}"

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
        share = Share(value=rounded(hits.size / counted), low=rounded(low), high=rounded(high))
    missed = screening.could_have_missed
    return (
        outcome,
        summary,
        {
            "banned_spectra": int(hits.size),
            "banned_materials": materials,
            "banned_share": share,
            "could_have_missed": None if missed is None or len(deciding) == 1 else rounded(missed),
            "hits": [describe_hit(sample, int(index), model) for index in hits[:MAX_HITS_LISTED]],
            "rule": Rule(
                description=_BY_MAJORITY if by_majority else _BY_CHANCE,
                false_alarm_rate=settings.false_alarm_rate,
                chance=rounded(screening.chance),
                expected_false_hits=rounded(screening.expected_false_hits),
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
