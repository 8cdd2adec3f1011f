"""The settings that hold for each sample, and their trace in its verdict."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from specwatch.judging.settings import JudgingSettings
from specwatch.judging.worklist import Worklist
from specwatch.verdicts.summary import Doubt, worded
from specwatch.verdicts.verdict import FileStamp, Listing, SampleVerdict, Settings
from specwatch_drivers.mapping import file_bytes
from specwatch_drivers.names import storable
from specwatch_models.model import Model, ModelKind


@dataclass(frozen=True)
class SampleRules:
    settings: JudgingSettings
    listing: Listing | None = None
    warnings: list[str] = field(default_factory=list)
    doubt: Doubt | None = None


def rules_for(sample_id: str, model: Model, settings: JudgingSettings, worklist: Worklist | None) -> SampleRules:
    if worklist is None:
        return SampleRules(settings)
    listing, warnings = worklist.listing(sample_id, model)
    expected = (listing.expected_identity if model.classes else None) or settings.expected_identity
    doubt = None
    if not listing.listed and expected is None and model.kind == ModelKind.IDENTIFICATION:
        doubt = Doubt("it is not on the worklist, so its identity cannot be checked", "list it, and judge it again")
    own = settings.model_copy(update={"permitted": tuple(listing.permitted), "expected_identity": expected})
    return SampleRules(own, listing, warnings, doubt)


def with_rules(sample: SampleVerdict, rules: SampleRules, model: Model) -> SampleVerdict:
    exempt = {name: sample.composition.get(name, 0) for name in rules.settings.permitted if name in model.banned}
    remarks = [
        f"{count:,} of its spectra taken as {name}, which is permitted" for name, count in exempt.items() if count
    ]
    remarks += ["not on the worklist"] if rules.listing and not rules.listing.listed and not rules.doubt else []
    words = worded(sample.finding, sample.next_step, [*sample.remarks, *remarks])
    return sample.model_copy(update={**words, "exempt_spectra": exempt, "listing": rules.listing})


def recorded_settings(
    settings: JudgingSettings, model: Model, worklist: Worklist | None = None, together: str | None = None
) -> Settings:
    unused = set() if model.banned else {"false_alarm_rate", "screening_level"}
    files = {"dark": _stamp(settings.dark), "reference": _stamp(settings.reference)}
    given = settings.model_dump(mode="json", exclude=unused)
    return Settings.model_validate({**given, **files, "worklist": worklist and worklist.stamp, "together": together})


def _stamp(path: Path | None) -> FileStamp | None:
    if path is None:
        return None
    try:
        return FileStamp(name=storable(path.name), sha256=hashlib.sha256(file_bytes(path)).hexdigest())
    except OSError:
        return FileStamp(name=storable(path.name), sha256=None)
