"""What the page tells a job's process. Nothing here needs NumPy."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from specwatch.config.data_folders import DataFolders
from specwatch_drivers.units import XUnit, YUnit

MODEL_FILE, REPORT_FILE = "new.model", "report.html"


class Task(StrEnum):
    TRAIN = "train"
    UPDATE = "update"
    VALIDATE = "validate"
    COMPARE = "compare"


@dataclass(frozen=True)
class ModelRef:
    sha256: str
    name: str


@dataclass(frozen=True)
class Order:
    task: Task
    folder: str
    settings: str  # the folder's JudgingSettings, as JSON
    in_use: ModelRef | None
    model: ModelRef | None = None  # the one to update, validate or compare
    # Only read the library and describe it, so that someone can check it before the task.
    preview: bool = False
    library: str | None = None
    results: tuple[int, ...] = ()  # in place of a library: official results, by their records
    label: str = "label"
    target: str | None = None
    x_unit: XUnit | None = None
    y_unit: YUnit | None = None
    recipe: str = "auto"
    banned: tuple[str, ...] = ()
    background: str | None = None
    unit: str | None = None
    data_folders: DataFolders = field(default_factory=DataFolders)
    memory_mb: int = 4096

    @property
    def source(self) -> str:
        return self.library or f"{len(self.results)} official result{'s' * (len(self.results) != 1)}"


def work_folders(state: Path) -> Path:
    """Each job writes only into a folder of its own under this one, which goes when the job ends."""
    return state / "jobs"
