"""Sending one message to one address, through Apprise."""

import logging
import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory
from apprise.plugins.email import NotifyEmail
from apprise.result import AppriseResultStatus

from specwatch.config.alerting import Recipient
from specwatch_drivers.errors import SpecwatchError

# Its log repeats parts of addresses, and those hold passwords.
logging.getLogger("apprise").propagate = False


class Channel:
    def __init__(self, recipient: Recipient) -> None:
        self.recipient = recipient
        self.address = recipient.address()
        # Without images, no message points a reader's program at another site.
        asset = AppriseAsset(app_id="specwatch", app_desc="specwatch", async_mode=False, image_url_mask=False)
        service = Apprise.instantiate(self.address, asset=asset)
        if service is None:
            webhook = self.address.lower().startswith("http")
            raise SpecwatchError(
                f"The URL of the recipient {recipient.name!r} is not understood. "
                + ("For a webhook, write json:// for http:// and jsons:// for https://. " if webhook else "")
                + "An e-mail address looks like mailto://MAILSERVER?from=specwatch@example.org&to=you@example.org."
            )
        # An optional service reports success when it has failed.
        service.optional = False
        self.carries_pages = isinstance(service, NotifyEmail)
        if self.carries_pages:
            # A pause of a second between mails would hold up a run of detections.
            service.request_rate_per_sec = 0
        self._host = str(service.host)
        self._apprise = Apprise(service, asset=asset)

    def send(self, title: str, body: str, *, grave: bool = False, page: tuple[str, bytes] | None = None) -> str | None:
        """None if the message was taken, and otherwise the cause."""
        with self._apprise.notify(
            body,
            title,
            notify_type=NotifyType.FAILURE if grave else NotifyType.INFO,
            body_format=NotifyFormat.TEXT,
            attach=page and AttachMemory(content=page[1], name=page[0], mimetype="text/html"),
        ) as result:
            if result.status == AppriseResultStatus.SUCCESS:
                return None
            causes = [entry.message for entry in result.logs()]
            return self._without_secrets(causes[0] if causes else result.status.name.lower())[:300]

    def _without_secrets(self, text: str) -> str:
        scheme, _, rest = self.address.partition("://")
        pieces = {form for piece in re.split(r"[/:@?&=]", rest) for form in (piece, unquote(piece))}
        # For chat services, what stands in the place of the host is a token.
        if self.carries_pages or scheme.lower().rstrip("s") in ("json", "form", "xml"):
            pieces.discard(self._host)
        for piece in sorted(pieces, key=len, reverse=True):
            if len(piece) > 3:
                text = text.replace(piece, "***")
        return text
