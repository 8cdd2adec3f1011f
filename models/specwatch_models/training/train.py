"""From a library to a model."""

from collections.abc import Collection

from specwatch_models.library.library import Library, LibraryError
from specwatch_models.progress import Progress, silent
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.training.classes import train_classes
from specwatch_models.training.preparation import on_recipe_grid
from specwatch_models.training.result import Training


def train(
    library: Library,
    recipe: Recipe | str = "auto",
    *,
    banned: Collection[str] = (),
    target: str | None = None,
    unit: str | None = None,
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """`banned` gives a screening model, `target` (in `unit`) a quantitative one, neither an identification model."""
    if isinstance(recipe, str):
        recipe = load_recipe(recipe, quantitative=target is not None)
    library = on_recipe_grid(library, recipe)
    if target is None:
        names = [banned] if isinstance(banned, str) else banned
        return train_classes(library, recipe, names, report=report, progress=progress)
    if banned:
        raise LibraryError("a model either screens for banned classes or predicts a target, not both")
    from specwatch_models.quantities.training import train_quantity

    return train_quantity(library, recipe, target=target, unit=unit, report=report, progress=progress)
