"""`init` and `run`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from specwatch.cli.console import show, show_note
from specwatch.cli.options import XUnitOption, YUnitOption
from specwatch_drivers.errors import SpecwatchError

if TYPE_CHECKING:
    from specwatch.config.configuration import Configuration

app = typer.Typer()

NotifyOption = Annotated[
    list[str] | None,
    typer.Option(metavar="URL", help="Where alerts go: mailto://, json://, slack:// and so on. May be repeated."),
]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")],
    page: Annotated[bool, typer.Option("--page", help="Only the page, on which a manager sets up the rest.")] = False,
) -> None:
    """Write a commented configuration to edit."""
    from importlib.resources import files

    path = folder / "specwatch.toml"
    if path.exists():
        raise SpecwatchError(f"{path} exists already, and is left as it is.")
    (folder / ("data/exports" if page else "exports")).mkdir(parents=True, exist_ok=True)
    # It may come to hold passwords.
    path.touch(mode=0o640)
    if page:
        path.write_bytes(files("specwatch.config").joinpath("page.toml").read_bytes())
        show(f"Wrote {path}. Put your library into {folder / 'data'}, and then:")
        show(f"  specwatch user add NAME --role manager --config {path}\n  specwatch run --config {path}")
        return
    path.write_bytes(files("specwatch.config").joinpath("example.toml").read_bytes())
    show(f"Wrote {path}. Enter your folder, model and recipients there, and then:")
    show(f"  specwatch test-alert --config {path}")
    show(f"  specwatch run --config {path}")


@app.command()
def run(
    folder: Annotated[Path | None, typer.Argument(metavar="FOLDER", help="The folder that exports arrive in.")] = None,
    model: Annotated[Path | None, typer.Option(help="The model that judges them.")] = None,
    notify: NotifyOption = None,
    state: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the ledger goes: a local disk.")] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Serve the supervisor's page here, such as 127.0.0.1:8350.")
    ] = None,
    x_unit: XUnitOption = None,
    y_unit: YUnitOption = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Take all settings from this file.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only check the settings, folders and models.")] = False,
) -> None:
    """Watch export folders, write verdicts, and send alerts."""
    if config and (folder or model or notify or state or x_unit or y_unit):
        raise typer.BadParameter("with --config, the folders and all their settings go into that file")
    if not config and not (folder and model):
        raise typer.BadParameter("give FOLDER and --model, or --config FILE")
    from specwatch.system import HAS_RELOAD_SIGNAL, make_default_states, on_signals

    # Until the daemon is up and takes them over.
    if not check:
        on_signals(stop=sys.exit, reload=lambda: None)
    # This process only checks models; idle threads for its arithmetic would cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from specwatch.config.configuration import default_state
    from specwatch.config.loading import load_configuration, parse_configuration
    from specwatch.service.config_watcher import ConfigWatcher
    from specwatch.service.daemon import open_daemon
    from specwatch.service.logs import start_logging
    from specwatch.service.needed_paths import unseen_by_services
    from specwatch.service.plan import check_configuration

    def load() -> "Configuration":
        if config:
            return load_configuration(config, listen)
        assert folder is not None
        path = Path(os.path.abspath(folder))  # noqa: PTH100 - a link to a share keeps its name
        table: dict[str, Any] = {
            "state": state or default_state(path),
            "folder": [{"path": path, "model": model, "x_unit": x_unit, "y_unit": y_unit}],
            "recipient": recipients_of(notify or []),
            "web": {"listen": listen} if listen else None,
        }
        return parse_configuration(table, Path.cwd(), "The command line")

    if check:
        configuration = load()
        for warning in unseen_by_services(configuration):
            show_note(f"Warning: {warning}")
        for note in check_configuration(configuration):
            show(note)
        show(f"The configuration is in order{'' if configuration.folders else ', but has no [[folder]] to watch'}.")
        return
    start_logging()
    if not (config or state):
        make_default_states()
    watcher = ConfigWatcher(config.absolute()) if config and not HAS_RELOAD_SIGNAL else None
    with open_daemon(load, config and config.absolute()) as daemon:
        on_signals(stop=daemon.stop, reload=daemon.reload)
        if watcher:
            watcher.start_calling(daemon.reload)
        daemon.run()


def recipients_of(urls: list[str]) -> list[dict[str, str]]:
    return [{"name": f"recipient {number}", "url": url} for number, url in enumerate(urls, 1)]


@app.command("test-alert")
def test_alert(
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Send to all its recipients.")] = None,
    notify: NotifyOption = None,
) -> None:
    """Send a test message to each recipient, and say who took it."""
    if bool(config) == bool(notify):
        raise typer.BadParameter("give either --config FILE or --notify URL")
    from specwatch.alerts.channel import send_test
    from specwatch.config.alerting import Recipient
    from specwatch.config.loading import load_configuration

    given = [Recipient.model_validate(one) for one in recipients_of(notify or [])]
    recipients = load_configuration(config).recipients if config else given
    if not recipients:
        raise SpecwatchError(f"{config} has no [[recipient]], so nobody would be told of a detection.")
    failed = False
    for recipient in recipients:
        cause = send_test(recipient)
        show(f"{recipient.name}: {f'FAILED. {cause}' if cause else 'delivered'}")
        failed |= bool(cause)
    if failed:
        raise typer.Exit(1)
