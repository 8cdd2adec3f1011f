"""The commands that look into an export and convert it."""

import json
from pathlib import Path
from typing import Annotated

import typer

from specwatch.cli.console import show, show_error, show_note
from specwatch.cli.options import JsonOption, XUnitOption, YUnitOption
from specwatch_drivers.errors import ReadError, SpecwatchError
from specwatch_drivers.names import is_certainly_no_sample
from specwatch_drivers.units import XUnit, YUnit

app = typer.Typer()

_JCAMP_SUFFIXES = (".jdx", ".dx", ".jcamp")
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@app.command()
def inspect(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exports or tables of spectra.")],
    plot: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Draw the spectra, and an image's particles, into a .png, .svg or .pdf."),
    ] = None,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is read from each file. That is its format, units, axis and counts."""
    from specwatch_drivers.inspection.summary import summarise, summary_lines
    from specwatch_drivers.names import storable, why_no_sample
    from specwatch_drivers.reading import read
    from specwatch_models.segmentation.particles import segment

    if plot is not None:
        _require_output(plot, _PLOT_SUFFIXES, files, "--plot")
    drawn, segmented, failed = [], [], False
    for path in files:
        try:
            runs = read(path, x_unit=x_unit, y_unit=y_unit)
        except ReadError as error:
            failed = True
            show_error(f"{path}: {error}")
            if as_json:
                show(json.dumps({"file": storable(str(path)), "error": str(error)}))
            continue
        summaries, skipped = [summarise(run) for run in runs], why_no_sample(path.name)
        found = [segment(run) for run in runs]
        for summary, particles in zip(summaries, found, strict=True):
            summary["particles"] = None if particles is None else len(particles)
        skipped = skipped if is_certainly_no_sample(path.name) else None
        if as_json:
            show(json.dumps({"file": storable(str(path)), "skipped_as": skipped, "runs": summaries}))
        else:
            notice = [f"  By its name this is {skipped}, which the service skips."] if skipped else []
            show("\n".join([str(path), *summary_lines(summaries), *notice]))
        if plot is not None:
            drawn += [(path.name, run) for run in runs]
            segmented += [(path.name, each.source, each.labels) for each in found if each is not None]
    if plot is not None and drawn:
        from specwatch_drivers.atomic import write_atomically
        from specwatch_drivers.inspection.plot import plot_bytes

        write_atomically(plot, plot_bytes(drawn, plot.suffix.lower()[1:], segmented))
        show_note(f"Wrote {plot}.")
    if failed:
        raise typer.Exit(1)


@app.command()
def convert(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export or a table of spectra.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A .csv, or a .jdx for JCAMP-DX.")],
    to_x: Annotated[XUnit | None, typer.Option(help="The x unit to write.")] = None,
    to_y: Annotated[YUnit | None, typer.Option(metavar="UNIT", help="The y unit to write; see --y-unit.")] = None,
    average: Annotated[bool, typer.Option("--average", help="Write one mean a sample. Not for maps.")] = False,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
) -> None:
    """Write a file's spectra as CSV or JCAMP-DX, in any units."""
    from specwatch_drivers.atomic import write_atomically
    from specwatch_drivers.reading import read
    from specwatch_drivers.writers.units import in_units

    _require_output(output, (".csv", *_JCAMP_SUFFIXES), [file], "--output")
    try:
        runs = read(file, x_unit=x_unit, y_unit=y_unit)
        runs = [in_units(run, to_x, to_y, average=average) for run in runs]
    except SpecwatchError as error:
        raise SpecwatchError(f"{file}: {error}") from None
    if output.suffix.lower() in _JCAMP_SUFFIXES:
        from specwatch_drivers.writers.jcamp import jcamp_bytes

        write_atomically(output, jcamp_bytes(runs))
    else:
        from specwatch_drivers.writers.table import csv_bytes

        write_atomically(output, csv_bytes(runs))
    for assumption in dict.fromkeys(assumption for run in runs for assumption in run.origin.assumptions):
        show_note(assumption)
    count = sum(map(len, runs))
    show_note(f"Wrote {count:,} {'spectrum' if count == 1 else 'spectra'} to {output}.")


def _require_output(output: Path, suffixes: tuple[str, ...], inputs: list[Path], option: str) -> None:
    if output.suffix.lower() not in suffixes:
        raise typer.BadParameter(f"the name must end in {' or '.join(suffixes)}", param_hint=option)
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise typer.BadParameter("an export is never overwritten: choose another name", param_hint=option)
