"""What a model may learn from an official result. That result is about a sample, and a model learns from spectra."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from specwatch.judging.model_kinds import KIND_RULES
from specwatch.ledger.model_facts import ModelFacts, learned_sample_ids, model_facts
from specwatch.ledger.official_results import OfficialResult, find_official_result
from specwatch.ledger.samples import SampleRow, samples_judged_as
from specwatch.ledger.store import Ledger, timestamp
from specwatch.ledger.verdicts import stored_json
from specwatch.verdicts.outcomes import OfficialOutcome
from specwatch.verdicts.pages.wording import counted, number
from specwatch.verdicts.verdict import Hit, SampleVerdict, Verdict

# One large map must not outweigh the library.
MAX_SPECTRA_A_SAMPLE = 500
_ID_IN_BATCH = re.compile(r"'?(.*) \(([0-9a-f]{8})\)", re.DOTALL)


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
        caution = "The class is new: it becomes permitted unless you ban it in the update."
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
    row: SampleRow
    verdict: Verdict
    sample: SampleVerdict
    selection: SpectrumSelection

    @property
    def id_in_batch(self) -> str:
        """Trays reuse names such as "1", and `update` takes equal names for one sample."""
        return f"{self.row.name} ({self.verdict.id[:8]})"


def candidates_of(ledger: Ledger, rows: Sequence[SampleRow], model_sha256: str) -> list[Candidate]:
    """Of samples that have an official result, for the model that is to be updated."""
    model, learned = model_facts(ledger, model_sha256), _learned_samples(ledger, model_sha256)
    candidates = []
    verdicts: dict[int, Verdict] = {}
    for row in rows:
        assert row.official_seq is not None
        if row.verdict_seq not in verdicts:
            verdicts[row.verdict_seq] = Verdict.model_validate_json(stored_json(ledger, row.verdict_seq))
        official, verdict = find_official_result(ledger, row.official_seq), verdicts[row.verdict_seq]
        sample = verdict.samples[row.entry.position]
        selection = select_spectra(official, sample, model)
        if row.number in learned:
            is_corrected = official.at > timestamp(model.created_at)
            advice = " To change what it learned, update the model before it instead." if is_corrected else ""
            selection = SpectrumSelection(Extent.NONE, f"The model has learned this sample.{advice}")
        candidates.append(Candidate(official, row, verdict, sample, selection))
    return candidates


@lru_cache(maxsize=8)
def _learned_samples(ledger: Ledger, model_sha256: str) -> set[int]:
    ids = filter(None, map(_ID_IN_BATCH.fullmatch, learned_sample_ids(ledger, model_sha256)))
    return {number for found in ids for number in samples_judged_as(ledger, found[1], found[2])}
