"""What the daemon tells the page's process about its address and its visitors."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int = 0
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"
