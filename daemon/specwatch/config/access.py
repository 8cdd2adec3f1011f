"""What the daemon tells the page's process about its address, its visitors and the folders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int = 0
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()
    # Each folder's JudgingSettings as JSON, for reading its exports again.
    judging: Mapping[str, str] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"
