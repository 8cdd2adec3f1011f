"""The `[web]` section: where the supervisor's page listens, and who may see it."""

import os
import re
from contextlib import suppress
from ipaddress import ip_address
from typing import Annotated, Self

from pydantic import SecretStr, field_validator, model_validator

from specwatch.config.access import Access
from specwatch.config.secrets import SecretFile, read_secret
from specwatch.config.section import ConfigPath, Name, OneOrMore, Section
from specwatch_drivers.errors import SpecwatchError

MIN_SECRET_LENGTH = 12
_LISTEN = re.compile(r"(?:http://)?(?:(?:\[(?P<six>[\da-f:.]+)\]|(?P<host>[a-z\d._-]*)):)?(?P<port>\d{1,5})/?")
_HOST = re.compile(r"(?:https?://)?([a-z\d._-]+)(?::\d+)?/?")


class WebSettings(Section):
    listen: str = "127.0.0.1:8350"
    # For people, in a browser.
    password: SecretStr | None = None
    password_secret: SecretFile | None = None
    # For programs: it opens the API and the metrics.
    token: SecretStr | None = None
    token_secret: SecretFile | None = None
    # Further names under which the page is reached, such as a proxy's.
    hosts: Annotated[tuple[Name, ...], OneOrMore] = ()
    # Only in these may a manager choose export folders and libraries.
    data_folders: Annotated[tuple[ConfigPath, ...], OneOrMore] = ()

    @field_validator("listen", mode="before")
    @classmethod
    def _with_host(cls, given: object) -> str:
        match = _LISTEN.fullmatch(str(given).strip().lower())
        if match is None or int(match["port"]) > 65535:
            raise ValueError("give a port, or a host and a port, such as 8350 or 127.0.0.1:8350")
        return f"{match['six'] or match['host'] or '127.0.0.1'}:{int(match['port'])}"

    @field_validator("hosts")
    @classmethod
    def _bare_names(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        matches = [_HOST.fullmatch(name.strip().lower()) for name in given]
        if not all(matches):
            raise ValueError("give whole host names, such as specwatch.example.org")
        return tuple(match[1] for match in matches if match)

    @model_validator(mode="after")
    def _check_secrets(self) -> Self:
        if (self.password and self.password_secret) or (self.token and self.token_secret):
            raise ValueError("give a password or token either in place or as a secret, not both")
        return self

    def access(self) -> Access:
        """Read the secrets, and refuse to serve other computers without one."""
        host, _, port = self.listen.rpartition(":")
        password = _secret("password", self.password, self.password_secret)
        token = _secret("token", self.token, self.token_secret)
        if not (password or token) and (self.hosts or not _is_loopback(host)):
            raise SpecwatchError(
                f"Other computers could reach the page at {', '.join(self.hosts) or host}, so it needs a password or "
                "token. Set SPECWATCH_PASSWORD, or password_secret under [web]; or listen on 127.0.0.1."
            )
        return Access(host, int(port), password, token, self.hosts)


def _secret(kind: str, given: SecretStr | None, file: SecretFile | None) -> str | None:
    if file:
        secret = read_secret(file)
    elif given is not None:
        secret = given.get_secret_value().strip()
    elif not (secret := os.environ.get(f"SPECWATCH_{kind.upper()}", "").strip()):
        return None
    if len(secret) < MIN_SECRET_LENGTH:
        raise SpecwatchError(f"The page's {kind} must have at least {MIN_SECRET_LENGTH} characters.")
    return secret


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
