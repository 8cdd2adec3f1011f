"""The commands that work on a daemon's ledger. All of them work whether or not it runs."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from specwatch.cli.console import progress_bar, show
from specwatch.cli.options import JsonOption
from specwatch.verdicts.outcomes import OUTCOMES
from specwatch_drivers.errors import SpecwatchError

if TYPE_CHECKING:
    from specwatch.ledger.search import Search
    from specwatch.ledger.store import Ledger

app = typer.Typer()

ConfigOption = Annotated[Path | None, typer.Option(metavar="FILE", help="The daemon's configuration.")]
StateOption = Annotated[Path | None, typer.Option(metavar="DIR", help="The daemon's state folder.")]
ByOption = Annotated[str | None, typer.Option(metavar="NAME", help="Your name; by default your login.")]
_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d"], "metavar": "YYYY-MM-DD"}
SinceOption = Annotated[datetime | None, typer.Option("--since", "--from", help="The first day.", **_DAY)]
UntilOption = Annotated[datetime | None, typer.Option("--until", "--to", help="The last day.", **_DAY)]
OutcomeOption = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these outcomes.")]


def open_ledger(config: Path | None, state: Path | None, *, only_reading: bool = False) -> "Ledger":
    """With neither, the ledger of the one daemon that was started without either, or of the Windows service."""
    from specwatch.ledger.store import FILE_NAME, Ledger

    if config and state:
        raise typer.BadParameter("give --config or --state, not both")
    if state:
        return Ledger(state, only_reading=only_reading)
    from specwatch.config.loading import load_configuration
    from specwatch.system import default_states, installed_configuration

    if config:
        return Ledger(load_configuration(config).state, only_reading=only_reading)
    states = sorted(path.parent for path in default_states().glob(f"*/{FILE_NAME}"))
    if service := installed_configuration():
        # Only an administrator may read it, and others may have a daemon of their own.
        with suppress(*([OSError] if states else [])):
            states.append(load_configuration(service).state)
    if len(states) != 1:
        raise typer.BadParameter("give --config FILE or --state DIR" + "".join(f"\n{state}" for state in states))
    return Ledger(states[0], only_reading=only_reading)


def _search(since: datetime | None, until: datetime | None, outcome: list[str] | None) -> "Search":
    from specwatch.ledger.search import Search

    outcomes = tuple(name.strip().lower() for given in outcome or () for name in given.split(","))
    if unknown := set(outcomes).difference(OUTCOMES):
        raise typer.BadParameter(f"{min(unknown)!r} is no outcome; choose from {', '.join(OUTCOMES)}")
    if since and until and since > until:
        raise typer.BadParameter("--since is after --until")
    return Search(
        first_day=since.date() if since else None, last_day=until.date() if until else None, outcomes=outcomes
    )


@app.command()
def status(config: ConfigOption = None, state: StateOption = None, as_json: JsonOption = False) -> None:
    """Show the daemon's health, its backlog and the open alerts."""
    from specwatch.ledger.alerts import open_alerts
    from specwatch.ledger.folders import folder_paths
    from specwatch.ledger.models import current_models
    from specwatch.ledger.status import PartKind, read_status
    from specwatch.ledger.store import local_time
    from specwatch.ledger.verdicts import count_outcomes

    ledger = open_ledger(config, state, only_reading=True)
    now, counts, models = read_status(ledger), count_outcomes(ledger), current_models(ledger)
    alerts = open_alerts(ledger, now.open_alerts if as_json else 20)
    if as_json:
        more = {"healthy": now.healthy, "verdicts": counts, "open_alerts": [asdict(alert) for alert in alerts]}
        return show(json.dumps(asdict(now) | more))
    troubles = [part for part in now.parts if part.problem]
    show(
        "The daemon is " + ("NOT RUNNING." if not now.running else "running" + (", with trouble." if troubles else "."))
    )
    show(f"\nOpen alerts: {now.open_alerts or 'none'}")
    for alert in alerts:
        show(f"  {alert.id}  {local_time(alert.at)}  {alert.title}")
    if now.open_alerts > len(alerts):
        show(f"  and {now.open_alerts - len(alerts)} older ones, which --json lists")
    show(f"\nTrouble: {len(troubles) or 'none'}")
    for part in troubles:
        show(f"  {part.kind} {part.name}, since {local_time(part.since)}: {part.problem}")
    show("\nFolders:")
    for name, path in folder_paths(ledger, watched_only=True).items():
        waiting = f"; {now.backlog.get(name, 0)} waiting" if now.running else ""
        show(f"  {name}: {path}, with {models[name].name} ({models[name].sha256[:12]}){waiting}")
    if now.unwritten:
        show(f"  Verdicts not yet written beside their exports: {now.unwritten}")
    for kind in (PartKind.INSTRUMENT, PartKind.RECIPIENT):
        if parts := [part for part in now.parts if part.kind == kind]:
            show(f"\n{kind.capitalize()}s:")
            for part in parts:
                waiting = f"; {now.undelivered.get(part.name, 0)} undelivered" if kind == PartKind.RECIPIENT else ""
                show(f"  {part.name}: {'FAILING' if part.problem else 'no trouble'}{waiting}")
    listed = ", ".join(f"{counts[outcome]} {outcome}" for outcome in OUTCOMES if outcome in counts)
    return show(f"\nVerdicts: {listed or 'none yet'}")


