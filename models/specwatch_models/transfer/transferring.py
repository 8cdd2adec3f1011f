"""From a model and a few samples measured on two instruments to a model for the second."""

from dataclasses import replace
from datetime import datetime

import numpy as np
from threadpoolctl import threadpool_limits

from specwatch_drivers.spectra import Floats
from specwatch_models.fitting.preparation import as_model_sees, on_grid
from specwatch_models.fitting.result import Training
from specwatch_models.inference.spectrum_results import examine_library
from specwatch_models.library.library import Library
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.progress import Progress, silent
from specwatch_models.regression.intervals import half_width
from specwatch_models.transfer.assessment import HeldOutTransfer, assess_transfer
from specwatch_models.transfer.limits import domain_allowances, second_signal_limits
from specwatch_models.transfer.pairs import Pairs, TransferError, pair_samples
from specwatch_models.transfer.standardising import choose_transfer

_FOLDS = 10


def transfer_model(
    parent: Model,
    memory: RetainedSpectra | None,
    first: Library,
    second: Library,
    *,
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """`first` was measured on the instrument that the parent serves. Neither needs labels or values."""
    pairs = pair_samples(as_model_sees(first, parent), on_grid(second, parent.grid))
    on_first = examine_library(parent, pairs.first.y)
    if on_first.judged.mean() < 0.5:
        raise TransferError(
            f"most spectra of {first.name} are unlike the library of {parent.name}. Give the spectra from the model's "
            "own instrument first, and use samples of the kind that it knows"
        )
    with threadpool_limits(1):
        moved_means, moved = _hold_out(parent, pairs, progress)
        transfer, flexibility = choose_transfer(pairs.second.means, pairs.first.means, parent.predictor.responses)

    codes = examine_library(parent, moved).codes
    added = domain_allowances(parent.domain, pairs.first.y, on_first.codes, moved, codes)
    checks = {
        "signal": second_signal_limits(parent, pairs.first.y, pairs.second.y),
        "allowances": tuple(np.multiply(added, parent.transfer.allowances if parent.transfer else 1).tolist()),
    }
    differences = parent.predictor.responses(moved_means) - parent.predictor.responses(pairs.first.means)
    model = parent.widened(added).model_copy(
        update={
            "name": "unsaved",
            "sha256": "",
            "created_at": datetime.now().astimezone().replace(microsecond=0),
            "simulated": parent.simulated or first.simulated or second.simulated,
            "lineage": parent.child_lineage,
            "source_x_unit": second.source_x_unit,
            "source_y_unit": second.source_y_unit,
            "transfer": transfer.model_copy(update=checks),
            "predictor": parent.predictor.widened(half_width(differences.ravel())),
        }
    )

    held_out = HeldOutTransfer(
        pairs, moved_means, on_first, examine_library(parent, pairs.second.y), examine_library(model, moved)
    )
    assessment, headline = assess_transfer(model, held_out, flexibility.describe(), report=report)
    model = model.model_copy(update={"validation": {**parent.validation, **headline}})
    return Training(model, memory, replace(assessment, notes=(*pairs.notes, *assessment.notes)))


def _hold_out(model: Model, pairs: Pairs, progress: Progress) -> tuple[Floats, Floats]:
    """The second instrument's means and spectra, each moved by a transfer chosen and fitted without its sample."""
    first, second, stage = pairs.first, pairs.second, "Fitting and validating the transfer"
    means, spectra = np.empty_like(second.means), np.empty_like(second.y)
    folds = np.arange(len(means)) % _FOLDS
    count = int(folds.max()) + 1
    for fold in range(count):
        progress(stage, fold, count)
        held = folds == fold
        transfer, _ = choose_transfer(second.means[~held], first.means[~held], model.predictor.responses)
        means[held] = transfer.apply(second.means[held])
        spectra[held[second.samples]] = transfer.apply(second.y[held[second.samples]])
    progress(stage, count, count)
    return means, spectra
