"""Sending one message to one address, through Apprise."""

import re
import time

import truststore
from apprise import Apprise, NotifyBase, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory
from apprise.plugins.email import NotifyEmail
from apprise.result import AppriseResultStatus

from specwatch.alerts.causes import cause_of, collecting_complaints
from specwatch.alerts.urls import ASSET, UrlError, services_of
from specwatch.config.alerting import Recipient
from specwatch_drivers.errors import SpecwatchError

# Without it, webhooks would not trust a lab's own authority, which is in the system's certificate store.
truststore.inject_into_ssl()


class Destination:
    """One address of a recipient. It has its own outbox and its own health, under its `name`."""

    def __init__(self, recipient: Recipient, url: str, address: str, service: NotifyBase, *, alone: bool) -> None:
        self.recipient, self.address = recipient, address
        self.full_name = f"{recipient.name} ({address})" if address else recipient.name
        self.name = recipient.name if alone else self.full_name
        self.carries_pages = isinstance(service, NotifyEmail)
        # Apprise paces by the time of day: if the clock is set back, it sleeps for as long.
        self._pace, service.request_rate_per_sec = service.request_rate_per_sec, 0
        self._next_send = 0.0
        self._url, self._apprise = url, Apprise(service, asset=ASSET)

    def send(self, title: str, body: str, *, grave: bool = False, page: tuple[str, bytes] | None = None) -> str | None:
        """None if the message was taken, and otherwise the cause."""
        time.sleep(max(self._next_send - time.monotonic(), 0))
        self._next_send = time.monotonic() + self._pace
        with (
            collecting_complaints() as complaints,
            self._apprise.notify(
                body,
                title,
                notify_type=NotifyType.FAILURE if grave else NotifyType.INFO,
                body_format=NotifyFormat.TEXT,
                attach=page and AttachMemory(content=page[1], name=page[0], mimetype="text/html"),
            ) as result,
        ):
            if result.status == AppriseResultStatus.TIMEOUT:
                complaints.errors.append(TimeoutError())
            return None if result.status == AppriseResultStatus.SUCCESS else cause_of(complaints, self._url)


def recipient_in(full_name: str) -> str:
    return re.sub(r" \(\S+@\S+\)$", "", full_name)


class Channel:
    """A recipient whose URL has been checked."""

    def __init__(self, recipient: Recipient) -> None:
        url = recipient.address()
        try:
            services = services_of(url)
        except UrlError as error:
            raise UrlError(f"The URL of the recipient {recipient.name!r} is refused. {error}") from None
        self.destinations = [Destination(recipient, url, *one, alone=len(services) == 1) for one in services.items()]

    def send(self, title: str, body: str) -> str | None:
        """Try each address once. None if all took the message, and otherwise how each fared."""
        causes = {destination.address: destination.send(title, body) for destination in self.destinations}
        if len(causes) == 1 or not any(causes.values()):
            return causes.popitem()[1]
        return "".join(f"\n  {address}: {cause or 'delivered'}" for address, cause in causes.items())


def send_test(recipient: Recipient) -> str | None:
    """None if every address took a test message, and otherwise the cause."""
    text = f"This is a test. Alerts for {recipient.name} arrive here. There is nothing to do."
    try:
        return Channel(recipient).send("[specwatch] Test alert", text)
    except SpecwatchError as error:
        return str(error)
