"""What all sections of the configuration share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from specwatch.verdicts.outcomes import Outcome


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def beside_configuration(path: Path, info: ValidationInfo) -> Path:
    """Relative paths start at the configuration file, or at the working folder if there is none."""
    if not str(path).isprintable():
        raise ValueError("holds a control character; put a path with backslashes in 'single quotes'")
    base: Path = info.context["base"] if info.context else Path.cwd()
    return (base / path.expanduser()).absolute()


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _as_outcome(value: object) -> object:
    return value.strip().lower().replace(" ", "_").replace("-", "_") if isinstance(value, str) else value


ConfigPath = Annotated[Path, AfterValidator(beside_configuration)]
Name = Annotated[str, Field(min_length=1, max_length=100)]
# Seconds, minutes or hours, as the key says.
Duration = Annotated[float, Field(gt=0, le=1_000_000)]
OutcomeName = Annotated[Outcome, BeforeValidator(_as_outcome)]
# Where a list is asked for, one text will do.
OneOrMore = BeforeValidator(_as_list)
