"""Who may ask, and from where."""

import hmac
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from ipaddress import ip_address

from flask import Response, abort, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import TooManyRequests, Unauthorized

from specwatch.config.access import Access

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
    def __init__(self, access: Access) -> None:
        self._access = access
        self._names = {"localhost", access.host, socket.gethostname().lower(), *access.hosts}
        self._failures: deque[tuple[float, str | None]] = deque(maxlen=10_000)
        self._counting = threading.Lock()

    def check(self) -> None:
        self._check_host()
        self._check_origin()
        if (self._access.password or self._access.token) and request.path != "/healthz":
            self._check_credentials()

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

    def _check_credentials(self) -> None:
        access, given, now = self._access, request.authorization, time.monotonic()
        if not (access.password or is_for_programs()):
            abort(403, "Only the API is open. To use the page, set a password under [web] in the configuration.")
        if given is not None:
            if given.type == "bearer":
                offered, wanted = given.token, access.token if is_for_programs() else None
            else:
                offered, wanted = given.password, access.password
            with self._counting:
                recent = sum(now - at < _FAILURE_SECONDS and by == request.remote_addr for at, by in self._failures)
                if recent >= MAX_FAILURES:
                    raise TooManyRequests("Too many wrong passwords. Wait a minute.", retry_after=_FAILURE_SECONDS)
                if offered and wanted and hmac.compare_digest(offered.encode(), wanted.encode()):
                    return
                self._failures.append((now, request.remote_addr))
        scheme = "basic" if access.password else "bearer"
        raise Unauthorized(
            "Give your own name and the page's password, or for the API its token.",
            www_authenticate=WWWAuthenticate(scheme, {"realm": "specwatch", "charset": "UTF-8"}),
        )
