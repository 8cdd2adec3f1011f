"""`service install`, `stop` and `remove`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from specwatch.cli.console import show
from specwatch_drivers.errors import SpecwatchError

app = typer.Typer(help="Run as a Windows service. Needs an administrator.", no_args_is_help=True)


@app.command()
def install(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default the one before, or a new one under ProgramData.")
    ] = None,
    data_folder: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For a new configuration: where exports and library lie.")
    ] = None,
) -> None:
    """Set the service up, give it the rights to its folders, and start it. Safe to repeat."""
    for line in _service().install(config, data_folder):
        show(line)


@app.command()
def stop() -> None:
    """Stop the service until the next boot or `service install`."""
    _service().stop()
    show("The service is stopped, and no export is judged.")


@app.command()
def remove() -> None:
    """Stop and remove the service. The ledger, models and configuration are kept."""
    kept = "The service is removed. The ledger, models and configuration are kept."
    show(kept if _service().remove() else "There is no service to remove.")


def _service() -> Any:
    if sys.platform != "win32":
        raise SpecwatchError("This command is for Windows. On Linux, use systemd, as docs/install.md shows.")
    from specwatch.service import windows_service

    return windows_service
