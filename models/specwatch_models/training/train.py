"""From a library to a model."""

from collections.abc import Collection

from specwatch_models.classification.train import train_classes
from specwatch_models.fitting.preparation import on_recipe_grid
from specwatch_models.fitting.result import Training
from specwatch_models.library.library import Library, LibraryError
from specwatch_models.progress import Progress, silent
from specwatch_models.recipes.loading import load_recipe
from specwatch_models.recipes.recipe import Recipe
from specwatch_models.regression.train import train_quantity


def train(
    library: Library,
    recipe: Recipe | str = "auto",
    *,
    banned: Collection[str] = (),
    background: str | None = None,
    target: str | None = None,
    unit: str | None = None,
    report: bool = True,
    progress: Progress = silent,
) -> Training:
    """Train and cross-validate a model on a `library`, by a `recipe` or a recipe's name.

    banned: the banned classes, for a screening model.
    background: the class that is the bare holder in images.
    target, unit: the column of values, for a quantitative model. With neither, the model identifies classes.
    report: whether to write the HTML report. progress: called with a stage, the steps done, and their total.

    >>> train(load_library("library"), "feed-nirm", banned=["meat and bone meal"]).save("feed.model")
    """
    if isinstance(recipe, str):
        recipe = load_recipe(recipe, quantitative=target is not None)
    library = on_recipe_grid(library, recipe)
    if target is None:
        names = [banned] if isinstance(banned, str) else banned
        return train_classes(library, recipe, names, background, report=report, progress=progress)
    if banned or background:
        raise LibraryError("a model either screens for banned classes or predicts a target, not both")

    return train_quantity(library, recipe, target=target, unit=unit, report=report, progress=progress)
