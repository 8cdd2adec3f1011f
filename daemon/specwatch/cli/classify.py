"""The classify command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from specwatch.cli.console import show, show_error, show_note
from specwatch.cli.options import JsonOption, XUnitOption, YUnitOption
from specwatch.judging.file_sets import Together, file_sets
from specwatch.verdicts.outcomes import ALARMING, UNSETTLED
from specwatch.verdicts.summary import SIMULATED
from specwatch_drivers.companions import camera_note, export_of, image_part
from specwatch_drivers.names import is_certainly_no_sample, why_no_sample

if TYPE_CHECKING:
    from specwatch.verdicts.evidence import Evidence
    from specwatch.verdicts.verdict import Verdict

app = typer.Typer()


@app.command()
def classify(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Exports to judge.")],
    model: Annotated[Path, typer.Option("--model", help="A model from `specwatch train`.")],
    write: Annotated[bool, typer.Option("--write", help="Write the verdict files beside each export.")] = False,
    together: Annotated[
        Together | None,
        typer.Option(help="All the files are one sample: repeats to average, or maps to add up."),
    ] = None,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    as_json: JsonOption = False,
    permitted: Annotated[str, typer.Option(help="Banned classes that this feed may contain, as A,B.")] = "",
    false_alarm_rate: Annotated[float, typer.Option(help="The share of clean samples that may be detected.")] = 0.01,
    screening_level: Annotated[
        float, typer.Option(help="The share of banned particles that clearing must rule out.")
    ] = 0.02,
    average_repeats: Annotated[
        bool, typer.Option("--average-repeats", help="A sample's spectra are replicates, unless they are a map.")
    ] = False,
    worklist: Annotated[Path | None, typer.Option(help="A table of what each sample may contain.")] = None,
    expected_identity: Annotated[str | None, typer.Option(help="The class that the sample should be.")] = None,
    lower_limit: Annotated[float | None, typer.Option(help="The lowest value within specification.")] = None,
    upper_limit: Annotated[float | None, typer.Option(help="The highest value within specification.")] = None,
    dark: Annotated[Path | None, typer.Option(help="A dark spectrum, for exports in counts.")] = None,
    reference: Annotated[Path | None, typer.Option(help="A reference spectrum, for exports in counts.")] = None,
) -> None:
    """Judge exports with a model.

    Ends with 3 if any is detected or out of specification, and 4 if any is unsettled or unreadable.
    """
    from pydantic import ValidationError

    from specwatch.judging.judge import judge_files
    from specwatch.judging.settings import JudgingSettings
    from specwatch.judging.settings_check import check_settings
    from specwatch_models.store import load_model

    try:
        settings = JudgingSettings(
            x_unit=x_unit,
            y_unit=y_unit,
            permitted=tuple(name for name in permitted.split(",") if name.strip()),
            false_alarm_rate=false_alarm_rate,
            screening_level=screening_level,
            average_repeats=average_repeats,
            worklist=worklist,
            expected_identity=expected_identity,
            lower_limit=lower_limit,
            upper_limit=upper_limit,
            dark=dark,
            reference=reference,
        )
    except ValidationError as error:
        first = error.errors()[0]
        hint = f"--{str(first['loc'][0]).replace('_', '-')}" if first["loc"] else None
        raise typer.BadParameter(first["msg"].removeprefix("Value error, "), param_hint=hint) from error
    loaded = load_model(model)
    check_settings(loaded, settings)

    outcomes, failed = set(), False
    for paths, how in _sets(files, together):
        try:
            judgement = judge_files(paths, loaded, settings, how)
            for verdict in judgement.verdicts:
                outcomes.add(verdict.outcome)
                _print(verdict, as_json)
            for path, verdict in zip(paths, judgement.verdicts, strict=True) if write else ():
                _write(path, verdict, judgement.evidence)
        except OSError as error:
            show_error(f"{error.filename}: {error.strerror}")
            failed = True
    if outcomes.intersection(ALARMING):
        raise typer.Exit(3)
    # With nothing judged, 0 would read as "all clear".
    raise typer.Exit(1 if failed else 4 if outcomes.intersection(UNSETTLED) or not outcomes else 0)


def _sets(files: list[Path], together: Together | None) -> list[tuple[list[Path], Together]]:
    samples = []
    for path in dict.fromkeys(map(export_of, files)):
        if (reason := why_no_sample(path.name) or image_part(path) or camera_note(path)) and not _holds_spectra(path):
            show_note(f"Skipped {path.name}: {reason}.")
        else:
            samples.append(path)
    return [(samples, together)] if together and samples else file_sets(samples)


def _holds_spectra(path: Path) -> bool:
    from specwatch_drivers.mapping import file_bytes
    from specwatch_drivers.reading import shows_spectra

    is_certain = is_certainly_no_sample(path.name) or image_part(path)
    return not is_certain and path.is_file() and shows_spectra(file_bytes(path), path.name)


def _print(verdict: "Verdict", as_json: bool) -> None:
    if as_json:
        print(verdict.model_dump_json(ensure_ascii=True), flush=True)
        return
    show(f"{verdict.file.name}: {verdict.outcome}")
    if len(verdict.samples) == 1:
        show(f"  {verdict.summary}")
    else:
        for sample in verdict.samples:
            show(f"  {sample.outcome}: {SIMULATED if verdict.simulated else ''}{sample.summary}")
    for note in (*verdict.warnings, *verdict.assumptions):
        show(f"  Note: {note}")


def _write(path: Path, verdict: "Verdict", evidence: "Evidence") -> None:
    from specwatch.verdicts.files import verdict_json, verdict_paths
    from specwatch.verdicts.pages.verdict_page import render_verdict
    from specwatch_drivers.atomic import write_atomically

    json_path, page_path = verdict_paths(path)
    write_atomically(page_path, render_verdict(verdict, evidence).encode())
    write_atomically(json_path, verdict_json(verdict))
