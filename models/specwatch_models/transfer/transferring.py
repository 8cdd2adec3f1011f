"""From a model and a few samples measured on two instruments to a model for the second."""

from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from specwatch_drivers.spectra import Floats
from specwatch_models.judging.findings import Findings, examine
from specwatch_models.library.library import Library
from specwatch_models.model import Memory, Model
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.progress import Progress, silent
from specwatch_models.quantities.intervals import half_width
from specwatch_models.training.preparation import as_model_sees, on_grid
from specwatch_models.training.result import Training
from specwatch_models.transfer.assessment import Trial, assess_transfer
from specwatch_models.transfer.limits import likeness_allowances, second_signal_limits, widen_likeness
from specwatch_models.transfer.pairs import Pairs, TransferError, pair_samples
from specwatch_models.transfer.standardising import choose_transfer

_FOLDS = 10
_BLOCK = 4096


def transfer_model(
    parent: Model,
    memory: Memory | None,
    first: Library,
    second: Library,
    *,
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """`first` was measured on the instrument that the parent serves. Neither needs labels or values."""
    pairs = pair_samples(as_model_sees(first, parent), on_grid(second, parent.grid))
    on_first = _examine(parent, pairs.first.y)
    if on_first.judged.mean() < 0.5:
        raise TransferError(
            f"most spectra of {first.name} are unlike the library of {parent.name}. Give the spectra from the model's "
            "own instrument first, and use samples of the kind that it knows"
        )
    with threadpool_limits(1):
        moved_means, moved = _hold_out(parent, pairs, progress)
        transfer, flexibility = choose_transfer(pairs.second.means, pairs.first.means, partial(_answers, parent))

    codes = _examine(parent, moved).codes
    added = likeness_allowances(parent.likeness, pairs.first.y, on_first.codes, moved, codes)
    checks = {
        "signal": second_signal_limits(parent, pairs.first.y, pairs.second.y),
        "allowances": tuple(np.multiply(added, parent.transfer.allowances if parent.transfer else 1).tolist()),
    }
    predictor = parent.predictor
    if isinstance(predictor, Quantifier):
        differences = _answers(parent, moved_means) - _answers(parent, pairs.first.means)
        width = float(np.hypot(predictor.transfer_half_width, half_width(differences)))
        predictor = predictor.model_copy(update={"transfer_half_width": width})
    model = parent.model_copy(
        update={
            "name": "unsaved",
            "sha256": "",
            "created_at": datetime.now().astimezone().replace(microsecond=0),
            "simulated": parent.simulated or first.simulated or second.simulated,
            "lineage": parent.child_lineage,
            "source_x_unit": second.source_x_unit,
            "source_y_unit": second.source_y_unit,
            "transfer": transfer.model_copy(update=checks),
            "likeness": widen_likeness(parent.likeness, added),
            "predictor": predictor,
        }
    )

    trial = Trial(pairs, moved_means, on_first, _examine(parent, pairs.second.y), _examine(model, moved))
    assessment, headline = assess_transfer(model, trial, flexibility.describe(), report=report)
    model = model.model_copy(update={"validation": {**parent.validation, **headline}})
    return Training(model, memory, replace(assessment, notes=(*pairs.notes, *assessment.notes)))


def _answers(model: Model, y: Floats) -> Floats:
    predictor = model.predictor
    return predictor.regression.predict(y) if isinstance(predictor, Quantifier) else predictor.decisions(y).T


def _examine(model: Model, y: Floats) -> Findings:
    """Spectra that need no transfer any more, or are to be seen without one."""
    plain = model.model_copy(update={"transfer": None})
    blocks = np.split(y, range(_BLOCK, len(y), _BLOCK))
    return Findings.join([examine(plain, block, np.ones(len(block), bool)) for block in blocks])


def _hold_out(model: Model, pairs: Pairs, progress: Progress) -> tuple[Floats, Floats]:
    """The second instrument's means and spectra, each moved by a transfer chosen and fitted without its sample."""
    first, second, stage = pairs.first, pairs.second, "Fitting and validating the transfer"
    means, spectra = np.empty_like(second.means), np.empty_like(second.y)
    folds = np.arange(len(means)) % _FOLDS
    count = int(folds.max()) + 1
    for fold in range(count):
        progress(stage, fold, count)
        held = folds == fold
        transfer, _ = choose_transfer(second.means[~held], first.means[~held], partial(_answers, model))
        means[held] = transfer.apply(second.means[held])
        spectra[held[second.samples]] = transfer.apply(second.y[held[second.samples]])
    progress(stage, count, count)
    return means, spectra
