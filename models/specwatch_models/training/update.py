"""Teaching a model a new batch."""

from collections.abc import Collection
from dataclasses import replace

from specwatch_models.library.library import Library
from specwatch_models.model import Memory, Model
from specwatch_models.progress import Progress, silent
from specwatch_models.training.class_update import UpdateError, update_classes
from specwatch_models.training.preparation import as_model_sees
from specwatch_models.training.result import Training
from specwatch_models.transfer.limits import keep_transfer


def update(
    parent: Model,
    memory: Memory | None,
    batch: Library,
    *,
    banned: Collection[str] = (),
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """Learn the batch and what the parent remembers of its library. `banned` adds to the parent's banned classes."""
    if memory is None:
        raise UpdateError(f"{parent.name} keeps none of its library, so it cannot be updated: train a new model")
    batch = replace(as_model_sees(batch, parent), simulated=batch.simulated or parent.simulated)
    if parent.kind != "quantitative":
        names = [banned] if isinstance(banned, str) else banned
        training = update_classes(parent, memory, batch, names, report=report, progress=progress)
    elif banned:
        raise UpdateError(f"{parent.name} predicts a value, so it has no classes to ban")
    else:
        from specwatch_models.quantities.updating import update_quantity

        training = update_quantity(parent, memory, batch, report=report, progress=progress)
    model = keep_transfer(parent, training.model).model_copy(
        update={"lineage": parent.child_lineage, "simulated": batch.simulated}
    )
    return replace(training, model=model)
