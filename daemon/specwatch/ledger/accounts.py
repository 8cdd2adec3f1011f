"""People's accounts. Each change is a record; a password's hash lies beside the records, so that it can be erased."""

import unicodedata
from dataclasses import dataclass, field
from enum import StrEnum

from specwatch.ledger.store import Ledger
from specwatch_drivers.errors import SpecwatchError

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH, MAX_NAME_LENGTH = 12, 200, 60
_STANDING = """
    SELECT name, role, hash FROM accounts JOIN passwords ON account = name
    WHERE seq IN (SELECT max(seq) FROM accounts GROUP BY name) AND role IS NOT NULL ORDER BY casefold(name)
"""


class Role(StrEnum):
    ANALYST = "analyst"
    MANAGER = "manager"


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    password_hash: str = field(repr=False)


def all_accounts(ledger: Ledger) -> list[Account]:
    return [Account(name, Role(role), hashed) for name, role, hashed in ledger.rows(_STANDING)]


def find_account(ledger: Ledger, name: str) -> Account | None:
    return next((one for one in all_accounts(ledger) if account_key(one.name) == account_key(name)), None)


def account_key(name: str) -> str:
    """Names that people would take for the same are the same."""
    return _tidy(name).casefold()


def hash_password(password: str) -> str:
    from werkzeug.security import generate_password_hash

    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise SpecwatchError(f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH} characters.")
    if not _as_typed(password).isprintable():
        raise SpecwatchError("The password holds a character that cannot be typed into the page.")
    return generate_password_hash(_as_typed(password))


def is_password(password_hash: str, password: str) -> bool:
    from werkzeug.security import check_password_hash

    return check_password_hash(password_hash, _as_typed(password))


def add_account(ledger: Ledger, name: str, role: str, password_hash: str, who: str) -> None:
    name = _tidy(name)
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise SpecwatchError(f"A name has 1 to {MAX_NAME_LENGTH} letters, digits or signs.")
    with ledger.writing():
        if taken := find_account(ledger, name):
            raise SpecwatchError(f"There is an account called {taken.name} already.")
        _record(ledger, name, "added", Role(role), who)
        ledger.change("INSERT OR REPLACE INTO passwords VALUES (?, ?)", (name, password_hash))


def set_password(ledger: Ledger, name: str, password_hash: str, who: str) -> None:
    with ledger.writing():
        account = existing_account(ledger, name)
        _record(ledger, account.name, "new password", account.role, who)
        ledger.change("UPDATE passwords SET hash = ? WHERE account = ?", (password_hash, account.name))


def set_role(ledger: Ledger, name: str, role: str, who: str) -> None:
    with ledger.writing():
        if (account := existing_account(ledger, name)).role != role:
            _keep_a_manager(ledger, account)
            _record(ledger, account.name, "new role", Role(role), who)


def remove_account(ledger: Ledger, name: str, who: str) -> None:
    with ledger.writing():
        account = existing_account(ledger, name)
        _keep_a_manager(ledger, account)
        _record(ledger, account.name, "removed", None, who)
        ledger.change("DELETE FROM passwords WHERE account = ?", (account.name,))


def existing_account(ledger: Ledger, name: str) -> Account:
    if account := find_account(ledger, name):
        return account
    raise SpecwatchError(f"There is no account called {name}.")


def _keep_a_manager(ledger: Ledger, leaving: Account) -> None:
    """The last account of all may go: the page is then as it was without accounts."""
    others = [one.role for one in all_accounts(ledger) if one != leaving]
    if leaving.role == Role.MANAGER and others and Role.MANAGER not in others:
        raise SpecwatchError(f"{leaving.name} is the only manager. Add another first.")


def _record(ledger: Ledger, name: str, change: str, role: Role | None, who: str) -> None:
    ledger.append("account", {"name": name, "change": change, "role": role, "who": who})


def _tidy(name: str) -> str:
    return " ".join(_as_typed(name).split())


def _as_typed(text: str) -> str:
    """Keyboards differ in how they encode a letter with an accent."""
    return unicodedata.normalize("NFKC", text)
