"""The report on a model that names classes."""

from collections.abc import Sequence

from specwatch_drivers.conversion import describe_range
from specwatch_drivers.units import Y_SYMBOLS
from specwatch_models.classification import plots, tables
from specwatch_models.classification.capability_report import METHOD, advice_table, clean_table, pod_table, result_table
from specwatch_models.classification.mislabelled import MIN_RATIO
from specwatch_models.classification.validation_result import ValidationResult
from specwatch_models.model import Model
from specwatch_models.recipes.loading import recipe_toml
from specwatch_models.reporting.blocks import Block, Code, Matrix, Section
from specwatch_models.reporting.page import render_report

_SUSPECTS_DRAWN = 2


def class_report(result: ValidationResult, model: Model, title: str, notes: Sequence[str]) -> str:
    grid = result.library.grid
    sections = []
    if found := result.capabilities:
        curves = [plots.pod_curves(each) for each in found]
        sections = [
            Section(
                "What this model can find",
                [result_table(model, found), METHOD, advice_table(model, found, result.suspects)],
            ),
            Section("By matrix and banned class", [pod_table(found), clean_table(found), *curves]),
        ]
    sections += [
        Section(
            "Single spectra" if result.banned else "Figures", [tables.figures_table(result), _what_is_counted(result)]
        )
    ]
    if result.changes:
        sections.append(Section("Before and after the update", [tables.changes_table(result)]))
    axis = f"{grid.x.size:,} points, {describe_range(grid.x, grid.x_unit)}; y: {Y_SYMBOLS[grid.y_unit]}."
    sections += [
        Section("Labels to check", _suspects(result)),
        Section("Confusion", _confusion(result)),
        Section("The library", [axis, plots.class_spectra(result), plots.score_plot(result)]),
    ]
    if result.search is not None and result.search.tried:
        sections.append(Section("Tuning", _tuning(result)))
    if result.comparisons:
        same = "Other methods had the same folds and the same preprocessing as the SVM."
        sections.append(Section("Comparisons", [same, tables.comparisons_table(result)]))
    again = "Saved as a file and given to --recipe, this trains the same classifier without a search."
    sections.append(Section("Recipe", [again, Code(recipe_toml(result.recipe))]))
    return render_report(title, sections, notes=notes, simulated=result.library.simulated)


def _what_is_counted(result: ValidationResult) -> str:
    if result.banned:
        return (
            "These are figures for single spectra, and any banned class counts as a hit. "
            "A verdict on a map weighs the evidence of all its spectra."
        )
    return "As in judging, the replicates of a sample are averaged, and the points of a map are not."


def _suspects(result: ValidationResult) -> list[Block]:
    rule = (
        "A sample is listed when a classifier that never saw it names another class, and its shape is at least "
        f"{MIN_RATIO:g} times nearer to that class's samples than to others with its own label."
    )
    if not result.suspects:
        return [f"None. {rule}"]
    drawn = [plots.suspect_plot(result, suspect) for suspect in result.suspects[:_SUSPECTS_DRAWN]]
    return [
        f"{rule} It still counts as labelled. If its label is wrong, mend the library and run this again.",
        tables.suspects_table(result),
        *drawn,
    ]


def _confusion(result: ValidationResult) -> list[Block]:
    predictions = result.predictions
    caption = f"Held-out {result.counted}: the true class down, the given class across."
    if result.banned:
        caption += " Errors between permitted and banned are framed."
    matrix = Matrix(predictions.classes, predictions.confusion().tolist(), predictions.is_banned.tolist(), caption)
    collapsed = [tables.collapsed_table(predictions)] if result.banned else []
    return [*collapsed, matrix, tables.classes_table(result)]


def _tuning(result: ValidationResult) -> list[Block]:
    search = result.search
    assert search is not None
    blocks: list[Block] = [plots.tuning_curves(result, search)]
    if len({candidate.family for candidate in search.tried}) > 1:
        blocks.append(tables.candidates_table(result, search))
    if search.fold_choices:
        blocks.append(
            "For the figures at the top, the whole choice was made again without each fold, and tested on that fold. "
            f"{search.fold_choices.count(search.chosen)} of {len(search.fold_choices)} folds chose as above."
        )
    return blocks
