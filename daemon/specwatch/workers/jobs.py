"""What the daemon and its workers say to each other."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from specwatch.config.folder import Control
from specwatch.judging.file_sets import Together
from specwatch.judging.settings import JudgingSettings
from specwatch.ledger.entries import Entry
from specwatch.verdicts.outcomes import ControlResult
from specwatch.verdicts.summary import Doubt
from specwatch.verdicts.verdict import Verdict

# A worker's exit status.
OUT_OF_MEMORY = 86


class SettlePolicy(StrEnum):
    """How long a file must stay the same before its verdict stands; the folder's settings give the times."""

    NONE = "none"
    SETTLE = "settle"
    POINTS = "points"  # a sample of several spectra, to which more could be added
    STALL = "stall"
    PLACEHOLDER = "placeholder"


@dataclass(frozen=True)
class StoredModel:
    path: Path  # the copy in the state folder, which never changes
    name: str


@dataclass(frozen=True)
class Member:
    path: str
    # Alone: the content that has a verdict already. In a set: the content that has settled.
    sha256: str | None = None
    replaces: str | None = None
    earlier: "Seen | None" = None  # what that verdict was on


@dataclass(frozen=True)
class Crash:
    sha256: str | None  # None if the worker never got the content
    cause: str


@dataclass(frozen=True)
class Job:
    folder: str
    root: Path
    members: tuple[Member, ...]  # in a set, the one that an alert names comes first
    model: StoredModel
    settings: JudgingSettings
    together: Together | None = None  # None for a single file
    name: str | None = None  # the sample's, by the folder's patterns
    count: int | None = None  # of replicates in a whole set
    control: Control | None = None  # if this is a control sample
    caution: str | None = None  # what is wrong with the folder's control
    doubt: Doubt | None = None
    warnings: tuple[str, ...] = ()
    held_open: bool = False  # its writer has been waited for long enough
    detected_before: tuple[str, ...] = ()  # the samples that the verdicts to be replaced detected
    crash: Crash | None = None  # what came of the last attempt
    namesakes: tuple[Member, ...] = ()  # judged files that this one may be, moved here


@dataclass(frozen=True)
class Seen:
    signature: str
    sha256: str | None  # None if the file cannot be read


@dataclass(frozen=True)
class Taken:
    """The worker has the content, so a crash from here on is the file's doing."""

    sha256: str | None


@dataclass(frozen=True)
class Result:
    seen: dict[str, Seen] = field(default_factory=dict)  # lacks the files that are gone
    entries: dict[str, Entry] = field(default_factory=dict)  # empty if nothing is new, or it is no sample
    verdict: Verdict | None = None  # on the first of the entries
    settle_policy: SettlePolicy = SettlePolicy.NONE
    no_sample: str | None = None
    moved_from: str | None = None
    is_open: bool | None = None  # for writing, if the system tells
    appended: bool = False  # it begins with all of the earlier content
    provisional: bool = False  # the verdict names an obstacle that may pass

    @property
    def outcome(self) -> str | None:
        return self.verdict.outcome if self.verdict else None

    @property
    def control(self) -> ControlResult | None:
        return self.verdict.control if self.verdict else None


@dataclass(frozen=True)
class Ready:
    """The worker can take a job. One that has grown is replaced when there is time."""

    result: Result | None
    grown: bool
