"""The accounts, and who did what."""

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue

from specwatch.ledger.accounts import all_accounts, existing_account, hash_password
from specwatch.ledger.actions import latest_actions
from specwatch.web.forms import NewAccountForm, PasswordForm, RoleForm
from specwatch.web.searching import asked_number
from specwatch.web.site import done, form_page, signed_in, site

routes = Blueprint("accounts", __name__, url_prefix="/accounts")

_ROWS = 100


@routes.route("", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    form = NewAccountForm()

    def submit() -> ResponseReturnValue:
        about = {"name": form.name.data, "role": form.role.data, "password_hash": hash_password(form["password"].data)}
        site().ledger_client.record("new account", **about)
        return done(f"{form.name.data} can now sign in.", ".page")

    return form_page("accounts.html", form, submit, accounts=all_accounts(site().ledger))


@routes.route("/one", methods=["GET", "POST"])
def account() -> ResponseReturnValue:
    form, name = PasswordForm(), _other_account()

    def submit() -> ResponseReturnValue:
        hashed = hash_password(form["password"].data)
        site().ledger_client.record("password", name=name, password_hash=hashed)
        return done(f"{name} has a new password, and is signed out.", ".page")

    one = existing_account(site().ledger, name)
    return form_page("account.html", form, submit, name=name, role_form=RoleForm(None, role=one.role))


@routes.post("/role")
def role() -> ResponseReturnValue:
    form, name = RoleForm(), _other_account()
    form.check()
    site().ledger_client.record("role", name=name, role=form.role.data)
    return done(f"The role of {name} is now {form.role.data}.", ".page")


@routes.post("/removal")
def remove() -> ResponseReturnValue:
    site().ledger_client.record("removed account", name=(name := _other_account()))
    return done(f"{name} is removed. What the account did stays on record.", ".page")


@routes.get("/actions")
def actions() -> str:
    rows = latest_actions(site().ledger, _ROWS + 1, asked_number("before", 10**18))
    return render_template("actions.html", rows=rows[:_ROWS], older=rows[_ROWS - 1].seq if rows[_ROWS:] else None)


def _other_account() -> str:
    """One's own password needs the present one, and the last manager cannot open the page to all by leaving."""
    name = existing_account(site().ledger, request.args.get("name", "")).name
    return name if name != signed_in() else abort(400, "Only another manager can change or remove your account.")
