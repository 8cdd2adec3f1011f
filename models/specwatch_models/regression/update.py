"""Teaching a quantitative model a new batch. It remembers every sample, so this equals training on them all."""

from dataclasses import replace

import numpy as np

from specwatch_models.fitting.result import Training
from specwatch_models.library.copies import copies_in
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.progress import Progress, silent
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.regression.maps import map_points
from specwatch_models.regression.metrics import root_mean_square
from specwatch_models.regression.samples import one_row_a_sample, targets_of
from specwatch_models.regression.train import conclude, learn
from specwatch_models.regression.validate import evaluate, known_samples
from specwatch_models.reporting.blocks import Table

# An update is refused if the error on the earlier samples grows by this factor.
_CLEARLY_WORSE = 2.0


def update_quantity(
    parent: Model, memory: RetainedSpectra, batch: Library, *, report: bool = True, progress: Progress = silent
) -> Training:
    """The batch is on the model's grid, and has been through its transfer."""
    quantifier = parent.quantifier
    assert memory.mapped is not None
    sources = np.full(len(memory.y), f"in {parent.name}")
    old = Library(parent.name, parent.grid, memory.y, memory.sample_ids, sources, targets=memory.targets)
    earlier = int(np.count_nonzero(~memory.mapped))
    samples, points = _join(old.take(~memory.mapped), known_samples(quantifier, batch)), None
    if memory.mapped.any():
        points = _stacked(old.take(memory.mapped), batch)
        points = map_points(replace(points, mapped=np.ones(len(points), bool)))
    learned = learn(samples, points, Recipe.model_validate(parent.recipe), quantifier.heading, progress)

    after = learned.evaluation
    new = np.arange(len(samples)) >= earlier
    errors = {"batch_after": after.errors[new], "earlier_after": after.errors[~new]}
    if new.any():
        errors["batch_before"] = evaluate(quantifier, samples.take(new)).errors
    figures = {key: root_mean_square(values) for key, values in errors.items() if values.size}
    figures["earlier_before"] = quantifier.rmsep
    shown = {key: after.amount(value) for key, value in figures.items()}
    if figures["earlier_after"] > _CLEARLY_WORSE * quantifier.rmsep:
        suspects = f" Look first at {some_of(samples.sample_ids[after.suspects])}." if after.suspects.size else ""
        raise LibraryError(
            f"the update is refused: it raises the error on the earlier samples from {shown['earlier_before']} to "
            f"{shown['earlier_after']}. Check the batch's values, their unit and the instrument.{suspects}"
        )

    rows = [
        (f"{name} ({count})", shown.get(f"{key}_before", "-"), shown.get(f"{key}_after", "-"))
        for key, name, count in (("batch", "New samples", new.sum()), ("earlier", "Earlier samples", earlier))
    ]
    changes = Table(("RMSE", "Before", "After"), rows, "Each sample is predicted by a model that has not seen it.")
    training = conclude(learned, f"Update of {parent.name} with {batch.name}", report=report, changes=(changes,))
    assessment = replace(training.assessment, figures={**training.assessment.figures, "update": dict(figures)})
    return replace(training, assessment=assessment)


def _join(old: Library, batch: Library) -> Library:
    """All samples, the earlier ones first."""
    old_targets, notes = targets_of(old).copy(), batch.notes
    rows = copies_in(old.y, batch.y)
    # A spectrum that the model has, with another value, corrects that value.
    known = rows >= 0
    corrected = known & (old_targets[rows] != targets_of(batch))
    if known.all() and not corrected.any():
        raise LibraryError(f"{old.name} has already learned every sample of {batch.name}")
    if corrected.any():
        old_targets[rows[corrected]] = targets_of(batch)[corrected]
        notes += (f"The batch corrects the reference value of {some_of(old.sample_ids[rows[corrected]])}.",)
    batch = batch.take(~known)

    # With the same value, a known id is that sample measured again. With another, the id has been used twice.
    value_of = dict(zip(old.sample_ids.tolist(), old_targets, strict=True))
    ids = []
    for name, target in zip(batch.sample_ids.tolist(), targets_of(batch), strict=True):
        while value_of.get(name, target) != target:
            name += "+"
        ids.append(name)
    if reused := sorted(set(batch.sample_ids.tolist()) - set(ids)):
        notes += (f"Known ids with another spectrum and value count as new samples, marked +: {some_of(reused)}.",)
    batch = replace(batch, sample_ids=np.array(ids, str), notes=notes)
    return one_row_a_sample(_stacked(replace(old, targets=old_targets), batch))


def _stacked(old: Library, batch: Library) -> Library:
    columns = ("y", "sample_ids", "sources", "targets")
    y, sample_ids, sources, targets = (np.concatenate([getattr(old, name), getattr(batch, name)]) for name in columns)
    return replace(batch, y=y, sample_ids=sample_ids, sources=sources, targets=targets, labels=None, mapped=None)
