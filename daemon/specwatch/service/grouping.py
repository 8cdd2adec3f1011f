"""Which files of a folder are one sample."""

from pathlib import PurePosixPath
from typing import NamedTuple

from specwatch.config.folder import FolderConfig
from specwatch.config.patterns import sample_in
from specwatch.workers.jobs import Together
from specwatch_drivers.names import repeat_set_name


class SampleKey(NamedTuple):
    together: Together
    name: str

    def __str__(self) -> str:
        return f"{self.together}:{self.name}"


def sample_of(path: str, folder: FolderConfig, *, is_control: bool) -> SampleKey | None:
    """A sample's files share a subfolder and an extension: one measurement in two formats must not count twice."""
    file = PurePosixPath(path)
    together: Together = "repeats"
    sample = (folder.repeats.pattern and sample_in(file.name, folder.repeats.pattern)) or repeat_set_name(file.name)
    # Each map of a control sample is a check of its own.
    if not sample and folder.maps and not is_control:
        together, sample = "maps", sample_in(file.name, folder.maps.pattern) or file.stem
    return SampleKey(together, f"{file.parent}/{sample.casefold()}/{file.suffix.lower()}") if sample else None
