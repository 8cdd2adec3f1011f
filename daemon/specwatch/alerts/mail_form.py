"""A mail recipient as the page's form describes one."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from specwatch_drivers.errors import SpecwatchError

# By Apprise's name: the form's words, and the usual port.
ENCRYPTIONS = {
    "starttls": ("STARTTLS (port 587)", 587),
    "ssl": ("TLS (port 465)", 465),
    "insecure": ("None, without a login (port 25)", 25),
}
_SERVER = re.compile(r"([a-z\d][a-z\d._-]*)(?::(\d{1,5}))?")


@dataclass(frozen=True)
class MailForm:
    server: str  # with its port, if that is not the usual one
    encryption: str
    sender: str
    addresses: str
    login: str = ""
    password: str = field(default="", repr=False)

    def url(self) -> str:
        if not (server := _SERVER.fullmatch(self.server.strip().lower())):
            raise SpecwatchError("Give the mail server’s name, such as mail.example.org or mail.example.org:2525.")
        if bool(self.login) != bool(self.password):
            raise SpecwatchError("Give both the login and its password, or neither.")
        if self.login and self.encryption == "insecure":
            raise SpecwatchError("The password would be sent in the clear. Choose STARTTLS or TLS.")
        senders, addresses = _addresses(self.sender), _addresses(self.addresses)
        if len(senders) != 1 or not addresses:
            raise SpecwatchError("Give one address to send from, and at least one to send to.")
        # Without smtp=, Apprise would choose another server for the logins of providers that it knows.
        options = {"smtp": server[1], "mode": self.encryption, "from": senders[0], "to": ",".join(addresses)}
        login = f"{quote(self.login, safe='')}:{quote(self.password, safe='')}@" if self.login else ""
        port = server[2] or ENCRYPTIONS[self.encryption][1]
        return f"mailto://{login}{server[1]}:{port}?{urlencode(options, quote_via=quote)}"


def _addresses(typed: str) -> list[str]:
    """Also as a mail program copies them: `Name <address>; Name <address>`."""
    bare = re.sub(r'(?:"[^"]*"|[^<>;@"])*<([^<>]*)>', r" \1 ", typed)
    addresses = re.findall(r"[^\s,;]+", bare)
    for address in addresses:
        if not re.fullmatch(r"[^@<>]+@[^@<>]+", address):
            raise SpecwatchError(f"{address} is no mail address, such as you@example.org.")
    return addresses
