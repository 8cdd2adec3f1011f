"""Predictions set against reference values: what training, updating and validating all report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pydantic import JsonValue
from scipy.special import bdtr

from specwatch_drivers.spectra import Floats, Integers
from specwatch_models.library.entries import some_of
from specwatch_models.library.library import Library
from specwatch_models.predictors.quantifier import Quantifier
from specwatch_models.regression.metrics import Agreement, measure_agreement, root_mean_square, suspect_rows
from specwatch_models.regression.samples import targets_of
from specwatch_models.reporting.blocks import Table

_MAX_SUSPECTS_SHOWN = 20
# Below this the trade does not trust a calibration even for rough screening.
_MIN_RPD = 1.5


@dataclass(frozen=True, eq=False)
class Evaluation:
    quantifier: Quantifier
    samples: Library
    predicted: Floats
    half_widths: Floats
    method: str  # how the predictions were made, as a sentence
    # False where these very errors set the intervals' width, so that their coverage proves nothing.
    independent: bool
    optimistic: bool = False
    comparisons: Mapping[str, Floats] = field(default_factory=dict)  # predictions by each method, the model's first

    @property
    def reference(self) -> Floats:
        return targets_of(self.samples)

    @property
    def errors(self) -> Floats:
        return self.predicted - self.reference

    @property
    def error_name(self) -> str:
        return "RMSEP" if self.independent else "RMSECV"

    @property
    def covered(self) -> int:
        return int(np.count_nonzero(np.abs(self.errors) <= self.half_widths))

    @cached_property
    def agreement(self) -> Agreement:
        return measure_agreement(self.predicted, self.reference)

    @cached_property
    def suspects(self) -> Integers:
        # A bias that all samples share is no fault of one reference value.
        return suspect_rows((self.errors - np.median(self.errors)) / np.maximum(self.half_widths, 1e-300))

    def amount(self, value: float, sign: str = "") -> str:
        digits = f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"
        return f"{digits} {self.quantifier.unit or ''}".rstrip()

    def figures(self) -> dict[str, JsonValue]:
        return {
            "target": self.quantifier.target,
            "unit": self.quantifier.unit,
            **self.agreement.as_json(),
            "optimistic": self.optimistic,
            "interval_half_width": float(np.median(self.half_widths)),
            "interval_coverage": self.covered / len(self.samples) if self.independent else None,
            "comparisons": {name: root_mean_square(each - self.reference) for name, each in self.comparisons.items()},
            "suspects": self.samples.sample_ids[self.suspects].tolist(),
            "predictions": [
                {"sample_id": str(name), "reference": float(reference), "predicted": float(predicted)}
                for name, reference, predicted in zip(
                    self.samples.sample_ids, self.reference, self.predicted, strict=True
                )
            ],
        }

    def headline(self) -> dict[str, str]:
        found, mark = self.agreement, " (optimistic)" if self.optimistic else ""
        low, high = self.quantifier.calibrated_range
        rows = {
            "Target": self.quantifier.target,
            "Samples": f"{found.samples:,}",
            "Calibrated range": f"{low:g} to {high:g} {self.quantifier.unit or ''}".rstrip(),
            self.error_name: self.amount(found.rmsep) + mark,
            f"{self.error_name}, 95% confidence": found.rmsep_interval
            and " to ".join(map(self.amount, found.rmsep_interval)),
            "Bias": self.amount(found.bias, "+"),
            "SEP": None if found.sep is None else self.amount(found.sep) + mark,
            "Slope": None if found.slope is None else f"{found.slope:.3f} ± {found.slope_limit:.3f}",
            "R²": None if found.r2 is None else f"{found.r2:.3f}{mark}",
            "RPD": None if found.rpd is None else f"{found.rpd:.1f}{mark}",
            "Typical 95% interval": f"± {self.amount(float(np.median(self.half_widths)))}",
            "Intervals that hold the reference": self.independent and f"{self.covered} of {found.samples}{mark}",
        }
        return {name: text for name, text in rows.items() if text}

    def summary_table(self) -> Table:
        return Table((), list(self.headline().items()), self.method)

    def comparison_tables(self) -> Iterator[Table]:
        if len(self.comparisons) > 1:
            rows = []
            for name, predicted in self.comparisons.items():
                errors = predicted - self.reference
                figures = self.amount(root_mean_square(errors)), self.amount(errors.mean(), "+")
                rows.append((name, *figures, self.amount(errors.std(ddof=1))))
            yield Table(("Method", self.error_name, "Bias", "SEP"), rows, "On the same folds, each tuned inside them.")

    def suspect_tables(self) -> Iterator[Table]:
        if self.suspects.size:
            samples = self.samples
            rows = [
                (samples.sample_ids[at], samples.sources[at], f"{self.reference[at]:g}", f"{self.predicted[at]:.4g}")
                for at in self.suspects[:_MAX_SUSPECTS_SHOWN]
            ]
            caption = "Far from their spectra's prediction. Check the reference value, and that the spectrum is theirs."
            yield Table(("Suspect sample", "Source", "Reference", "Predicted"), rows, caption)

    def warnings(self) -> Iterator[str]:
        found = self.agreement
        if self.suspects.size:
            names = some_of(self.samples.sample_ids[self.suspects])
            yield f"The reference value or the spectrum looks wrong for {names}. The figures include them."
        if not self.independent:
            if found.rpd is not None and found.rpd < _MIN_RPD:
                yield (
                    f"The spectra say little about {self.quantifier.target}: the error is {1 / found.rpd:.0%} of the "
                    "samples' own spread. Do not rely on this model's values."
                )
            return
        if found.bias_limit is not None and abs(found.bias) > found.bias_limit:
            yield f"The bias of {self.amount(found.bias, '+')} is more than chance explains (95%)."
        if found.slope is not None and found.slope_limit is not None and abs(found.slope - 1) > found.slope_limit:
            yield f"The slope of {found.slope:.3f} differs from 1 by more than chance explains (95%)."
        if bdtr(self.covered, found.samples, 0.9) < 0.05:
            yield (
                f"Only {self.covered} of {found.samples} intervals hold the reference value: these samples, the "
                "instrument or the reference method differ from the library's."
            )
