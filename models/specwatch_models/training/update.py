"""Teaching a model a new batch."""

from collections.abc import Collection
from dataclasses import replace

from specwatch_models.classification.update import UpdateError, update_classes
from specwatch_models.fitting.preparation import as_model_sees
from specwatch_models.fitting.result import Training
from specwatch_models.library.library import Library
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.progress import Progress, silent
from specwatch_models.regression.update import update_quantity
from specwatch_models.transfer.limits import keep_transfer


def update(
    parent: Model,
    memory: RetainedSpectra | None,
    batch: Library,
    *,
    banned: Collection[str] = (),
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """Make a new model from `parent`, the spectra that it retains (`memory`), and a `batch` of known samples.

    banned: classes to ban besides the parent's. report, progress: as for `train`.

    >>> update(specwatch.load_model("feed.model"), load_memory("feed.model"), load_library("batch")).save("new.model")
    """
    if memory is None:
        raise UpdateError(f"{parent.name} keeps none of its library, so it cannot be updated: train a new model")
    batch = replace(as_model_sees(batch, parent), simulated=batch.simulated or parent.simulated)
    if parent.classes:
        names = [banned] if isinstance(banned, str) else banned
        training = update_classes(parent, memory, batch, names, report=report, progress=progress)
    elif banned:
        raise UpdateError(f"{parent.name} predicts a value, so it has no classes to ban")
    else:
        training = update_quantity(parent, memory, batch, report=report, progress=progress)
    model = keep_transfer(parent, training.model).model_copy(
        update={"lineage": parent.child_lineage, "simulated": batch.simulated}
    )
    return replace(training, model=model)
