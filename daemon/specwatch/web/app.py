"""The supervisor's page, as a WSGI application."""

import secrets
from contextlib import suppress
from datetime import datetime
from functools import partial

from flask import Flask, Response, jsonify, render_template, session
from flask.sessions import SecureCookieSessionInterface
from flask_login import LoginManager
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import ChoiceLoader, PackageLoader
from werkzeug.exceptions import BadRequest, HTTPException, ServiceUnavailable

from specwatch.ledger.actions import is_signed
from specwatch.ledger.store import Ledger, LedgerError
from specwatch.verdicts.pages.templating import prepared, style_sheet
from specwatch.web.forms import for_page
from specwatch.web.guard import Guard, add_safety_headers, is_for_programs
from specwatch.web.site import Site
from specwatch.web.views import (
    accounts,
    api,
    front,
    history,
    models,
    monitoring,
    results,
    sample,
    settings,
    signing,
    training,
    trends,
    verdict,
)
from specwatch_drivers.errors import SpecwatchError

MAX_REQUEST_BYTES = 64 * 1024
_STALE_FORM = "The form is from an earlier sign-in, so nothing was done. Open its page anew."


def create_app(site: Site) -> Flask:
    app = Flask(__package__)
    app.extensions["specwatch"] = site
    app.jinja_loader = ChoiceLoader([PackageLoader(__package__), PackageLoader("specwatch.verdicts.pages")])
    prepared(app.jinja_env).filters["clock"] = _clock
    app.jinja_env.filters["for_page"] = for_page
    app.jinja_env.globals["is_signed"] = partial(is_signed, site.ledger)
    app.before_request(Guard(site.access, site.ledger, _set_up_sessions(app, site)).check)
    app.after_request(add_safety_headers)
    # Each thread's connection would otherwise keep megabytes that the system caches anyway.
    app.teardown_request(lambda _: _free_cache(site.ledger))
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(CSRFError, lambda _: _explain(BadRequest(_STALE_FORM)))
    app.register_error_handler(SpecwatchError, lambda error: _explain(BadRequest(str(error))))
    app.register_error_handler(LedgerError, lambda error: _explain(ServiceUnavailable(str(error))))
    app.add_url_rule("/verdict.css", "verdict_css", lambda: Response(style_sheet(), mimetype="text/css"))
    for view in (
        signing,
        accounts,
        settings,
        training,
        front,
        history,
        verdict,
        sample,
        results,
        models,
        trends,
        api,
        monitoring,
    ):
        app.register_blueprint(view.routes)
    # Compiled now, so that the first visitor does not wait for it.
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    return app


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        """Only the browser knows whether a proxy gives it TLS, and it says so on signing in."""
        return bool(session.get("over_tls"))


def _set_up_sessions(app: Flask, site: Site) -> CSRFProtect:
    app.session_interface = _Cookies()
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        # A browser shares its cookies between all ports of a computer.
        SESSION_COOKIE_NAME=f"specwatch-{site.access.port}",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
        SESSION_PROTECTION=None,
    )
    LoginManager(app, add_context_processor=False).user_loader(site.sessions.resume)
    return CSRFProtect(app)


def _free_cache(ledger: Ledger) -> None:
    with suppress(LedgerError):
        ledger.free_cache()


def _clock(at: str) -> str:
    """A time of the ledger, in this computer's zone."""
    return datetime.fromisoformat(at).astimezone().strftime("%Y-%m-%d %H:%M")


def _explain(error: HTTPException) -> tuple[Response | str, int, list[tuple[str, str]]]:
    headers = [header for header in error.get_headers() if header[0] != "Content-Type"]
    body = jsonify(error=error.description) if is_for_programs() else render_template("error.html", error=error)
    return body, error.code or 500, headers
