"""A trained model: all that judging a spectrum needs."""

from enum import StrEnum
from functools import cached_property
from typing import Annotated, Self

from pydantic import AwareDatetime, Field, JsonValue, model_validator

from specwatch_drivers.conversion import Grid
from specwatch_drivers.units import XUnit, YUnit
from specwatch_models.diagnostics.applicability import ApplicabilityDomain
from specwatch_models.diagnostics.false_hits import FalseHits
from specwatch_models.diagnostics.signal import SignalLimits
from specwatch_models.predictors.classifier import Classifier
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.predictors.transfer import Transfer
from specwatch_models.stored import Array, Stored


class ModelKind(StrEnum):
    SCREENING = "screening"
    IDENTIFICATION = "identification"
    QUANTITATIVE = "quantitative"


class Ancestor(Stored):
    name: str
    sha256: str
    created_at: AwareDatetime


class Model(Stored):
    # Both are those of the model's file, and are set on saving and loading.
    name: str = Field(default="unsaved", exclude=True)
    sha256: str = Field(default="", exclude=True)

    created_at: AwareDatetime
    software: str
    simulated: bool
    lineage: tuple[Ancestor, ...] = ()  # the models that this one was made from, its parent first
    recipe: dict[str, JsonValue] = {}  # as it was carried out, with every choice made
    validation: dict[str, JsonValue] = {}  # headline figures

    x: Array
    x_unit: XUnit
    y_unit: YUnit
    # The units that the library came in, assumed for exports that state none.
    source_x_unit: XUnit
    source_y_unit: YUnit

    transfer: Transfer | None = None  # applied first, to every spectrum
    signal: SignalLimits
    likeness: ApplicabilityDomain
    predictor: Annotated[Classifier | Quantifier, Field(discriminator="predicts")]
    banned: tuple[str, ...] = ()
    false_hits: FalseHits | None = None
    typical_spectra: Array  # (classes, points) means, for pages; one row for a quantitative model

    @model_validator(mode="after")
    def _check_banned(self) -> Self:
        if not set(self.banned) <= set(self.classes) or bool(self.banned) != (self.false_hits is not None):
            raise ValueError("the banned classes do not fit the rest of the model")
        return self

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.x, self.x_unit, self.y_unit)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.predictor.classes

    @property
    def classifier(self) -> Classifier:
        assert isinstance(self.predictor, Classifier)
        return self.predictor

    @property
    def quantifier(self) -> Quantifier:
        assert isinstance(self.predictor, Quantifier)
        return self.predictor

    @property
    def child_lineage(self) -> tuple[Ancestor, ...]:
        """The lineage of a model that is made from this one."""
        return Ancestor(name=self.name, sha256=self.sha256, created_at=self.created_at), *self.lineage

    @property
    def kind(self) -> ModelKind:
        if not self.classes:
            return ModelKind.QUANTITATIVE
        return ModelKind.SCREENING if self.banned else ModelKind.IDENTIFICATION


class RetainedSpectra(Stored):
    """The spectra that a model keeps so that it can learn a batch without its library. Judging never loads it."""

    y: Array  # (spectra, points) on the model's grid, before preprocessing
    sample_ids: Array
    labels: Array | None = None
    targets: Array | None = None
    mapped: Array | None = None
    # How many library spectra each stands for, since the hardest are all kept and the rest only sampled.
    weights: Array
