"""What the daemon adds to a verdict: the result of a control sample, and what it knows of the files around it."""

from specwatch.config.folder import Control
from specwatch.ledger.entries import ControlResult
from specwatch.verdicts.outcomes import CLEARING, UNSETTLED, Outcome
from specwatch.verdicts.verdict import Verdict

_SIMULATED = "[simulated] "


def with_warning(verdict: Verdict, warning: str) -> Verdict:
    return verdict.model_copy(update={"warnings": [*verdict.warnings, warning]})


def with_mark(verdict: Verdict, mark: str) -> Verdict:
    """For a verdict that follows a failed or overdue control."""
    summary = f"{verdict.summary.removesuffix('.')} (caution: {mark})."
    return with_warning(verdict, f"{mark[0].upper()}{mark[1:]}.").model_copy(update={"summary": summary})


def with_doubt(verdict: Verdict, doubt: str) -> Verdict:
    """A sample that was not read in full is never cleared."""
    if verdict.outcome in CLEARING:
        return _overruled(verdict, "inconclusive", f"This sample cannot be cleared: {doubt}.")
    return with_warning(verdict, f"{doubt[0].upper()}{doubt[1:]}.")


def as_control(verdict: Verdict, control: Control) -> tuple[Verdict, ControlResult]:
    failure = _failure(verdict, control)
    if failure is None:
        summary = _in_style(verdict, "The control sample gave its expected result; nothing to do.")
        return verdict.model_copy(update={"summary": summary, "control": "passed"}), "passed"
    summary = f"The control sample failed: {failure}; check the instrument and measure the control again."
    # A blank that holds banned material is still a detection.
    outcome: Outcome = "detected" if verdict.outcome == "detected" else "out_of_spec"
    verdict = with_warning(verdict, verdict.summary.removeprefix(_SIMULATED)).model_copy(update={"control": "failed"})
    return _overruled(verdict, outcome, summary), "failed"


def _failure(verdict: Verdict, control: Control) -> str | None:
    for sample in verdict.samples:
        if control.outcome and sample.outcome != control.outcome:
            return f"it is {sample.outcome}, and should be {control.outcome}"
        if sample.outcome in UNSETTLED:
            return f"it is {sample.outcome}"
        if control.label and (sample.label or "").casefold() != control.label.strip().casefold():
            return f"it looks like {sample.label}, and should be {control.label}"
        if control.lower_limit is not None and (sample.value is None or sample.value < control.lower_limit):
            return f"it gives {_number(sample.value)}, and should give at least {control.lower_limit:g}"
        if control.upper_limit is not None and (sample.value is None or sample.value > control.upper_limit):
            return f"it gives {_number(sample.value)}, and should give at most {control.upper_limit:g}"
        if sample.outcome == "detected" and not (control.outcome or control.label):
            return "it is detected"
    return None


def _number(value: float | None) -> str:
    return "no value" if value is None else f"{value:.4g}"


def _overruled(verdict: Verdict, outcome: Outcome, summary: str) -> Verdict:
    change = {"outcome": outcome, "summary": summary}
    samples = [one.model_copy(update=change) if one.outcome == verdict.outcome else one for one in verdict.samples]
    return verdict.model_copy(update={"outcome": outcome, "summary": _in_style(verdict, summary), "samples": samples})


def _in_style(verdict: Verdict, summary: str) -> str:
    return f"{_SIMULATED}{summary}" if verdict.simulated else summary
