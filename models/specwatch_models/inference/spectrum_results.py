"""What a model finds in each single spectrum."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

import numpy as np

from specwatch_drivers.spectra import Floats, Integers, Mask
from specwatch_models.diagnostics.signal import EMPTY, FLAT, IMPOSSIBLE, SOUND
from specwatch_models.model import Model
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.predictors.margins import pairwise_margins
from specwatch_models.predictors.votes import count_votes

# So far from the library, the SVMs' answer means nothing, even if it is a banned class.
FOREIGN_DISTANCE = 2.0
# Such spectra hold nothing that could look like anything.
_BLANK = (IMPOSSIBLE, EMPTY, FLAT)
_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class SpectrumResults:
    """One entry a spectrum in each array."""

    faults: Integers  # index into signal.FAULTS
    distances: Floats
    codes: Integers  # index into the model's classes; for a spectrum that looks banned, the banned class
    looks_banned: Mask
    margins: Floats  # positive if a banned class beats every permitted one
    class_margins: Floats  # (spectra, classes): by how much a banned class beats each
    values: Floats  # (spectra, 3): a quantity, and the ends of its interval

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


def still_banned(model: Model, permitted: Collection[str]) -> Mask:
    """Which of the model's banned classes, in the order of its classes, stay banned on a line of feed."""
    return np.array([name not in permitted for name in model.classes if name in model.banned], bool)


def examine(model: Model, y: Floats, valid: Mask, permitted: Collection[str] = ()) -> SpectrumResults:
    """Judge (spectra, points) on the model's grid. `valid` is False where conversion failed."""
    count = len(y)
    # A wild spectrum may overflow. It then fails the comparisons below, and stays unjudged.
    with np.errstate(all="ignore"):
        # Before the transfer, which would give a flat or saturated spectrum a shape.
        signal = (model.transfer and model.transfer.signal) or model.signal
        faults = np.where(valid, signal.faults(y), IMPOSSIBLE).astype(np.uint8)
        if model.transfer is not None:
            y = model.transfer.apply(y)
        codes, looks_banned = np.zeros(count, np.intp), np.zeros(count, bool)
        margins, class_margins, values = np.zeros(count), np.zeros((count, 0)), np.zeros((count, 0))
        if isinstance(model.predictor, Classifier):
            decisions = model.predictor.decisions(y)
            codes = count_votes(decisions, len(model.classes)).argmax(axis=0)
            computed = np.isfinite(decisions.sum(axis=0))
            if model.false_hits is not None:
                allowed = model.false_hits.rates(still_banned(model, permitted)).permitted
                banned = np.flatnonzero(~allowed)
                against = pairwise_margins(decisions, banned, allowed.size)
                weakest = against[:, allowed].min(axis=1)
                margins, class_margins = weakest.max(axis=0), against.max(axis=0).T
                looks_banned = (~allowed[codes] | (margins > 0)) & computed & ~np.isin(faults, _BLANK)
                codes = np.where(looks_banned & allowed[codes], banned[weakest.argmax(axis=0)], codes)
        else:
            values = np.column_stack(model.predictor.predict(y))
            computed = np.isfinite(values).all(axis=1)
        distances = model.likeness.distances(y, codes)
    faults[~(computed & np.isfinite(distances))] = IMPOSSIBLE
    return SpectrumResults(faults, distances, codes.astype(np.int16), looks_banned, margins, class_margins, values)


def examine_library(model: Model, y: Floats) -> SpectrumResults:
    """For any number of spectra that need no transfer any more, or are to be seen without one."""
    plain = model.model_copy(update={"transfer": None})
    blocks = np.split(y, range(_BLOCK, len(y), _BLOCK))
    return SpectrumResults.join([examine(plain, block, np.ones(len(block), bool)) for block in blocks])
