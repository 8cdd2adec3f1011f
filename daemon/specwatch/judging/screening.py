"""A screened sample's outcome, in words and figures."""

import math
from dataclasses import replace

import numpy as np

from specwatch.judging.conclusion import Conclusion, count_by_class, listed, rounded
from specwatch.judging.image_facts import banned_area, size_of_particle
from specwatch.judging.maps import independent_maps
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Sample
from specwatch.verdicts.outcomes import Outcome
from specwatch.verdicts.pages.wording import counted, percent
from specwatch.verdicts.verdict import Blend, Hit, Rule, Share
from specwatch_drivers.spectra import Integers
from specwatch_models.diagnostics.counting import wilson_interval
from specwatch_models.inference.decision import MAX_MAPS, Criteria, Decision, Screening, screen_bulk, screen_points
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model

MAX_HITS_LISTED = 1000
_OF_POINTS = (
    "Each point weighs by how much likelier its spectrum is for banned material than for this sample's permitted "
    "ingredients. Detected if clean samples seldom reach the sum; cleared if the sum rules out the screening level."
)
_OF_BULK = "Detected if the spectrum looks banned, or needs a banned part far beyond what clean spectra seem to hold."
_CONFIRM = "confirm by the official method"
# A larger share is the material itself.
_MAX_BLEND = 0.85
_MAX_REPLICATES = 30


def strongest_hits(results: SpectrumResults) -> Integers:
    hits = np.flatnonzero(results.hits)
    return hits[np.argsort(-results.margins[hits], kind="stable")]


def screen_sample(sample: Sample, deciding: SpectrumResults, model: Model, settings: JudgingSettings) -> Conclusion:
    single, criteria = sample.results, Criteria(settings.false_alarm_rate, settings.screening_level, settings.permitted)
    used: Integers = np.arange(len(single))
    warnings: list[str] = []
    rounds = 1 if sample.averaged else len({part.run.file for part in sample.parts})
    if sample.of_points and rounds > 1:
        maps, warnings = independent_maps(sample)
        used, rounds = np.sort(np.concatenate(maps)), len(maps)
        screening = screen_points(model, [single.take(indices) for indices in maps], criteria)
    elif sample.of_points:
        screening = screen_points(model, [deciding], criteria)
    elif sample.averaged:
        screening = screen_bulk(model, deciding, criteria)
    else:
        tests = [part.run.bulk_test(row, model, criteria) for part in sample.examined for row in part.rows.tolist()]
        screening = screen_bulk(model, deciding, criteria, tests)
    seen = single.take(used) if warnings else single
    hits = used[strongest_hits(seen)]
    if sample.averaged and seen.looks_banned.any():
        # Replicates that mostly look banned are a finding, whatever their mean is called.
        majority = screen_bulk(model, seen, criteria) if 2 * hits.size > seen.valid.sum() else None
        screening = replace(
            screening, decision=min(screening.decision, majority.decision if majority else Decision.OPEN)
        )

    blend = screening.blend if screening.blend and screening.blend.share <= _MAX_BLEND else None
    screening = replace(screening, blend=blend)
    materials = count_by_class(single.codes[hits] if hits.size else deciding.codes[deciding.hits], model.classes)
    named = list(materials) or ([model.classes[blend.material]] if blend else [])
    lookalikes = [name for pair in model.twins(settings.permitted) if set(pair) & set(named) for name in pair]
    lookalikes = list(dict.fromkeys(lookalikes))

    what = _what_was_seen(sample, seen, screening, list(dict.fromkeys(lookalikes + named)), model)
    outcome, finding, next_step = _in_words(sample, seen, screening, what, bool(lookalikes), settings)
    if outcome == "repeat" and rounds >= MAX_MAPS:
        outcome, next_step = "inconclusive", "use the official method"
        finding += f", and {rounds} measurements have not settled it"

    judged, share = int((seen.judged | seen.hits).sum()), None
    if judged and not sample.averaged:
        low, high = wilson_interval(hits.size, judged)
        share = Share(value=rounded(hits.size / judged), low=rounded(low), high=rounded(high))
    fields = {
        "banned_spectra": int(hits.size),
        "banned_materials": materials,
        "banned_share": share,
        "blend": blend and Blend(material=model.classes[blend.material], share=rounded(blend.share, 2)),
        "lookalikes": lookalikes,
        "detection_limit": rounded(screening.detection_limit),
        "could_have_missed": rounded(screening.detection_limit) if sample.of_points else None,
        "points_needed": _more_points(screening, settings) if outcome == "repeat" and sample.of_points else None,
        "hits": [describe_hit(sample, int(index), model) for index in hits[:MAX_HITS_LISTED]],
        "rule": Rule(
            description=_OF_POINTS.replace("point", "particle" if sample.is_imaged else "point")
            if sample.of_points
            else _OF_BULK,
            false_alarm_rate=settings.false_alarm_rate,
            chance=rounded(max(screening.chance, 1e-9)),
            expected_false_hits=rounded(screening.expected_false_hits),
            screening_level=settings.screening_level if sample.of_points else None,
            evidence=screening.evidence and rounded(screening.evidence),
        ),
    }
    if sample.is_imaged:
        fields |= {"banned_particles": int(hits.size), "banned_area_share": banned_area(sample, used, hits)}
    return Conclusion(outcome, finding, next_step, fields, warnings)


