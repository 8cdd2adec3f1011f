"""From a recipient's URL to one Apprise service for each address.

Apprise passes over what it does not understand, and then sends elsewhere or unprotected. Here that is mended where the
meaning is plain, and refused otherwise. No message repeats a part of the URL, since any part may be a password.
"""

import copy
import difflib
from collections import Counter
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyBase
from apprise.plugins.custom_form import NotifyForm
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.custom_xml import NotifyXML
from apprise.plugins.email import NotifyEmail
from apprise.utils.parse import is_email, parse_emails, split_url_options

from specwatch.alerts.causes import collecting_complaints, without_secrets
from specwatch_drivers.errors import SpecwatchError

# Without images, no message points a reader's program at another site.
ASSET = AppriseAsset(app_id="specwatch", app_desc="specwatch", async_mode=False, image_url_mask=False)

_WEBHOOKS = {"json": NotifyJSON, "form": NotifyForm, "xml": NotifyXML}
_LOGIN_OPTIONS = ("user", "pass", "password", "port")
_PREFIXES = ("+", "-", ":", " ")
_IMPLICIT_TLS_PORT = 465
# After Apprise's 4 seconds, a slow server that took the message would get it again and again.
_ANSWER_SECONDS = 30
_MAX_ADDRESSES = 50
_MAIL_EXAMPLE = "A mail URL looks like mailto://MAILSERVER?from=specwatch@example.org&to=you@example.org."
_ESCAPES = "In a user name or password, write & as %26, ; as %3B, @ as %40, : as %3A, / as %2F, ? as %3F and # as %23."


class UrlError(SpecwatchError):
    """A recipient's URL has a mistake."""


def services_of(url: str) -> dict[str, NotifyBase]:
    """By mail address. Any other kind of URL gives one service, under the empty text."""
    scheme = url.partition("://")[0].lower()
    if "\n" in url:
        raise UrlError("It has several lines. Give each URL a [[recipient]] of its own.")
    if scheme in ("mailto", "mailtos"):
        return _mail_services(url)
    webhook = _WEBHOOKS.get(scheme.removesuffix("s"))
    service = _webhook_service(url, webhook) if webhook else _service(url)
    if service.password and service.protocol and service.secure_protocol and not service.secure:
        raise UrlError(f"Its password would be sent without TLS. Write {scheme}s:// for {scheme}://.")
    if len(service) > 1:
        raise UrlError("It has several targets, and one that fails would flood the rest. Give each a [[recipient]].")
    return {"": service}


def _service(url: str) -> NotifyBase:
    with collecting_complaints() as complaints:
        service = Apprise.instantiate(url, asset=ASSET)
    if service is None or complaints.warnings:
        raise UrlError(_advice(url, complaints.warnings))
    # An optional service reports success when it has failed. A redirect turns a POST into a GET without the alert.
    service.optional = service.redirects = False
    if service.port is not None and not 0 < service.port < 1 << 16:
        raise UrlError("Its port must be a number from 1 to 65535.")
    if "rto" not in _options(url):
        service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_SECONDS)
    if "cto" not in _options(url):
        service.socket_connect_timeout = max(service.socket_connect_timeout, _ANSWER_SECONDS)
    return service


def _advice(url: str, warnings: list[str]) -> str:
    lowered = url.lower()
    if lowered.startswith("msteams:") or ".office.com/webhook" in lowered:
        return "Teams no longer takes such URLs. Make a webhook with its Workflows app, and give that URL whole."
    if lowered.startswith("http"):
        return "For a webhook, write json:// for http:// and jsons:// for https://. Give a Teams or Slack URL whole."
    if warnings and "://" in url and not warnings[0].startswith(("Unsupported", "Unparseable", "Could not load")):
        return f"Apprise says: {without_secrets(warnings[0], url)}"
    return f"It is not understood. {_MAIL_EXAMPLE}"


def _options(url: str) -> list[str]:
    """The names of the options, in order, as Apprise parts them."""
    query = url.partition("?")[2]
    return [unquote(option.partition("=")[0]).lower() for option in split_url_options(query)] if query else []


