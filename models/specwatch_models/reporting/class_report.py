"""The report on a model that names classes."""

from collections.abc import Sequence

from specwatch_drivers.conversion import describe_range
from specwatch_drivers.units import Y_SYMBOLS
from specwatch_models.recipes.loading import recipe_toml
from specwatch_models.reporting import class_plots as plots
from specwatch_models.reporting import class_tables as tables
from specwatch_models.reporting.blocks import Block, Code, Matrix, Section
from specwatch_models.reporting.page import render_report
from specwatch_models.validation.mislabelled import LEAST_RATIO
from specwatch_models.validation.study import Study

_SUSPECTS_DRAWN = 2


def class_report(study: Study, title: str, notes: Sequence[str]) -> str:
    grid = study.library.grid
    sections = [Section("Figures", [tables.figures_table(study), _what_is_counted(study)])]
    if study.changes:
        sections.append(Section("Before and after the update", [tables.changes_table(study)]))
    axis = f"{grid.x.size:,} points, {describe_range(grid.x, grid.x_unit)}; y: {Y_SYMBOLS[grid.y_unit]}."
    sections += [
        Section("Labels to check", _suspects(study)),
        Section("Confusion", _confusion(study)),
        Section("The library", [axis, plots.class_spectra(study), plots.score_plot(study)]),
    ]
    if study.search is not None and study.search.tried:
        sections.append(Section("Tuning", _tuning(study)))
    if study.comparisons:
        same = "Other methods had the same folds and the same preprocessing as the SVM."
        sections.append(Section("Comparisons", [same, tables.comparisons_table(study)]))
    again = "Saved as a file and given to --recipe, this trains the same classifier without a search."
    sections.append(Section("Recipe", [again, Code(recipe_toml(study.recipe))]))
    return render_report(title, sections, notes=notes, simulated=study.library.simulated)


def _what_is_counted(study: Study) -> str:
    if study.banned:
        return (
            "These are figures for single spectra, and any banned class counts as a hit. "
            "A verdict on a map weighs its hits against the false hits found here."
        )
    return "As in judging, the repeats of a sample are averaged, and the points of a map are not."


def _suspects(study: Study) -> list[Block]:
    rule = (
        "A sample is listed when a classifier that never saw it names another class, and its shape is at least "
        f"{LEAST_RATIO:g} times nearer to that class's samples than to others with its own label."
    )
    if not study.suspects:
        return [f"None. {rule}"]
    drawn = [plots.suspect_plot(study, suspect) for suspect in study.suspects[:_SUSPECTS_DRAWN]]
    return [
        f"{rule} It still counts as labelled. If its label is wrong, mend the library and run this again.",
        tables.suspects_table(study),
        *drawn,
    ]


def _confusion(study: Study) -> list[Block]:
    predictions = study.predictions
    caption = f"Held-out {study.counted}: the true class down, the given class across."
    if study.banned:
        caption += " Errors between permitted and banned are framed."
    matrix = Matrix(predictions.classes, predictions.confusion().tolist(), predictions.is_banned.tolist(), caption)
    collapsed = [tables.collapsed_table(predictions)] if study.banned else []
    return [*collapsed, matrix, tables.classes_table(study)]


def _tuning(study: Study) -> list[Block]:
    search = study.search
    assert search is not None
    blocks: list[Block] = [plots.tuning_curves(study, search)]
    if len({candidate.family for candidate in search.tried}) > 1:
        blocks.append(tables.candidates_table(study, search))
    if search.fold_choices:
        blocks.append(
            "For the figures at the top, the whole choice was made again without each fold, and tested on that fold. "
            f"{search.fold_choices.count(search.chosen)} of {len(search.fold_choices)} folds chose as above."
        )
    return blocks
