"""A sample's value, against the lab's limits and the calibrated range."""

from specwatch.judging.conclusion import Conclusion, rounded
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.spectrum_groups import Sample
from specwatch.verdicts.outcomes import Outcome
from specwatch.verdicts.verdict import Quantity
from specwatch_models.inference.spectrum_results import SpectrumResults
from specwatch_models.model import Model


def quantify_sample(sample: Sample, deciding: SpectrumResults, model: Model, settings: JudgingSettings) -> Conclusion:
    name, predictor = sample.sample_id, model.quantifier
    if not deciding.judged.any():
        return Conclusion("inconclusive", "", "", {})
    value, low, high = (rounded(number, 6) for number in deciding.values[deciding.judged].mean(axis=0))
    lowest, highest = predictor.calibrated_range
    within = lowest <= value <= highest
    unit = f" {predictor.unit}" if predictor.unit else ""
    found = f"{name} has {predictor.target} {value:.4g}{unit} (95% interval {low:.4g} to {high:.4g})"
    if not within:
        found += f", outside the calibrated range of {lowest:.4g} to {highest:.4g}"
    outcome: Outcome = "out_of_spec"
    next_step = "hold it and confirm by the reference method"
    if settings.lower_limit is not None and value < settings.lower_limit:
        found += f", below the limit of {settings.lower_limit:g}"
    elif settings.upper_limit is not None and value > settings.upper_limit:
        found += f", above the limit of {settings.upper_limit:g}"
    elif high < lowest or low > highest:
        outcome, next_step = "inconclusive", "measure it by the reference method"
    else:
        outcome, next_step = "measured", "nothing to do" if within else "treat it as an estimate"
    quantity = Quantity(name=predictor.target, unit=predictor.unit, low=low, high=high, within_calibration=within)
    return Conclusion(outcome, found, next_step, {"value": value, "quantity": quantity})
