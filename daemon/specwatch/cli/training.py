"""`train`, `update` and `validate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specwatch.cli.console import printable, progress_bar, show
from specwatch.cli.options import JsonOption, XUnitOption, YUnitOption
from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.errors import SpecwatchError

if TYPE_CHECKING:
    from specwatch_models.fitting.result import Assessment, Training
    from specwatch_models.model import Model
    from specwatch_models.reporting.blocks import Table

app = typer.Typer()

_KINDS = "a wide table, a table that lists files, or a folder with a subfolder for each class"
LibraryArgument = Annotated[Path, typer.Argument(metavar="LIBRARY", help=f"Labelled spectra: {_KINDS}.")]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A trained model.")]
OutputOption = Annotated[
    Path, typer.Option("--output", "-o", metavar="MODEL", help="The model to write. Its report goes beside it.")
]
LabelOption = Annotated[str, typer.Option(metavar="COLUMN", help="The column of classes.")]


@app.command()
def train(
    library_path: LibraryArgument,
    output: OutputOption,
    recipe_name: Annotated[
        str, typer.Option("--recipe", metavar="NAME|FILE", help="auto, feed-nirm, wine-uvvis, bitumen-atr or a file.")
    ] = "auto",
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe value, like C=45.")
    ] = None,
    label: LabelOption = "label",
    banned: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="The banned classes. Makes a screening model.")
    ] = None,
    background: Annotated[str | None, typer.Option(metavar="CLASS", help="The class that is the bare holder.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of values. Makes a quantitative model.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The target's unit, for verdicts.")] = None,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train and validate a model on a library of known samples."""
    if banned and target is not None:
        raise typer.BadParameter("give --banned or --target, not both")
    if unit is not None and target is None:
        raise typer.BadParameter("--unit is the unit of a --target; spectra take --x-unit and --y-unit")
    check_output(output)
    from specwatch.training.steps import LibrarySource, train_on
    from specwatch_models.recipes.loading import load_recipe

    recipe = load_recipe(recipe_name, settings or (), quantitative=target is not None)
    source = LibrarySource(library_path, label, target, x_unit, y_unit, background)
    with progress_bar() as progress:
        training = train_on(source, recipe, banned or (), unit, progress)
    deliver(training, output, as_json, with_recipe=True)


@app.command()
def update(
    model_path: ModelArgument,
    batch_path: Annotated[Path, typer.Argument(metavar="BATCH", help=f"New labelled spectra: {_KINDS}.")],
    output: OutputOption,
    label: LabelOption = "label",
    banned: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Classes to ban besides those that the model bans.")
    ] = None,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Teach a model a new batch, without its old library. The batch may bring new classes."""
    check_output(output)
    from specwatch.training.steps import LibrarySource, update_with
    from specwatch_models.store import load_model

    model, source = load_model(model_path), LibrarySource(batch_path, label, None, x_unit, y_unit)
    with progress_bar() as progress:
        training = update_with(source, model, model_path, banned or (), progress)
    deliver(training, output, as_json, with_recipe=False)


@app.command()
def validate(
    model_path: ModelArgument,
    library_path: LibraryArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="HTML", help="The report. By default beside the model.")
    ] = None,
    screening_level: Annotated[
        float | None, typer.Option(min=0.0001, max=0.5, help="For whole samples, as the folder setting.")
    ] = None,
    false_alarm_rate: Annotated[
        float | None, typer.Option(min=0.0001, max=0.2, help="For whole samples, as the folder setting.")
    ] = None,
    permitted: Annotated[str, typer.Option(metavar="A,B", help="For whole samples, as the folder setting.")] = "",
    average_repeats: Annotated[
        bool, typer.Option("--average-repeats", help="For whole samples, as the folder setting.")
    ] = False,
    label: LabelOption = "label",
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Test a model on known samples that it was not trained on.

    A table with the columns file, matrix and level validates a screening on whole samples, blank and spiked.
    """
    from specwatch.judging.settings import JudgingSettings
    from specwatch.training.steps import LibrarySource, validate_on
    from specwatch.validation.plan import read_plan
    from specwatch_models.store import load_model

    if output is not None and output.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the report's name must end in .html")
    model = load_model(model_path)
    given: dict[str, object] = {
        "screening_level": screening_level,
        "false_alarm_rate": false_alarm_rate,
        "permitted": permitted,
    }
    given = {key: value for key, value in (given | {"average_repeats": average_repeats}).items() if value}
    if given and not (model.classes and read_plan(library_path)):
        option = next(iter(given)).replace("_", "-")
        raise typer.BadParameter(f"--{option} is for whole samples: a table with the columns file, matrix and level")
    given["permitted"] = [name for name in permitted.split(",") if name.strip()]
    settings = JudgingSettings.model_validate({"x_unit": x_unit, "y_unit": y_unit, **given})
    source = LibrarySource(library_path, label, None, x_unit, y_unit)
    with progress_bar() as progress:
        assessment = validate_on(source, model, model_path, settings, progress)
    report = output or model_path.with_name(f"{model_path.name}.validation.html")
    _publish(model, assessment, report, as_json)


def check_output(output: Path) -> None:
    """Before the work, so that none is lost."""
    import zipfile

    if not output.resolve().parent.is_dir():
        raise SpecwatchError(f"there is no folder {output.parent} to write the model in")
    if output.is_dir():
        raise SpecwatchError(f"{output} is a folder: give -o the name of the model's file")
    if output.is_file() and output.stat().st_size:
        is_model = zipfile.is_zipfile(output) and zipfile.Path(output, "format.json").exists()
        if not is_model:
            raise SpecwatchError(f"{output} exists and is no model, so it is not overwritten: choose another name")


def deliver(training: "Training", output: Path, as_json: bool, *, with_recipe: bool) -> None:
    from specwatch_models.model import ModelKind
    from specwatch_models.recipes.loading import recipe_toml

    model = training.save(output)
    if with_recipe and not as_json:
        show(f"The recipe as carried out:\n\n{recipe_toml(model.recipe)}")
    _publish(model, training.assessment, output.with_name(f"{output.name}.report.html"), as_json)
    if not as_json:
        show(f"Model:  {output} ({model.kind}{', simulated' if model.simulated else ''})")
        if model.kind == ModelKind.IDENTIFICATION:
            show("It names classes and bans none. To screen for banned classes, train with --banned.")


def _publish(model: "Model", assessment: "Assessment", report: Path, as_json: bool) -> None:
    from specwatch_models.store import naming_model

    if assessment.report is not None:
        write_atomically(report, naming_model(assessment.report, model.name, model.sha256).encode())
    if as_json:
        about: dict[str, Any] = {key: getattr(model, key) for key in ("name", "sha256", "kind", "simulated", "recipe")}
        about["parent"] = model.lineage[0].model_dump(mode="json") if model.lineage else None
        print(json.dumps({"model": about, "report": str(report), **assessment.figures, "notes": assessment.notes}))
        return
    for table in assessment.tables:
        show(_as_text(table))
    for note in assessment.notes:
        show(f"Note: {note}")
    if assessment.notes:
        show()
    show(f"Report: {report}")


def _as_text(table: "Table") -> str:
    rows = [[printable(cell) for cell in row] for row in (table.header, *table.rows) if row]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, *filter(None, [table.caption])]) + "\n"
