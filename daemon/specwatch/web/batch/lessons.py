"""What a model may learn from an official result. That result is about a sample, and a model learns from spectra."""

import math
from dataclasses import dataclass
from typing import Literal

from specwatch.ledger.findings import Finding
from specwatch.pages.wording import counted, number
from specwatch.verdicts.verdict import Hit, SampleVerdict
from specwatch.web.model_facts import ModelFacts

# One large map must not outweigh the library.
MAX_SPECTRA_A_SAMPLE = 500


@dataclass(frozen=True)
class Lesson:
    """Which of a sample's spectra get the finding's label or value, and a sentence that says so or why none do."""

    spectra: Literal["none", "hits", "all"]
    explanation: str
    hits: tuple[Hit, ...] = ()
    # It teaches a screening model to pass more, so it is never chosen unasked.
    needs_care: bool = False


def lesson_of(finding: Finding, sample: SampleVerdict, model: ModelFacts) -> Lesson:
    """`model` is the one to be updated."""
    if finding.result == "undecided":
        return Lesson("none", "The result is not clear.")
    if not sample.valid_spectra:
        return Lesson("none", "It has no usable spectrum.")
    if (finding.result == "value") != (model.kind == "quantitative"):
        return Lesson("none", "The folder now has another kind of model.")
    if finding.result == "clean":
        return Lesson("none", "That it holds nothing banned does not tell which ingredient each spectrum is.")
    label = model.spelling_of(finding.label or "")
    if finding.result == "banned":
        return _from_hits(label, sample, model)
    explanation = f"The whole sample, as {label if finding.value is None else number(finding.value, 10)}."
    if model.banned and label not in model.classes:
        caution = "The class is new: it becomes permitted unless you update with --banned."
        return Lesson("all", f"{explanation} {caution}", needs_care=True)
    if model.banned and label not in model.banned and sample.banned_spectra:
        caution = f"The model will learn to pass its {counted(sample.banned_spectra, 'hit')}."
        return Lesson("all", f"{explanation} {caution}", needs_care=True)
    return Lesson("all", explanation)


def _from_hits(label: str, sample: SampleVerdict, model: ModelFacts) -> Lesson:
    """A feed with a few animal particles is still mostly feed, and its weaker hits may be false."""
    if label not in model.banned:
        return Lesson("none", f"The model has no banned class {label}. Teach it with a pure sample.")
    if not sample.hits or sample.rule is None:
        return Lesson("none", "No spectrum looked banned, so it is not known which ones are.")
    expected = sample.rule.expected_false_hits
    perhaps_false = round(expected + 2 * math.sqrt(expected))
    sure = sample.hits[: max(sample.banned_spectra - perhaps_false, 0)]
    if not sure:
        return Lesson("none", "False hits could explain every hit, so it is not known which are real.")
    hits = tuple(hit for hit in sure if hit.label == label)[:MAX_SPECTRA_A_SAMPLE]
    if not hits:
        return Lesson("none", f"Its clear hits look like {sure[0].label}, so it is not known which are {label}.")
    which = "Its" if len(hits) == sample.banned_spectra else f"The {len(hits)} clearest of its"
    return Lesson("hits", f"{which} {counted(sample.banned_spectra, 'hit')}, as {label}.", hits)
