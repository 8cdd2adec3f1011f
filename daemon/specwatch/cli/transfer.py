"""`transfer` and `upgrade`: a model for another instrument, or for this release."""

from pathlib import Path
from typing import Annotated

import typer

from specwatch.cli.console import progress_bar, show
from specwatch.cli.options import JsonOption, XUnitOption, YUnitOption
from specwatch.cli.training import ModelArgument, OutputOption, check_output, deliver
from specwatch_drivers.errors import SpecwatchError

app = typer.Typer()


@app.command()
def transfer(
    model_path: ModelArgument,
    first_path: Annotated[
        Path,
        typer.Argument(
            metavar="FIRST", help="A few samples on the model's instrument: a table, or a folder of exports."
        ),
    ],
    second_path: Annotated[
        Path, typer.Argument(metavar="SECOND", help="The same samples, with the same ids, on the other instrument.")
    ],
    output: OutputOption,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a model for a second instrument. It takes a few samples measured on both; units are for SECOND."""
    check_output(output)
    from specwatch_models.library.loading import load_library
    from specwatch_models.store import load_memory, load_model
    from specwatch_models.transfer.transferring import transfer_model

    model = load_model(model_path)
    if output.exists() and output.samefile(model_path):
        raise SpecwatchError(f"the first instrument still needs {model_path.name}: give -o another name")
    with progress_bar() as progress:
        first, second = (
            load_library(
                path,
                label=None,
                x_unit=x or model.source_x_unit,
                y_unit=y or model.source_y_unit,
                grid=model.grid,
                progress=progress,
            )
            for path, x, y in ((first_path, None, None), (second_path, x_unit, y_unit))
        )
        training = transfer_model(model, load_memory(model_path), first, second, progress=progress)
    deliver(training, output, as_json, with_recipe=False)


@app.command()
def upgrade(model_path: ModelArgument, output: OutputOption) -> None:
    """Save a model of an earlier release in today's format, so that it need not be converted each time it is opened."""
    check_output(output)
    from specwatch_models.store import load_memory, load_model, load_report, save_model

    model = load_model(model_path)
    model = model.model_copy(update={"lineage": model.child_lineage})
    save_model(output, model, load_memory(model_path), load_report(model_path))
    show(f"Model:  {output}")
