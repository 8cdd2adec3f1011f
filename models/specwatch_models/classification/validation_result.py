"""All that a validation of classes found."""

from dataclasses import dataclass, field

from pydantic import JsonValue

from specwatch_drivers.spectra import Floats
from specwatch_models.classification.capability import MatrixCapability
from specwatch_models.classification.metrics import Predictions
from specwatch_models.classification.mislabelled import Suspect
from specwatch_models.classification.search import Search
from specwatch_models.library.library import Library


@dataclass(frozen=True)
class Change:
    """One figure before and after an update, on the same held-out spectra."""

    name: str
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class ValidationResult:
    library: Library
    weights: Floats  # how many spectra each of the library's rows stands for
    banned: tuple[str, ...]
    recipe: dict[str, JsonValue]
    method: str  # how the spectra were held out, in words
    predictions: Predictions
    background: str | None = None
    # Why all figures are too good, as a sentence, and the classes whose own figures are.
    optimistic: str | None = None
    self_validated: tuple[str, ...] = ()
    # Other methods and other validations, by name.
    comparisons: dict[str, Predictions] = field(default_factory=dict)
    search: Search | None = None
    suspects: tuple[Suspect, ...] = ()
    capabilities: tuple[MatrixCapability, ...] | None = None  # of a screening model that was trained here
    changes: tuple[Change, ...] = ()
    unjudged: float | None = None  # the share of cases that the model would not judge
    notes: tuple[str, ...] = ()

    @property
    def counted(self) -> str:
        """What the figures count."""
        averaged = not self.banned and self.predictions.count() < 0.99 * self.weights.sum()
        return "samples" if averaged else "spectra"
