"""From a library's path to a model or an assessment."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from specwatch.judging.settings import JudgingSettings
from specwatch_drivers.conversion import Grid
from specwatch_drivers.units import XUnit, YUnit
from specwatch_models.fitting.result import Assessment, Training
from specwatch_models.library.library import Library
from specwatch_models.library.loading import load_library
from specwatch_models.model import Model
from specwatch_models.progress import Progress
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.store import load_memory


@dataclass(frozen=True)
class LibrarySource:
    path: Path
    label: str = "label"
    target: str | None = None
    x_unit: XUnit | None = None
    y_unit: YUnit | None = None
    background: str | None = None

    def read(self, grid: Grid | None, progress: Progress) -> Library:
        return load_library(
            self.path,
            label=self.label if self.target is None else None,
            target=self.target,
            x_unit=self.x_unit,
            y_unit=self.y_unit,
            grid=grid,
            background=self.background,
            progress=progress,
        )

    def read_for_recipe(self, recipe: Recipe, progress: Progress) -> Library:
        return self.read(None if recipe.axis is None else recipe.axis.grid(), progress)

    def read_for_model(self, model: Model, progress: Progress) -> Library:
        units = self.x_unit or model.source_x_unit, self.y_unit or model.source_y_unit
        source = LibrarySource(self.path, self.label, model.predictor.heading, *units, model.background)
        return source.read(model.grid, progress)


def train_on(
    source: LibrarySource,
    recipe: Recipe,
    banned: Collection[str],
    unit: str | None,
    progress: Progress,
) -> Training:
    from specwatch_models.training.train import train

    library, target, background = source.read_for_recipe(recipe, progress), source.target, source.background
    return train(library, recipe, banned=banned, background=background, target=target, unit=unit, progress=progress)


def update_with(
    source: LibrarySource, model: Model, model_path: Path, banned: Collection[str], progress: Progress
) -> Training:
    from specwatch_models.training.update import update

    batch = source.read_for_model(model, progress)
    return update(model, load_memory(model_path), batch, banned=banned, progress=progress)


def validate_on(
    source: LibrarySource, model: Model, model_path: Path, settings: JudgingSettings, progress: Progress
) -> Assessment:
    """The settings bear only on a table of whole samples."""
    from specwatch.validation.plan import read_plan

    if model.classes and (plan := read_plan(source.path)):
        from specwatch.validation.study import validate_samples

        return validate_samples(model, plan, settings, progress)
    from specwatch_models.validation.validate import validate

    return validate(model, source.read_for_model(model, progress), memory=load_memory(model_path))
