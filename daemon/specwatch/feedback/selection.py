"""What a model may learn from an official result. That result is about a sample, and a model learns from spectra."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from specwatch.judging.model_kinds import KIND_RULES
from specwatch.ledger.model_facts import ModelFacts
from specwatch.ledger.official_results import OfficialResult
from specwatch.ledger.store import Ledger
from specwatch.ledger.verdicts import VerdictRow, find_verdict, stored_json
from specwatch.verdicts.outcomes import OfficialOutcome
from specwatch.verdicts.pages.wording import counted, number
from specwatch.verdicts.verdict import Hit, SampleVerdict, Verdict

# One large map must not outweigh the library.
MAX_SPECTRA_A_SAMPLE = 500


class Extent(StrEnum):
    NONE = "none"
    HITS = "hits"
    ALL = "all"


@dataclass(frozen=True)
class SpectrumSelection:
    """Which of a sample's spectra get the result's label or value, and a sentence that says so or why none do."""

    spectra: Extent
    explanation: str
    hits: tuple[Hit, ...] = ()
    # It teaches a screening model to pass more, so it is never chosen unasked.
    needs_care: bool = False


def select_spectra(official: OfficialResult, sample: SampleVerdict, model: ModelFacts) -> SpectrumSelection:
    """`model` is the one to be updated."""
    if official.result == OfficialOutcome.UNDECIDED:
        return SpectrumSelection(Extent.NONE, "The result is not clear.")
    if not sample.valid_spectra:
        return SpectrumSelection(Extent.NONE, "It has no usable spectrum.")
    if (official.result == OfficialOutcome.VALUE) != (
        OfficialOutcome.VALUE in KIND_RULES[model.kind].official_outcomes
    ):
        return SpectrumSelection(Extent.NONE, "The folder now has another kind of model.")
    if official.result == OfficialOutcome.CLEAN:
        return SpectrumSelection(
            Extent.NONE, "That it holds nothing banned does not tell which ingredient each spectrum is."
        )
    label = model.spelling_of(official.label or "")
    if official.result == OfficialOutcome.BANNED:
        return _from_hits(label, sample, model)
    explanation = f"The whole sample, as {label if official.value is None else number(official.value, 10)}."
    if model.banned and label not in model.classes:
        caution = "The class is new: it becomes permitted unless you update with --banned."
        return SpectrumSelection(Extent.ALL, f"{explanation} {caution}", needs_care=True)
    if model.banned and label not in model.banned and sample.banned_spectra:
        caution = f"The model will learn to pass its {counted(sample.banned_spectra, 'hit')}."
        return SpectrumSelection(Extent.ALL, f"{explanation} {caution}", needs_care=True)
    return SpectrumSelection(Extent.ALL, explanation)


def _from_hits(label: str, sample: SampleVerdict, model: ModelFacts) -> SpectrumSelection:
    """A feed with a few animal particles is still mostly feed, and its weaker hits may be false."""
    if label not in model.banned:
        return SpectrumSelection(Extent.NONE, f"The model has no banned class {label}. Teach it with a pure sample.")
    if not sample.hits or sample.rule is None:
        return SpectrumSelection(Extent.NONE, "No spectrum looked banned, so it is not known which ones are.")
    expected = sample.rule.expected_false_hits
    perhaps_false = round(expected + 2 * math.sqrt(expected))
    sure = sample.hits[: max(sample.banned_spectra - perhaps_false, 0)]
    if not sure:
        return SpectrumSelection(Extent.NONE, "False hits could explain every hit, so it is not known which are real.")
    hits = tuple(hit for hit in sure if hit.label == label)[:MAX_SPECTRA_A_SAMPLE]
    if not hits:
        return SpectrumSelection(
            Extent.NONE, f"Its clear hits look like {sure[0].label}, so it is not known which are {label}."
        )
    which = "Its" if len(hits) == sample.banned_spectra else f"The {len(hits)} clearest of its"
    return SpectrumSelection(Extent.HITS, f"{which} {counted(sample.banned_spectra, 'hit')}, as {label}.", hits)


@dataclass(frozen=True)
class Candidate:
    official: OfficialResult
    row: VerdictRow
    verdict: Verdict
    sample: SampleVerdict
    selection: SpectrumSelection


def candidates_of(ledger: Ledger, officials: Sequence[OfficialResult], model: ModelFacts) -> list[Candidate]:
    candidates = []
    verdicts: dict[int, Verdict] = {}
    for official in officials:
        row = find_verdict(ledger, official.verdict_id)
        assert row is not None
        if row.seq not in verdicts:
            verdicts[row.seq] = Verdict.model_validate_json(stored_json(ledger, row.seq))
        sample = next(one for one in verdicts[row.seq].samples if one.sample_id == official.sample_id)
        candidates.append(Candidate(official, row, verdicts[row.seq], sample, select_spectra(official, sample, model)))
    return candidates
