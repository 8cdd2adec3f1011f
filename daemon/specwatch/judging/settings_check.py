"""Whether a folder's settings fit its model."""

from collections.abc import Sequence

from specwatch.judging.settings import JudgingSettings
from specwatch.judging.units import read_dark_and_reference
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.model import Model


def check_settings(model: Model, settings: JudgingSettings, *, read_files: bool = True) -> JudgingSettings:
    """Give the settings with class names spelled as in the model. A setting that could have no effect is an error."""
    for key, kind in (
        ("permitted", "screening"),
        ("lower_limit", "quantitative"),
        ("upper_limit", "quantitative"),
    ):
        if getattr(settings, key) not in (None, ()) and model.kind != kind:
            raise SpecwatchError(f"{key} needs a {kind} model, but {model.name} is for {model.kind} work")
    permitted = tuple(_spelled(name, model.classes, "permitted", model) for name in settings.permitted)
    if model.banned and set(model.banned) <= set(permitted):
        raise SpecwatchError(f"permitted names every class that {model.name} bans, so nothing could be detected")
    identity = settings.expected_identity
    if identity is not None:
        identity = _spelled(identity, model.classes, "expected_identity", model)
    if read_files:
        read_dark_and_reference(settings)
    return settings.model_copy(update={"permitted": permitted, "expected_identity": identity})


def _spelled(name: str, classes: Sequence[str], key: str, model: Model) -> str:
    for known in classes:
        if known.casefold() == name.strip().casefold():
            return known
    raise SpecwatchError(f'{key}: {model.name} has no class "{name}"; it has {", ".join(classes) or "none"}')
