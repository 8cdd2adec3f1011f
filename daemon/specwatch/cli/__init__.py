"""The specwatch command. Each module imports its heavy parts inside its commands, so that starting is quick."""

import io
import sys

import typer

from specwatch.cli import acquire, classify, demo, files, records, service, training, transfer, users, windows_service
from specwatch.cli.console import show_error
from specwatch_drivers.errors import SpecwatchError

app = typer.Typer(
    help="Judge a spectrometer's exports, and alert the supervisor to banned animal material.",
    no_args_is_help=True,
    add_completion=False,
    # Plain help appears in half the time.
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
    # Local variables can hold recipients' passwords.
    pretty_exceptions_enable=False,
)
for commands in (demo, training, classify, service, records, files, transfer, acquire):
    app.add_typer(commands.app)
app.add_typer(users.app, name="user")
app.add_typer(windows_service.app, name="service")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a code page that lacks many letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except SpecwatchError as error:
        show_error(str(error))
        sys.exit(1)
    except OSError as error:
        show_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
