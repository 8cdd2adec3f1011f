"""What the daemon tells the page's process about its address, its visitors and the folders that they may name."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int = 0
    # Whether anyone may use the page for as long as it has no accounts.
    is_open: bool = True
    token: str | None = field(default=None, repr=False)
    hosts: Sequence[str] = ()
    data_folders: Sequence[str] = ()
    own_paths: Sequence[str] = ()  # no request may name these, nor anything in them

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"
