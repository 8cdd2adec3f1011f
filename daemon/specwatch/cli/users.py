"""`user add`, `password`, `remove` and `list`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from specwatch.cli.console import show
from specwatch.cli.options import JsonOption
from specwatch.cli.records import ByOption, ConfigOption, StateOption, open_ledger, signer
from specwatch_drivers.errors import SpecwatchError

if TYPE_CHECKING:
    from specwatch.ledger.store import Ledger

app = typer.Typer(help="Manage the accounts of the page.", no_args_is_help=True)

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="As it is to stand in the record.")]


@app.command()
def add(
    name: NameArgument,
    role: Annotated[
        Literal["analyst", "manager"], typer.Option(help="A manager also changes settings, trains and approves.")
    ] = "analyst",
    by: ByOption = None,
    config: ConfigOption = None,
    state: StateOption = None,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    from specwatch.ledger.accounts import add_account, all_accounts, existing_account

    ledger = _open_or_make_ledger(config, state)
    add_account(ledger, name, role, _new_password_hash(), signer(by))
    show(f"{existing_account(ledger, name).name} can now sign in, as {role}.")
    if len(all_accounts(ledger)) == 1:
        show("From now on the page asks everyone to sign in, and a program needs the token for the API.")


@app.command()
def password(name: NameArgument, by: ByOption = None, config: ConfigOption = None, state: StateOption = None) -> None:
    """Give an account a new password, which signs it out everywhere."""
    from specwatch.ledger.accounts import existing_account, set_password

    ledger = open_ledger(config, state)
    account = existing_account(ledger, name)
    set_password(ledger, account.name, _new_password_hash(), signer(by))
    show(f"{account.name} has a new password.")


@app.command()
def remove(name: NameArgument, by: ByOption = None, config: ConfigOption = None, state: StateOption = None) -> None:
    """Remove an account. What it did stays on record."""
    from specwatch.ledger.accounts import all_accounts, remove_account

    ledger = open_ledger(config, state)
    remove_account(ledger, name, signer(by))
    show(f"{name} is removed and signed out." + ("" if all_accounts(ledger) else " No account is left."))


@app.command("list")
def list_accounts(config: ConfigOption = None, state: StateOption = None, as_json: JsonOption = False) -> None:
    """List the accounts and their roles."""
    from specwatch.ledger.accounts import all_accounts

    accounts = [] if _state_without_ledger(config, state) else all_accounts(open_ledger(config, state))
    if as_json:
        show(json.dumps([{"name": one.name, "role": one.role} for one in accounts]))
    else:
        show("\n".join(f"{one.role:8} {one.name}" for one in accounts) or "There is no account.")


def _state_without_ledger(config: Path | None, state: Path | None) -> Path | None:
    """That of a configuration whose daemon has never run. A --state without a ledger is a typing mistake."""
    from specwatch.config.loading import load_configuration
    from specwatch.ledger.store import FILE_NAME
    from specwatch.system import installed_configuration

    config = config or installed_configuration()
    place = load_configuration(config).state if config and not state else None
    return place if place and not (place / FILE_NAME).exists() else None


def _open_or_make_ledger(config: Path | None, state: Path | None) -> "Ledger":
    from specwatch.ledger.store import Ledger

    if place := _state_without_ledger(config, state):
        place.mkdir(mode=0o750, parents=True, exist_ok=True)
        return Ledger(place, create=True)
    return open_ledger(config, state)


def _new_password_hash() -> str:
    from specwatch.ledger.accounts import hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    try:
        # A guess at another encoding would set a password that nobody can type.
        return hash_password(sys.stdin.buffer.readline(4096).decode("utf-8-sig").rstrip("\r\n"))
    except UnicodeError:
        raise SpecwatchError("The password on standard input is not UTF-8 text.") from None
