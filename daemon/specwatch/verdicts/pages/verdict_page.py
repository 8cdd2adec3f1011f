"""The verdict as one self-contained page. The supervisor's page shows the same body."""

from collections import Counter

from markupsafe import Markup

from specwatch.verdicts.evidence import Evidence
from specwatch.verdicts.outcomes import CLEARING, ControlResult
from specwatch.verdicts.pages import wording
from specwatch.verdicts.pages.sample_view import view_sample
from specwatch.verdicts.pages.templating import style_sheet, templates
from specwatch.verdicts.verdict import SampleVerdict, Verdict

_MAX_ROWS, _MAX_IN_FULL, _ALL_IN_FULL = 500, 12, 3


def render_verdict(verdict: Verdict, evidence: Evidence) -> str:
    remark = " (simulated)" if verdict.simulated else ""
    path = f"{verdict.folder}/{verdict.file.name}" if verdict.folder else verdict.file.name
    title, body = f"{heading_of(verdict)}: {path}{remark}", verdict_body(verdict, evidence)
    return str(_DOCUMENT.format(title=title, style=style_sheet(), body=body, footer=f"Verdict {verdict.id}{remark}"))


def verdict_body(verdict: Verdict, evidence: Evidence) -> Markup:
    samples = verdict.gravest_first()
    in_full = samples if len(samples) <= _ALL_IN_FULL else [one for one in samples if one.outcome not in CLEARING]
    finding, step = wording.finding_and_step(verdict.finding, verdict.next_step, verdict.remarks, verdict.caution)
    body = templates().get_template("verdict.html")
    return Markup(
        body.render(
            verdict=verdict,
            evidence=evidence,
            finding=finding,
            step=step,
            heading=heading_of(verdict),
            tone=_tone_of(verdict),
            tally=Counter(sample.outcome for sample in samples),
            rows=samples[:_MAX_ROWS] if len(samples) > 1 else [],
            exemptions=_exemptions(samples),
            settings=wording.settings_in_words(verdict.settings) if verdict.settings else [],
            views=[
                view_sample(sample, _as_it_holds_for(sample, evidence))
                for sample in in_full[:_MAX_IN_FULL]
                if sample.spectra
            ],
            not_in_full=max(len(in_full) - _MAX_IN_FULL, 0),
        )
    )


def _as_it_holds_for(sample: SampleVerdict, evidence: Evidence) -> Evidence:
    return evidence.model_copy(
        update={"banned": [name for name in evidence.banned if name not in sample.exempt_spectra]}
    )


def _exemptions(samples: list[SampleVerdict]) -> list[tuple[str, str, int]]:
    """Each sample's name, a class that it may contain, and its spectra of that class. In a table, only where used."""
    found = [(one.sample_id, name, count) for one in samples for name, count in one.exempt_spectra.items()]
    return [exemption for exemption in found if exemption[2] or len(samples) == 1][:_MAX_ROWS]


def heading_of(verdict: Verdict) -> str:
    if control := verdict.control:
        detected = control == ControlResult.FAILED and verdict.outcome == "detected"
        return f"Control sample {control}{': banned material suspected' if detected else ''}"
    exempt = verdict.outcome == "not_detected" and any(any(one.exempt_spectra.values()) for one in verdict.samples)
    heading = "Cleared under an exemption" if exempt else _outcome_in_words(verdict)
    return heading + (", but see the warnings" if _clears_with_warnings(verdict) else "")


def _tone_of(verdict: Verdict) -> str:
    if verdict.control == ControlResult.PASSED:
        return "clear"
    return "unsettled" if _clears_with_warnings(verdict) else wording.tone(verdict.outcome)


def _clears_with_warnings(verdict: Verdict) -> bool:
    """After a failed control, say. A plain green tick would be all that a hurried reader saw."""
    return verdict.outcome in CLEARING and bool(verdict.warnings)


def _outcome_in_words(verdict: Verdict) -> str:
    heading = wording.HEADINGS[verdict.outcome]
    if len(verdict.samples) == 1 and (sample := verdict.samples[0]):
        if verdict.outcome == "identified":
            return f"{heading} as {sample.label}"
        if verdict.outcome == "measured" and sample.quantity and sample.value is not None:
            quantity = sample.quantity
            return f"{heading}: {quantity.name} {wording.number(sample.value)}\u00a0{quantity.unit or ''}".rstrip()
    return heading


_DOCUMENT = Markup("""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}@page {{ @bottom-left {{ content: "{footer}"; font: 9px sans-serif; }} }}
</style>
</head>
<body>
<main>
{body}
</main>
</body>
</html>
""")
