"""What training, updating and validating give."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import JsonValue

from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.reporting.blocks import Table
from specwatch_models.store import save_model


@dataclass(frozen=True)
class Assessment:
    """How well a model does."""

    figures: dict[str, JsonValue]  # for programs; all finite
    tables: tuple[Table, ...] = ()  # the same in short, for the terminal
    notes: tuple[str, ...] = ()  # what the reader must know of the figures, as sentences
    report: str | None = None  # HTML


@dataclass(frozen=True)
class Training:
    model: Model
    memory: RetainedSpectra | None
    assessment: Assessment

    def save(self, path: str | Path) -> Model:
        """Write the model's file, with its memory and report inside."""
        return save_model(path, self.model, self.memory, self.assessment.report)
