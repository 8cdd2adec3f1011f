"""Signing in and out, and one's own password."""

import re

from flask import Blueprint, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user, logout_user
from werkzeug.exceptions import TooManyRequests

from specwatch.ledger.accounts import Account, Role, all_accounts, existing_account, hash_password
from specwatch.ledger.folders import folder_paths
from specwatch.web.forms import OwnPasswordForm, SignInForm
from specwatch.web.site import form_page, signed_in, site
from specwatch_drivers.errors import SpecwatchError

routes = Blueprint("signing", __name__)

# A path on this site: browsers take // and /\ for the start of another site's name.
_OWN_PATH = re.compile(r"/(?:[\w?][!-\[\]-~]*)?", re.ASCII)


@routes.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    form = SignInForm()
    if not all_accounts(site().ledger):
        return render_template("sign_in.html", form=None, problem=None, is_open=site().access.is_open)

    def submit() -> ResponseReturnValue:
        account = _checked(form["name"].data, form["password"].data, "The name or the password is wrong.")
        _begin(account)
        if _OWN_PATH.fullmatch(wanted := request.args.get("next", "")):
            return redirect(wanted, 303)
        is_new = account.role == Role.MANAGER and not folder_paths(site().ledger, watched_only=True)
        return redirect(url_for("settings.page" if is_new else "front.now"), 303)

    return form_page("sign_in.html", form, submit)


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    _end()
    return redirect(url_for(".sign_in"), 303)


@routes.route("/password", methods=["GET", "POST"])
def own_password() -> ResponseReturnValue:
    form, name = OwnPasswordForm(), signed_in()

    def submit() -> ResponseReturnValue:
        _checked(name, form["present"].data, "The present password is wrong.")
        site().ledger_client.record("password", name=name, password_hash=hash_password(form["password"].data))
        _begin(existing_account(site().ledger, name))
        flash("Your password is changed, and you are signed out everywhere else.")
        return redirect(url_for(".own_password"), 303)

    return form_page("own_password.html", form, submit)


def _checked(name: str, password: str, refusal: str) -> Account:
    try:
        account = site().sessions.check(name, password)
    except TooManyRequests as error:
        raise SpecwatchError(error.description) from error
    if account is None:
        raise SpecwatchError(refusal)
    return account


def _begin(account: Account) -> None:
    _end()
    login_user(site().sessions.begin(account))
    session["over_tls"] = request.headers.get("Origin", "").startswith("https:")


def _end() -> None:
    if current_user.is_authenticated:
        site().sessions.end(current_user.id)
        logout_user()
    session.clear()
