"""The mean of a sample's replicates, and whether they agree."""

from dataclasses import dataclass

import numpy as np

from specwatch.judging.model_kinds import KIND_RULES
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Sample
from specwatch_drivers.spectra import Mask
from specwatch_models.detection.detector import FOREIGN_DISTANCE
from specwatch_models.diagnostics.signal import FAULTS, NOISY, SOUND
from specwatch_models.inference.spectrum_results import SpectrumResults, examine
from specwatch_models.model import Model

# A replicate stands out when it is this many times further from the median spectrum than its siblings are...
_OUTLYING = 5.0
# ...and by more than this share of the spectrum's own contrast.
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Average:
    mean: SpectrumResults  # of one spectrum
    warnings: list[str]
    # Why the mean cannot clear the sample.
    doubt: str | None


def average(sample: Sample, model: Model, settings: JudgingSettings) -> Average:
    single = sample.results
    y = np.vstack([part.run.on_grid(part.rows) for part in sample.examined])
    # Noise is what averaging is for. Any other fault would spoil the mean.
    usable = np.isin(single.faults, (SOUND, NOISY))
    if not usable.any():
        return Average(single.take(np.arange(1)), [], None)
    mean = examine(model, y[usable].mean(axis=0, keepdims=True), np.ones(1, bool), settings.permitted)

    deviations = np.sqrt(np.square(y - np.median(y[usable], axis=0)).mean(axis=1))
    usual = np.median(deviations[usable]) if usable.sum() > 2 else _NEGLIGIBLE * y[usable].std(axis=1).mean()
    outlying = usable & (deviations > max(_OUTLYING * usual, _NEGLIGIBLE * y[usable].std(axis=1).mean()))
    differing = usable & _gives_another_answer(single, mean)

    warnings, doubt = [], None
    for index in np.flatnonzero(~usable | outlying | differing)[:20]:
        run, row = sample.locate(int(index))
        if not usable[index]:
            how = f"was left out ({FAULTS[single.faults[index]]})"
        elif differing[index]:
            alone = model.classes[single.codes[index]] if model.classes else f"{single.values[index, 0]:.4g}"
            how = f"disagrees with its siblings: alone it gives {alone}"
        else:
            how = "disagrees with its siblings: its spectrum stands apart"
        warnings.append(f"Repeat {run.first_number + row} of {run.file} {how}.")
    # Which permitted class a screened sample is does not bear on its outcome.
    answer_matters = not KIND_RULES[model.kind].counts_particles or settings.expected_identity is not None
    if not usable.all():
        doubt = f"{np.count_nonzero(~usable)} of {len(single)} repeats had no usable signal"
    elif (single.valid & (single.distances > FOREIGN_DISTANCE) & (outlying | (len(single) == 2))).any():
        doubt = "a repeat is unlike both its siblings and the library"
    elif answer_matters and (2 * differing.sum() >= len(single) or (differing & outlying).any()):
        doubt = "the repeats disagree"
    return Average(mean, warnings, doubt)


def _gives_another_answer(single: SpectrumResults, mean: SpectrumResults) -> Mask:
    if not mean.values.size:
        return np.asarray(single.codes != mean.codes[0])
    value, low, high = mean.values[0]
    # Half as wide again, since one scan is noisier than the means that the interval is for.
    return np.asarray(np.abs(single.values[:, 0] - value) > 0.75 * (high - low))