@app.command()
def ack(
    alert_id: Annotated[str, typer.Argument(metavar="ID", help="From the alert, or from `status`.")],
    by: ByOption = None,
    comment: Annotated[str, typer.Option(help="What was done about it.")] = "",
    config: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Acknowledge an alert, which ends its reminders, or add a comment to one that is acknowledged."""
    from specwatch.ledger.alerts import acknowledge, comments_on

    ledger = open_ledger(config, state)
    alert = acknowledge(ledger, alert_id, signer(by), comment)
    show(f"Acknowledged by {alert.acknowledged_by}: {alert.title}")
    if comments_on(ledger, alert.id):
        show("That was earlier, and your comment has been added.")


@app.command()
def agreement(config: ConfigOption = None, state: StateOption = None, as_json: JsonOption = False) -> None:
    """Compare the outcomes with the official results, for each folder and model."""
    from specwatch.ledger.agreement import agreements

    found = agreements(open_ledger(config, state, only_reading=True))
    if as_json:
        return show(json.dumps({"agreement": [asdict(one) for one in found]}))
    for one in found:
        show(f"{one.folder}, with {one.model} ({one.model_sha256[:12]}){' [simulated]' * one.simulated}")
        show(f"  Samples with a clear official result: {one.samples}")
        if one.confirmed or one.false_alarms or one.missed or one.rightly_cleared:
            show(f"  Confirmed: {one.confirmed}\n  False alarms: {one.false_alarms}")
            show(f"  Missed: {one.missed}\n  Rightly cleared: {one.rightly_cleared}")
        if one.same_identity or one.other_identity:
            show(f"  Same identity: {one.same_identity}\n  Another identity: {one.other_identity}")
        if one.values:
            show(f"  Reference values: {one.values}, with a bias of {one.bias:.3g} and an RMSEP of {one.rmsep:.3g}")
        if one.unsettled:
            show(f"  Left unsettled: {one.unsettled}, of which {one.unsettled_banned} held banned material")
    return None if found else show("No sample has a clear official result yet. Record them on the supervisor's page.")


@app.command()
def approve(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The new model's file.")],
    folder: Annotated[
        str | None, typer.Option(metavar="NAME", help="The folder that it is for, if there are several.")
    ] = None,
    by: ByOption = None,
    comment: Annotated[str, typer.Option(help="The reason, for the record.")] = "",
    config: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Approve a model for a folder that requires it, or one that bans less than the present one."""
    from specwatch.ledger.alerts import signed
    from specwatch.ledger.candidates import add_candidate
    from specwatch.ledger.folders import folder_paths
    from specwatch.ledger.models import Approval, approve_model, current_models
    from specwatch.service.model_reloader import weakening
    from specwatch_models.store import load_model

    ledger = open_ledger(config, state)
    names = list(folder_paths(ledger, watched_only=True))
    if folder is None and len(names) == 1:
        folder = names[0]
    if folder is None or folder not in names:
        raise typer.BadParameter(f"give --folder, with one of: {', '.join(names)}")
    loaded = load_model(model)
    loss = weakening(ledger, current_models(ledger).get(folder), loaded)
    approval = Approval(loaded.sha256, *signed(signer(by), comment))
    add_candidate(ledger, folder, loaded.name, model.read_bytes(), approval.who, f"read from {model.absolute()}")
    approve_model(ledger, folder, loaded.name, approval)
    show(f"Approved by {approval.who}: {loss or loaded.name}.")
    show(f"{folder} uses it as soon as it is that folder's `model`, and the recipients are then told.")


def signer(by: str | None) -> str:
    import getpass
    import os

    return by if by is not None else os.environ.get("SUDO_USER") or getpass.getuser()


@app.command()
def verify(
    config: ConfigOption = None,
    state: StateOption = None,
    files: Annotated[bool, typer.Option(help="Check the exports and verdict files too.")] = True,
    head: Annotated[str | None, typer.Option(metavar="HASH", help="An earlier head, which must be there.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Name every altered record, export and verdict file."""
    from specwatch.ledger import verification

    ledger = open_ledger(config, state, only_reading=True)
    with progress_bar() as progress:
        found = verification.verify(ledger, progress, files=files, head=head)
    if as_json:
        show(json.dumps({"ok": not found.faults, **asdict(found)}))
    else:
        for fault in found.faults:
            show(fault)
        checked = f"{found.records} records" + (f" and {found.exports} exports with their verdicts" if files else "")
        show(
            f"Checked {checked}. " + (f"Faults: {len(found.faults)}." if found.faults else "Nothing has been altered.")
        )
        if found.exports_gone:
            show(f"Exports that are no longer in their folders: {found.exports_gone}")
        if found.unwritten:
            show(f"Verdicts not yet written beside their exports: {found.unwritten}")
        if found.after_backup:
            show(f"Verdict files from after the backup, which this ledger cannot check: {len(found.after_backup)}")
        if found.foreign_verdict_files:
            show(
                f"Verdict files that were not the ledger's, and that the daemon replaced: {found.foreign_verdict_files}"
            )
        show(f"Head: {found.head}")
    if found.faults:
        raise typer.Exit(1)


@app.command()
def export(
    output: Annotated[Path | None, typer.Option("--output", "-o", help="By default, standard output.")] = None,
    form: Annotated[Literal["csv", "jsonl"] | None, typer.Option("--format", help="By default, CSV.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    outcome: OutcomeOption = None,
    current: Annotated[bool, typer.Option("--current", help="Leave out verdicts that have been replaced.")] = False,
    after: Annotated[int, typer.Option(metavar="RECORD", min=0, max=1 << 62, help="Only later records.")] = 0,
    config: ConfigOption = None,
    state: StateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write verdicts as CSV or JSON Lines, for a LIMS."""
    from dataclasses import replace

    from specwatch.ledger.export import csv_lines, json_lines, samples_of_verdicts
    from specwatch.ledger.verdicts import all_verdicts
    from specwatch_drivers.atomic import write_atomically

    search = replace(_search(since, until, outcome), current_only=current)
    ledger = open_ledger(config, state, only_reading=True)
    if output and output.resolve().is_relative_to(ledger.state.resolve()):
        raise SpecwatchError("The state folder is the daemon's. Write the export somewhere else.")
    by_name = output is not None and output.suffix.lower() in (".json", ".jsonl", ".ndjson")
    if form == "jsonl" or (form is None and (as_json or by_name)):
        lines = map(str.encode, json_lines(ledger, all_verdicts(ledger, search, after)))
    else:
        lines = map(str.encode, csv_lines(ledger, samples_of_verdicts(ledger, search, after)))
    if output:
        write_atomically(output, b"".join(lines))
    else:
        sys.stdout.buffer.writelines(lines)


@app.command()
def rejudge(
    places: Annotated[list[Path] | None, typer.Argument(metavar="[PATH]...", help="Exports or their folders.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    outcome: OutcomeOption = None,
    config: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Judge old exports again, with today's model and settings."""
    from specwatch.ledger.requests import ask_to_judge_again
    from specwatch.ledger.status import read_status

    if not (places or since or until or outcome):
        raise typer.BadParameter("say which: give files or folders, --since, --until or --outcome")
    search = _search(since, until, outcome)
    ledger = open_ledger(config, state)
    count = ask_to_judge_again(ledger, places or [], search)
    when = "now" if read_status(ledger).running else "when the daemon starts"
    show(f"Files to be judged again {when}: {count}" if count else "No export in the folders fits.")


@app.command()
def backup(
    target: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    config: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Copy the ledger and its models, even while the daemon runs."""
    from specwatch.ledger.backup import back_up

    back_up(open_ledger(config, state, only_reading=True), target)
    show(f"Copied to {target}. Check it with: specwatch verify --no-files --state {target}")
