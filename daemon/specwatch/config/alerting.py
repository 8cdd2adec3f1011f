"""The `[[recipient]]` and `[alerts]` sections."""

from datetime import time
from typing import Annotated, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from specwatch.config.secrets import SecretFile, read_secret
from specwatch.config.section import Duration, Name, OneOrMore, OutcomeName, Section
from specwatch.verdicts.outcomes import ALARMING, UNSETTLED


class Recipient(Section):
    # Undelivered alerts wait under the name, so they survive a corrected address.
    name: Name
    url: SecretStr | None = None
    secret: SecretFile | None = None
    outcomes: Annotated[tuple[OutcomeName, ...], OneOrMore] = ALARMING + UNSETTLED
    # The daemon's reports on itself, and the daily summary.
    health: bool = True
    # On the second list: told only of detections that nobody has acknowledged.
    escalation: bool = False

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if (self.url is None) == (self.secret is None):
            raise ValueError("give either url or secret")
        return self

    def address(self) -> str:
        if self.secret:
            return read_secret(self.secret)
        assert self.url is not None
        return self.url.get_secret_value().strip()


class AlertSettings(Section):
    remind_minutes: Duration = 60
    escalate_minutes: Duration = 240
    digest_after: int = Field(default=10, ge=0)
    digest_minutes: Duration = 5
    # How long a folder or a recipient may fail before that is reported.
    grace_seconds: Duration = 10
    low_disk_mb: int = Field(default=500, ge=0)
    daily_summary: time | None = None
    heartbeat_url: SecretStr | None = None
    heartbeat_secret: SecretFile | None = None
    heartbeat_minutes: Duration = 5

    @field_validator("daily_summary", mode="before")
    @classmethod
    def _read_clock_time(cls, given: object) -> object:
        if isinstance(given, int | float):
            raise ValueError('give a time of day, such as "07:00"')
        return given.strip().zfill(5) if isinstance(given, str) else given

    def heartbeat(self) -> str | None:
        if self.heartbeat_secret:
            return read_secret(self.heartbeat_secret)
        return self.heartbeat_url.get_secret_value().strip() if self.heartbeat_url else None
