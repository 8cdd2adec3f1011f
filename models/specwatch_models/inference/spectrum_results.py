"""What a model finds in each single spectrum."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.detection.detector import FOREIGN_DISTANCE
from specwatch_models.diagnostics.signal import EMPTY, FLAT, IMPOSSIBLE, SOUND
from specwatch_models.model import Model
from specwatch_models.predictors.margins import pairwise_margins
from specwatch_models.predictors.votes import count_votes

# Such spectra hold nothing that could look like anything.
_BLANK = (IMPOSSIBLE, EMPTY, FLAT)
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class SpectrumResults:
    """One entry a spectrum in each array."""

    faults: Integers  # index into signal.FAULTS
    distances: Floats
    codes: Integers  # index into the model's classes; for a spectrum that looks banned, the banned class
    looks_banned: Mask  # or like a permitted class that cannot be told from a banned one
    margins: Floats  # positive if a banned class beats every permitted one
    values: Floats  # (spectra, 3): a quantity, and the ends of its interval
    # From a screening model's detector; see `Evidence`.
    scores: Floats
    remainders: Floats
    likelihoods: Floats
    is_blend: Mask

    def __len__(self) -> int:
        return len(self.faults)

    @property
    def valid(self) -> Mask:
        return np.equal(self.faults, SOUND)

    @property
    def judged(self) -> Mask:
        return self.valid & (self.distances <= 1)

    @property
    def hits(self) -> Mask:
        """Spectra that look banned and are near enough to the library for that to count."""
        # A banned class is often thinly sampled, so a near miss counts, unless the whole map is strange.
        mostly_strange = len(self) > 10 and np.count_nonzero(self.judged) < len(self) / 2
        return self.looks_banned & self.valid & (self.distances <= (1 if mostly_strange else FOREIGN_DISTANCE))

    def take(self, rows: Integers | Mask) -> "SpectrumResults":
        return SpectrumResults(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence["SpectrumResults"]) -> "SpectrumResults":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def examine(model: Model, y: Floats, valid: Mask, permitted: Collection[str] = ()) -> SpectrumResults:
    """Judge (spectra, points) on the model's grid. `valid` is False where conversion failed."""
    none, nothing = np.zeros(len(y), bool), np.zeros((len(y), 0), np.float32)
    zeros = np.zeros(len(y), np.float32)
    # A wild spectrum may overflow. It then fails the comparisons below, and stays unjudged.
    with np.errstate(all="ignore"):
        # Before the transfer, which would give a flat or saturated spectrum a shape.
        signal = (model.transfer and model.transfer.signal) or model.signal
        faults = np.where(valid, signal.faults(y), IMPOSSIBLE).astype(np.uint8)
        if model.transfer is not None:
            y = model.transfer.apply(y)
        results = SpectrumResults(
            faults, zeros, np.zeros(len(y), np.int16), none, zeros, nothing, nothing, zeros, nothing, none
        )
        if model.classes:
            answers = model.classifier.decisions(y)
            results = replace(results, codes=count_votes(answers, len(model.classes)).argmax(axis=0).astype(np.int16))
        else:
            answers = np.array(model.quantifier.predict(y))
            results = replace(results, values=answers.T)
        if model.likeness is not None:
            results = replace(results, distances=model.likeness.distances(y, results.codes))
        else:
            results = _screen(model, y, answers, results, permitted)
        failed = ~np.isfinite(answers.sum(axis=0) + results.distances)
    faults[failed] = IMPOSSIBLE
    results.looks_banned[np.isin(faults, _BLANK)] = False
    return results


def _screen(
    model: Model, y: Floats, decisions: Floats, results: SpectrumResults, permitted: Collection[str]
) -> SpectrumResults:
    """The SVMs name the class, unless the detector finds banned material where they see none."""
    assert model.detector is not None
    sides = model.sides(permitted)
    evidence = model.detector.weigh(y, sides)
    banned = np.flatnonzero(sides.banned)
    weakest = pairwise_margins(decisions, banned, len(model.classes))[:, ~sides.banned].min(axis=1)
    margins = weakest.max(axis=0)
    codes = np.where((margins > 0) & ~sides.banned[results.codes], banned[weakest.argmax(axis=0)], results.codes)
    codes = np.where(~sides.suspect[codes] & (evidence.suspected >= 0), evidence.suspected, codes)
    return replace(
        results,
        distances=evidence.distances,
        codes=codes.astype(np.int16),
        looks_banned=sides.suspect[codes],
        margins=margins,
        scores=evidence.scores,
        remainders=evidence.remainders,
        likelihoods=evidence.likelihoods,
        is_blend=evidence.is_blend,
    )


def examine_library(model: Model, y: Floats) -> SpectrumResults:
    """For any number of spectra that need no transfer any more, or are to be seen without one."""
    plain = model.model_copy(update={"transfer": None})
    blocks = np.split(y, range(_BLOCK, len(y), _BLOCK))
    return SpectrumResults.join([examine(plain, block, np.ones(len(block), bool)) for block in blocks])