def _what_was_seen(sample: Sample, seen: SpectrumResults, screening: Screening, names: list[str], model: Model) -> str:
    """Empty if nothing looks banned."""
    hits, materials = int(seen.hits.sum()), listed(names)
    if screening.blend:
        material = (
            materials if model.classes[screening.blend.material] in names else model.classes[screening.blend.material]
        )
        return f"it looks like a blend with about {screening.blend.share:.0%} {material}"
    if hits and len(seen) > 1:
        spectra = "repeats" if sample.averaged else sample.counted_as[1]
        return f"{hits:,} of {len(seen):,} {spectra} {'looks' if hits == 1 else 'look'} like {materials}"
    if names:
        return (
            f"{'the mean of its repeats' if sample.averaged else f'its {sample.counted_as[0]}'} looks like {materials}"
        )
    return ""


def _in_words(
    sample: Sample, seen: SpectrumResults, screening: Screening, what: str, twins: bool, settings: JudgingSettings
) -> tuple[Outcome, str, str]:
    name, level = sample.sample_id, percent(settings.screening_level)
    one, many = sample.counted_as
    alike = ", and the model cannot tell which: it is one of these two" if twins else ""
    if screening.decision is Decision.DETECTED:
        what = what or "it looks like banned material"
        return "detected", f"Banned material is suspected in {name}: {what}{alike}", f"hold the batch and {_CONFIRM}"
    if screening.decision is Decision.TWINS or (twins and not sample.of_points):
        return "inconclusive", f"In {name}, {what or 'something looks banned'}{alike}", _CONFIRM

    unjudged = int(np.count_nonzero(~(seen.judged | seen.hits)))
    if screening.decision is Decision.CLEARED and not sample.of_points:
        limit = screening.detection_limit
        found = f"a blend with {percent(rounded(limit, 2))} or more would show" if limit < 1 else "a blend may not show"
        return "not_detected", f"No banned material was seen in {name}: {found}", "nothing to do"
    if screening.decision is Decision.CLEARED:
        counts = f"{len(seen):,} {many}, with {counted(int(seen.hits.sum()), 'hit')} and {unjudged:,} unjudged"
        finding = f"No banned material was found in {name}: a share of {level} is ruled out at 95% by {counts}"
        return "not_detected", finding, "nothing to do"

    if strays := int(np.count_nonzero(seen.looks_banned & ~seen.hits)):
        what = what or f"{strays:,} of {len(seen):,} {many} could not be judged but lean towards banned material"
    if not sample.of_points:
        why = "though their mean does not" if sample.averaged and seen.hits.any() else "which is too little to be sure"
        return "repeat", f"In {name}, {what or 'something leans towards banned material'}, {why}", "measure it again"
    if what:
        why = alike or (", which is too little to be sure" if screening.blend else ", too few to be sure")
        finding = f"In {name}, {what}{why}"
    else:
        counts = counted(len(seen), one, many) + (f", {unjudged:,} of them unjudged," if unjudged else "")
        finding = f"In {name}, nothing looks banned, but {counts} cannot rule out a share of {level}"
    further, things = ("image", "particles") if sample.is_imaged else ("map", "points")
    next_step = f"measure a further {further} of at least {_more_points(screening, settings):,} new {things}"
    if all(part.run.spectra.positions is None for part in sample.parts) and len(seen) <= _MAX_REPLICATES:
        next_step += ", or set average_repeats if these are replicates"
    return "repeat", finding, next_step


def _more_points(screening: Screening, settings: JudgingSettings) -> int:
    """A hit on a first map needs a second, even where the count alone would do."""
    return 10 * math.ceil((screening.points_needed or 1 / settings.screening_level) / 10)


def describe_hit(sample: Sample, index: int, model: Model) -> Hit:
    run, row = sample.locate(index)
    positions, (pixels, diameter) = run.spectra.positions, size_of_particle(run, row)
    return Hit(
        file=run.file,
        spectrum=run.first_number + row,
        position=None
        if positions is None
        else (round(float(positions[row, 0]), 2), round(float(positions[row, 1]), 2)),
        label=model.classes[sample.results.codes[index]],
        margin=round(float(sample.results.margins[index]), 3),
        pixels=pixels,
        diameter=diameter,
    )
