"""What the daemon adds to a verdict: the result of a control sample, and what it knows of the files around it."""

from collections.abc import Sequence

from specwatch.config.folder import Control
from specwatch.verdicts.outcomes import CLEARING, UNSETTLED, ControlResult, Outcome
from specwatch.verdicts.summary import SIMULATED, Doubt, summarise, worded
from specwatch.verdicts.verdict import ControlSettings, Verdict
from specwatch_models.library.class_names import class_key


def with_warning(verdict: Verdict, warning: str) -> Verdict:
    return verdict.model_copy(update={"warnings": [*verdict.warnings, warning]})


def with_caution(verdict: Verdict, caution: str) -> Verdict:
    """For a verdict that follows a failed or overdue control."""
    summary = SIMULATED * verdict.simulated + summarise(verdict.finding, verdict.next_step, verdict.remarks, caution)
    return with_warning(verdict, _as_sentence(caution)).model_copy(update={"summary": summary, "caution": caution})


def with_doubt(verdict: Verdict, doubt: Doubt) -> Verdict:
    """A sample that was not read in full is never cleared."""
    if verdict.outcome in CLEARING:
        return _overruled(verdict, "inconclusive", f"This sample cannot be cleared: {doubt.reason}", doubt.next_step)
    return with_warning(verdict, _as_sentence(str(doubt)))


def with_earlier_detections(verdict: Verdict, names: Sequence[str]) -> Verdict:
    """Whoever reads only what lies beside the export must not take it for all that is known."""
    if not names:
        return verdict
    detected = {sample.sample_id.casefold() for sample in verdict.samples if sample.outcome == "detected"}
    gone = [name for name in dict.fromkeys(names) if name.casefold() not in detected]
    if not gone or (detected and len(verdict.samples) == 1):
        return verdict
    listed = ", ".join(gone[:10]) + " and more" * (len(gone) > 10)
    return with_warning(
        verdict, f"An earlier verdict on this file suspected banned material in {listed}. It stays on record."
    )


def as_postponed(verdict: Verdict, cause: str) -> Verdict:
    """For a sound file that could not be judged for want of another."""
    finding = f"{verdict.file.name} cannot be judged yet: {cause}"
    return _overruled(verdict, "inconclusive", finding, "put that file back, and specwatch judges the sample again")


def as_control(verdict: Verdict, control: Control) -> Verdict:
    if verdict.settings:
        settings = verdict.settings.model_copy(update={"control": ControlSettings.model_validate(control.model_dump())})
        verdict = verdict.model_copy(update={"settings": settings})
    failure = _failure(verdict, control)
    if failure is None:
        words = worded("The control sample gave its expected result", "nothing to do", simulated=verdict.simulated)
        return verdict.model_copy(update={**words, "control": ControlResult.PASSED})
    # A blank that holds banned material is still a detection.
    outcome: Outcome = "detected" if verdict.outcome == "detected" else "out_of_spec"
    verdict = with_warning(verdict, summarise(verdict.finding, verdict.next_step, verdict.remarks))
    verdict = verdict.model_copy(update={"control": ControlResult.FAILED})
    next_step = "check the instrument and measure the control again"
    return _overruled(verdict, outcome, f"The control sample failed: {failure}", next_step)


def _failure(verdict: Verdict, control: Control) -> str | None:
    for sample in verdict.samples:
        if control.outcome and sample.outcome != control.outcome:
            return f"it is {sample.outcome}, and should be {control.outcome}"
        if sample.outcome in UNSETTLED:
            return f"it is {sample.outcome}"
        if control.label and class_key(sample.label or "") != class_key(control.label):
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


def _overruled(verdict: Verdict, outcome: Outcome, finding: str, next_step: str) -> Verdict:
    change = {"outcome": outcome, **worded(finding, next_step)}
    samples = [one.model_copy(update=change) if one.outcome == verdict.outcome else one for one in verdict.samples]
    words = worded(finding, next_step, simulated=verdict.simulated)
    return verdict.model_copy(update={"outcome": outcome, **words, "samples": samples})


def _as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