def _check_login(url: str) -> None:
    """Apprise would take a part of such a password for the server's name."""
    place = url.partition("://")[2].partition("?")[0].partition("/")[0]
    login, _, server = place.rpartition("@")
    port = server.rpartition("]")[2].partition(":")[2]
    if "@" in login or login.count(":") > 1 or "#" in place or (port and not port.isdigit()):
        raise UrlError(f"Its login, server and port cannot be told apart. {_ESCAPES}")


def _webhook_service(url: str, kind: type[NotifyBase]) -> NotifyBase:
    _check_login(url)
    start, _, query = url.partition("?")
    known = {*kind.template_args, *_LOGIN_OPTIONS}
    # Apprise passes on only the options that start with a minus.
    options = [
        option if name in known or name.startswith(_PREFIXES) else f"-{option}"
        for name, option in zip(_options(url), split_url_options(query), strict=False)
        if name
    ]
    service = _service(f"{start}?{'&'.join(options)}")
    if start.endswith("/") and not service.fullpath.endswith("/"):
        service.fullpath += "/"
    if not service.secure and "+authorization" in _options(url):
        raise UrlError("Its Authorization header would be sent without TLS. Write jsons:// for json://.")
    return service


def _mail_services(url: str) -> dict[str, NotifyBase]:
    _check_login(url)
    _check_mail_options(_options(url))
    parts = NotifyEmail.parse_url(url)
    if not parts or not (parts["host"] or parts["smtp_host"] or is_email(parts["user"])):
        raise UrlError(f"It names no mail server. {_MAIL_EXAMPLE}")
    addresses = _addresses(parse_emails(parts["targets"]), parse_emails(parts.get("cc"), parts.get("bcc")))
    if not (parts["user"] or is_email(parts["from_addr"])):
        raise UrlError(f"It needs the sender's address, as from=. {_MAIL_EXAMPLE}")
    service = _service(url)
    assert isinstance(service, NotifyEmail)
    _secure(service, chosen="secure_mode" in parts)
    # A pause of a second between mails would hold up a run of detections.
    service.request_rate_per_sec = 0
    services: dict[str, NotifyBase] = {}
    for address, name in addresses.items():
        single = services[address] = copy.copy(service)
        single.targets, single.cc, single.bcc = [(name or False, address)], set(), set()
    return services


def _check_mail_options(options: list[str]) -> None:
    known = {*NotifyEmail.template_args, *_LOGIN_OPTIONS, "name"}
    for before, option in zip(["", *options], options, strict=False):
        if option.strip() in known or option.startswith("+"):
            continue
        close = difflib.get_close_matches(option, sorted(known), 1, 0.6)
        guess = f" Did you mean {close[0]}=?" if close else ""
        if before in ("pass", "password"):
            raise UrlError(f"What follows the password is no known option.{guess} {_ESCAPES}")
        if option:
            raise UrlError(f"Its option number {options.index(option) + 1} is not known.{guess}")
    for option, count in Counter(map(str.strip, options)).items():
        if count > 1 and option in known:
            raise UrlError(f"It has {option}= twice. Give it once, with commas between several addresses.")


def _addresses(to: list[str], copies: list[str]) -> dict[str, str]:
    """Each address once, with its owner's name."""
    if not to:
        raise UrlError(f"It has no to=, so the mail would go to its sender. {_MAIL_EXAMPLE}")
    found: dict[str, tuple[str, str]] = {}
    for number, entry in enumerate(to + copies, 1):
        if not (parsed := is_email(entry)):
            raise UrlError(f"Its address number {number} is no mail address, such as you@example.org.")
        found.setdefault(parsed["full_email"].lower(), (parsed["full_email"], parsed["name"]))
    if len(found) > _MAX_ADDRESSES:
        raise UrlError(f"It has more than {_MAX_ADDRESSES} addresses. Use a mailing list.")
    return dict(found.values())


def _secure(service: NotifyEmail, *, chosen: bool) -> None:
    """`chosen` is whether the URL has a mode=."""
    if not chosen and service.port == _IMPLICIT_TLS_PORT:
        service.secure_mode = "ssl"
    if not service.password:
        return
    if not service.user:
        raise UrlError("It has a password, but no user=.")
    if not f"{service.user}{service.password}".isascii():
        raise UrlError("A mail login can have only ASCII letters, digits and signs.")
    if service.secure_mode == "insecure":
        if chosen:
            raise UrlError("With mode=insecure its password would be sent without TLS. Leave that option out.")
        service.secure_mode = "starttls"
