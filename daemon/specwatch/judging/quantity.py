"""A sample's value, against the lab's limits and the calibrated range."""

from specwatch.judging.result import Result, rounded
from specwatch.judging.settings import JudgingSettings
from specwatch.verdicts.outcomes import Outcome
from specwatch.verdicts.verdict import Quantity
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.predictors.quantifier import Quantifier


def quantify_sample(name: str, deciding: SpectrumResults, predictor: Quantifier, settings: JudgingSettings) -> Result:
    if not deciding.judged.any():
        return "inconclusive", "", {}
    value, low, high = (rounded(number, 6) for number in deciding.values[deciding.judged].mean(axis=0))
    lowest, highest = predictor.calibrated_range
    within = lowest <= value <= highest
    unit = f" {predictor.unit}" if predictor.unit else ""
    found = f"{name} has {predictor.target} {value:.4g}{unit} (95% interval {low:.4g} to {high:.4g})"
    if not within:
        found += f", outside the calibrated range of {lowest:.4g} to {highest:.4g}"
    outcome: Outcome = "out_of_spec"
    if settings.lower_limit is not None and value < settings.lower_limit:
        summary = f"{found}, below the limit of {settings.lower_limit:g}; hold it and confirm by the reference method."
    elif settings.upper_limit is not None and value > settings.upper_limit:
        summary = f"{found}, above the limit of {settings.upper_limit:g}; hold it and confirm by the reference method."
    elif high < lowest or low > highest:
        outcome, summary = "inconclusive", f"{found}; measure it by the reference method."
    else:
        outcome, summary = "measured", f"{found}; {'nothing to do' if within else 'treat it as an estimate'}."
    quantity = Quantity(name=predictor.target, unit=predictor.unit, low=low, high=high, within_calibration=within)
    return outcome, summary, {"value": value, "quantity": quantity}
