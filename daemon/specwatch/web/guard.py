"""Who may ask, and from where."""

import hmac
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from ipaddress import ip_address

from flask import Response, abort, g, redirect, request, url_for
from flask_login import current_user
from flask_wtf import CSRFProtect
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import TooManyRequests, Unauthorized

from specwatch.config.access import Access
from specwatch.ledger.accounts import Role, all_accounts
from specwatch.ledger.store import Ledger
from specwatch.web.permissions import Standing, needed_for

MAX_FAILURES, _FAILURE_SECONDS = 10, 60
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # Anything stricter makes browsers send forms with "Origin: null".
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_for_programs() -> bool:
    return request.path.startswith("/api/") or request.path in ("/metrics", "/healthz")


def add_safety_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


class Guard:
    def __init__(self, access: Access, ledger: Ledger, csrf: CSRFProtect) -> None:
        self._access, self._ledger, self._csrf = access, ledger, csrf
        self._names = {"localhost", access.host, socket.gethostname().lower(), *access.hosts}
        self._failures: deque[tuple[float, str | None]] = deque(maxlen=10_000)
        self._counting = threading.Lock()

    def check(self) -> None:
        g.account, g.is_manager = None, False
        self._check_host()
        self._check_origin()
        # A request that fits no page runs nothing, and gets its error only if the visitor may see pages at all.
        needed = needed_for(request.endpoint, request.method) if request.endpoint else Standing.UNNAMED
        if needed == Standing.STRANGER:
            return
        standing = self._standing()
        if standing < needed:
            self._refuse(standing)
        if g.account and request.endpoint and not is_for_programs():
            self._csrf.protect()

    def _standing(self) -> Standing:
        if is_for_programs() and self._has_token():
            return Standing.UNNAMED
        if current_user.is_authenticated:
            g.account, g.is_manager = current_user.account, current_user.account.role == Role.MANAGER
            return Standing.MANAGER if g.is_manager else Standing.ANALYST
        return Standing.UNNAMED if self._access.is_open and not all_accounts(self._ledger) else Standing.STRANGER

    def _refuse(self, standing: Standing) -> None:
        if standing == Standing.ANALYST:
            abort(403, "Only a manager may do this.")
        if is_for_programs():
            challenge = WWWAuthenticate("bearer", {"realm": "specwatch"})
            raise Unauthorized("Give the API’s token, as Authorization: Bearer TOKEN.", www_authenticate=challenge)
        if request.method in ("GET", "HEAD"):
            wanted = request.full_path.removesuffix("?") if request.path != "/" else None
            abort(redirect(url_for("signing.sign_in", next=wanted), 303))
        abort(403, "You are not signed in, so nothing was done. Sign in, and try again.")

    def _check_host(self) -> None:
        """A foreign site can point its own name at this address, and would then count as this page."""
        host = request.headers.get("Host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        with suppress(ValueError):
            ip_address(name)
            return
        if name not in self._names:
            abort(421, "The page does not answer to this name. Add it to `hosts` under [web] in the configuration.")

    def _check_origin(self) -> None:
        """Another site may link to the page, but may not make a visitor's browser use it."""
        headers, reads = request.headers, request.method in ("GET", "HEAD")
        origin = headers.get("Origin")
        if origin is None:
            # Programs send none. A browser cannot send JSON to another site without one.
            ours = reads or (is_for_programs() and request.is_json)
        else:
            ours = origin.lower().partition("://")[2] in (headers["Host"].lower(), *self._access.hosts)
        followed_link = reads and headers.get("Sec-Fetch-Dest") == "document"
        if not ours or (headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not followed_link):
            hint = " Send JSON, as Content-Type: application/json." if is_for_programs() and not origin else ""
            abort(403, f"The request does not come from this page.{hint}")

    def _has_token(self) -> bool:
        given, wanted, now = request.authorization, self._access.token, time.monotonic()
        if not (given and given.type == "bearer" and given.token and wanted):
            return False
        with self._counting:
            recent = sum(now - at < _FAILURE_SECONDS and by == request.remote_addr for at, by in self._failures)
            if recent >= MAX_FAILURES:
                raise TooManyRequests("Too many wrong tokens. Wait a minute.", retry_after=_FAILURE_SECONDS)
            if hmac.compare_digest(given.token.encode(), wanted.encode()):
                return True
            self._failures.append((now, request.remote_addr))
        return False
