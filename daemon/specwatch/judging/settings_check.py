"""Whether a folder's settings fit its model."""

from specwatch.judging.model_kinds import KIND_RULES
from specwatch.judging.settings import JudgingSettings
from specwatch.judging.units import read_dark_and_reference
from specwatch.judging.worklist import read_worklist
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.library.class_names import find_class
from specwatch_models.model import Model


def check_settings(model: Model, settings: JudgingSettings, *, read_files: bool = True) -> JudgingSettings:
    """Give the settings with class names spelled as in the model. A setting that could have no effect is an error."""
    for kind, rules in KIND_RULES.items():
        for key in rules.settings if kind != model.kind else ():
            if getattr(settings, key) not in (None, ()):
                raise SpecwatchError(f"{key} needs a {kind} model, but {model.name} is for {model.kind} work")
    permitted = tuple(_spelled(name, "permitted", model) for name in settings.permitted)
    if model.banned and set(model.banned) <= set(permitted):
        raise SpecwatchError(f"permitted names every class that {model.name} bans, so nothing could be detected")
    identity = settings.expected_identity
    if identity is not None:
        identity = _spelled(identity, "expected_identity", model)
    if read_files:
        read_dark_and_reference(settings)
        if settings.worklist and (problem := read_worklist(settings.worklist).problem):
            raise SpecwatchError(problem)
    return settings.model_copy(update={"permitted": permitted, "expected_identity": identity})


def _spelled(name: str, key: str, model: Model) -> str:
    if known := find_class(name, model.classes):
        return known
    raise SpecwatchError(f'{key}: {model.name} has no class "{name}"; it has {", ".join(model.classes) or "none"}')
