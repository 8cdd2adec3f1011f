"""What every request may use."""

from collections.abc import Callable
from typing import Any

from flask import abort, current_app, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from specwatch.config.access import Access
from specwatch.config.data_folders import DataFolders
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.ledger.verdicts import VerdictRow, find_verdict
from specwatch.web.forms import Form
from specwatch.web.jobs import Jobs
from specwatch.web.ledger_client import LedgerClient
from specwatch.web.sessions import Sessions
from specwatch_drivers.errors import SpecwatchError


class Site:
    def __init__(self, ledger: Ledger, access: Access, ledger_client: LedgerClient) -> None:
        """The ledger is for reading only."""
        self.ledger, self.access, self.ledger_client = ledger, access, ledger_client
        self.data_folders = DataFolders(access.data_folders, access.own_paths)
        self.sessions, self.jobs = Sessions(ledger), Jobs(ledger.state, ledger_client)

    @property
    def judging(self) -> dict[str, str]:
        """Each watched folder's JudgingSettings, as JSON."""
        return dict(self.ledger_client.ask("judging"))


def site() -> Site:
    current: Site = current_app.extensions["specwatch"]
    return current


def verdict_row(verdict_id: str) -> VerdictRow:
    return find_verdict(site().ledger, verdict_id) or abort(404, "There is no such verdict.")


def signed_in() -> str:
    return str(g.account.name)


def form_page(template: str, form: Form, submit: Callable[[], ResponseReturnValue], **more: Any) -> ResponseReturnValue:
    """Show a form, or act on it. What is refused comes back as it was typed, without passwords."""
    problem, status = None, 200
    if request.method == "POST":
        try:
            form.check()
            return submit()
        except SpecwatchError as error:
            problem, status = str(error), 503 if isinstance(error, LedgerError) else 400
    return render_template(template, form=form, problem=problem, **more), status


def done(message: str, endpoint: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(endpoint), 303)
