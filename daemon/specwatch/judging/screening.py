"""A screened sample: detected, to be repeated, or not detected."""

import numpy as np

from specwatch.judging.conclusion import Conclusion, count_by_class, listed, rounded
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Sample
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


def strongest_hits(results: SpectrumResults) -> Integers:
    hits = np.flatnonzero(results.hits)
    return hits[np.argsort(-results.margins[hits], kind="stable")]


def screen_sample(sample: Sample, deciding: SpectrumResults, model: Model, settings: JudgingSettings) -> Conclusion:
    name, single = sample.sample_id, sample.results
    screening = screen(model, deciding, settings.false_alarm_rate, settings.permitted)
    hits = strongest_hits(single)
    materials = count_by_class(single.codes[hits] if hits.size else deciding.codes[deciding.hits], model.classes)
    counted = int((single.judged | single.hits).sum())
    # Replicates that mostly look banned are a finding, whatever their mean is called.
    by_majority = screening.by_majority or 2 * hits.size > single.valid.sum()
    if len(sample) == 1:
        seen = f"its spectrum looks like {listed(list(materials))}"
    elif hits.size:
        seen = f"{hits.size} of {len(sample)} {'repeats' if sample.averaged else 'spectra'} "
        seen += f"{'looks' if hits.size == 1 else 'look'} like {listed(list(materials))}"
    else:
        seen = f"the mean of its repeats looks like {listed(list(materials))}"

    outcome: Outcome = "repeat"
    next_step = "measure the sample again"
    if screening.detected or by_majority:
        outcome, next_step = "detected", "hold the batch and confirm by the official method"
        finding = f"Banned material is suspected in {name}: {seen}"
    elif hits.size:
        why = "though their mean does not" if sample.averaged else "which false hits could explain"
        finding = f"In {name}, {seen}, {why}"
    elif (strays := int(single.looks_banned.sum())) or deciding.looks_banned.any():
        unjudged = f"{max(strays, 1)} of {len(sample)} spectra could not be judged"
        finding = f"In {name}, {unjudged} but lean towards banned material"
    else:
        outcome, next_step = "not_detected", "nothing to do"
        what = "its spectrum" if len(sample) == 1 else f"{counted or len(sample)} spectra"
        finding = f"No banned material was seen in {name} ({what})"

    share = None
    if counted and not sample.averaged:
        low, high = wilson_interval(hits.size, counted)
        share = Share(value=rounded(hits.size / counted), low=rounded(low), high=rounded(high))
    missed = screening.could_have_missed
    fields = {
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
    }
    return Conclusion(outcome, finding, next_step, fields)


def describe_hit(sample: Sample, index: int, model: Model) -> Hit:
    run, row = sample.locate(index)
    positions = run.spectra.positions
    return Hit(
        file=run.file,
        spectrum=run.first_number + row,
        position=None
        if positions is None
        else (round(float(positions[row, 0]), 2), round(float(positions[row, 1]), 2)),
        label=model.classes[sample.results.codes[index]],
        margin=round(float(sample.results.margins[index]), 3),
    )
