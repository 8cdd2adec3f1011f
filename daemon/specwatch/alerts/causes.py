"""Why Apprise failed, in words that are safe to log and to show.

It returns only that it failed. The cause is in its log, which also repeats URLs, and those hold passwords.
"""

import logging
import re
import smtplib
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from http import HTTPStatus
from urllib.parse import unquote

_LONGEST_QUOTE = 200


@dataclass
class Complaints:
    warnings: list[str] = field(default_factory=list)
    errors: list[BaseException] = field(default_factory=list)


# Apprise copies the context into the thread that sends.
_complaints: ContextVar[Complaints] = ContextVar("complaints")


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (complaints := _complaints.get(None)) is None:
            return
        if record.levelno in (logging.WARNING, logging.ERROR):
            complaints.warnings.append(record.getMessage())
        elif "Exception: " in str(record.msg) and (error := sys.exception()):
            complaints.errors.append(error)


_log = logging.getLogger("apprise")
_log.propagate = False
_log.setLevel(logging.DEBUG)
_log.addHandler(_Listener())


@contextmanager
def collecting_complaints() -> Iterator[Complaints]:
    complaints = Complaints()
    token = _complaints.set(complaints)
    try:
        yield complaints
    finally:
        _complaints.reset(token)


def cause_of(complaints: Complaints, url: str) -> str:
    for error in complaints.errors:
        for link in _chain(error):
            if cause := _of_error(link, url):
                return cause
    for warning in complaints.warnings:
        if status := re.search(r"error=(\d{3})\b", warning):
            return _of_status(int(status[1]))
    if complaints.errors:
        return f"Sending ended with {type(complaints.errors[0]).__name__}."
    return without_secrets(complaints.warnings[0], url) if complaints.warnings else "The service did not take it."


def without_secrets(text: str, url: str) -> str:
    """Someone else's text, without any part of the URL: for many services, even the host is a token."""
    rest = re.sub(r"[?&](to|from|user|pass|mode)=", "&", url.partition("://")[2])
    parts = {*re.split(r"[/:@?&=]", rest), *re.split(r"[/:@?&=;,#\s]", unquote(rest))}
    for part in sorted(filter(None, parts | set(map(unquote, parts))), key=len, reverse=True):
        # A short part would match within ordinary words.
        pattern = re.escape(part) if len(part) > 4 else rf"(?<!\w){re.escape(part)}(?!\w)"
        text = re.sub(pattern, "***", text, flags=re.IGNORECASE)
    return " ".join(text.split())[:_LONGEST_QUOTE]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _of_error(error: BaseException, url: str) -> str | None:
    def reply(code: int, text: bytes | str) -> str:
        return f"{code} {without_secrets(text.decode(errors='replace') if isinstance(text, bytes) else text, url)}"

    match error:
        case smtplib.SMTPAuthenticationError():
            # The server's words could repeat the login, encoded.
            return f"The mail server refuses the user name or password (code {error.smtp_code})."
        case smtplib.SMTPRecipientsRefused():
            return f"The mail server refuses the address: {reply(*next(iter(error.recipients.values())))}"
        case smtplib.SMTPSenderRefused():
            return f"The mail server refuses the sender, or wants a login: {reply(error.smtp_code, error.smtp_error)}"
        case smtplib.SMTPResponseException():
            return f"The mail server refuses the message: {reply(error.smtp_code, error.smtp_error)}"
        case smtplib.SMTPNotSupportedError() if "STARTTLS" in str(error):
            return "The mail server offers no STARTTLS on this port, so nothing was sent. Try port 587 or 465."
        case smtplib.SMTPException() if "auth" in str(error).lower():
            return "The mail server takes no login by password on this port."
        case smtplib.SMTPServerDisconnected() if error.__context__ is None:
            return "The mail server closed the connection."
        case ssl.SSLCertVerificationError():
            why = re.sub(r", certificate is not valid for .*", "", error.verify_message or "").rstrip(".")
            return f"The server's certificate is not trusted ({without_secrets(why, url)})."
        case ssl.SSLError():
            return f"TLS could not be set up ({getattr(error, 'reason', None)}). Is this the server's port for TLS?"
        case socket.gaierror():
            return "The server's name is not known."
        case ConnectionRefusedError():
            return "The connection was refused: nothing listens on that port."
        case TimeoutError():
            return "The server did not answer in time."
        case ConnectionError():
            return "The server closed the connection."
        case OSError(errno=int(), strerror=str(why)):
            return f"The server cannot be reached: {why}."
    return None


def _of_status(code: int) -> str:
    phrase = next((f" {status.phrase}" for status in HTTPStatus if status == code), "")
    answer = f"The server answered {code}{phrase}"
    if 300 <= code < 400:
        return f"{answer}, a redirect, which would lose the alert. Give the final URL, with jsons:// for HTTPS."
    return f"{answer}: it refuses the password or token." if code in (401, 403) else f"{answer}."
