"""A trained model: all that judging a spectrum needs."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import AwareDatetime, Field, JsonValue, model_validator

from specwatch_drivers.conversion import Grid
from specwatch_drivers.units import XUnit, YUnit
from specwatch_models.detection.detector import Detector, Sides
from specwatch_models.diagnostics.applicability import ApplicabilityDomain, Domain
from specwatch_models.diagnostics.signal import SignalLimits
from specwatch_models.library.library import Library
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
    likeness: ApplicabilityDomain | None = None  # a screening model has its detector in place of this
    predictor: Annotated[Classifier | Quantifier, Field(discriminator="predicts")]
    banned: tuple[str, ...] = ()
    detector: Detector | None = None
    background: str | None = None  # the class that is the bare holder
    typical_spectra: Array  # (classes, points) means, for pages; one row for a quantitative model

    @model_validator(mode="after")
    def _check_banned(self) -> Self:
        screens = bool(self.banned), self.detector is not None, self.likeness is None
        if not set(self.banned) <= set(self.classes) or len(set(screens)) > 1:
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
    def domain(self) -> Domain:
        domain = self.detector or self.likeness
        assert domain is not None
        return domain

    def widened(self, allowances: Sequence[float]) -> Self:
        return self.model_copy(update={"detector" if self.detector else "likeness": self.domain.widened(allowances)})

    def sides(self, permitted: Collection[str] = ()) -> Sides:
        """For a screening model, on a line of feed that may hold these of its banned classes."""
        assert self.detector is not None
        return self.detector.sides(np.array([name in self.banned and name not in permitted for name in self.classes]))

    def twins(self, permitted: Collection[str] = ()) -> list[tuple[str, str]]:
        """Each banned class with each permitted one that cannot be told from it."""
        if self.detector is None:
            return []
        banned = self.sides(permitted).banned
        pairs = np.argwhere(self.detector.twins & banned[:, None] & ~banned)
        return [(self.classes[one], self.classes[other]) for one, other in pairs]

    def twin_notes(self, permitted: Collection[str] = ()) -> list[str]:
        return [
            f"{banned} (banned) and {other} (permitted) cannot be told apart. A sample with either is never cleared, "
            "and needs the official method."
            for banned, other in self.twins(permitted)
        ]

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
    """The spectra that a model keeps so that it can learn a batch without its library."""

    y: Array  # (spectra, points) on the model's grid, before preprocessing
    sample_ids: Array
    labels: Array | None = None
    targets: Array | None = None
    mapped: Array | None = None
    # How many library spectra each stands for, since the hardest are all kept and the rest only sampled.
    weights: Array

    def as_library(self, model: Model) -> Library:
        return Library(
            name=model.name,
            grid=model.grid,
            y=self.y,
            sample_ids=self.sample_ids,
            sources=np.strings.add(self.sample_ids, " (learned earlier)"),
            labels=self.labels,
            mapped=self.mapped,
            source_x_unit=model.source_x_unit,
            source_y_unit=model.source_y_unit,
            simulated=model.simulated,
        )
