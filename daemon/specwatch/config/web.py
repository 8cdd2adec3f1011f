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

MIN_TOKEN_LENGTH = 12
_LISTEN = re.compile(r"(?:http://)?(?:(?:\[(?P<six>[\da-f:.]+)\]|(?P<host>[a-z\d._-]*)):)?(?P<port>\d{1,5})/?")
_HOST = re.compile(r"(?:https?://)?([a-z\d._-]+)(?::\d+)?/?")


class WebSettings(Section):
    listen: str = "127.0.0.1:8350"
    # The shared password of release 0.1.0. It opens nothing, and only keeps the page closed until it has accounts.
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
        if self.token and self.token_secret:
            raise ValueError("give the token either in place or as a secret, not both")
        return self

    @property
    def has_shared_password(self) -> bool:
        return self.password is not None or bool(self.password_secret or os.environ.get("SPECWATCH_PASSWORD"))

    def access(self) -> Access:
        host, _, port = self.listen.rpartition(":")
        token = self._token()
        is_open = _is_loopback(host) and not (self.hosts or token or self.has_shared_password)
        return Access(host, int(port), is_open, token, self.hosts, tuple(map(os.path.normpath, self.data_folders)))

    def _token(self) -> str | None:
        if self.token_secret:
            token = read_secret(self.token_secret)
        elif self.token is not None:
            token = self.token.get_secret_value().strip()
        elif not (token := os.environ.get("SPECWATCH_TOKEN", "").strip()):
            return None
        if len(token) < MIN_TOKEN_LENGTH:
            raise SpecwatchError(f"The page's token must have at least {MIN_TOKEN_LENGTH} characters.")
        return token


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"
