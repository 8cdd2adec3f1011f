"""What the page says of a model. It reads the file's JSON alone, which keeps NumPy out of the page's memory."""

import json
import re
import zipfile
from functools import lru_cache
from pathlib import Path

from pydantic import AliasPath, AwareDatetime, BaseModel, Field, JsonValue

from specwatch.ledger.models import model_copy
from specwatch.ledger.store import Ledger, LedgerError
from specwatch_models.library.class_names import find_class, tidy_name


class Parent(BaseModel):
    name: str
    sha256: str
    created_at: AwareDatetime


class ModelFacts(BaseModel):
    created_at: AwareDatetime
    software: str
    simulated: bool
    lineage: list[Parent]
    validation: dict[str, JsonValue]
    banned: list[str]
    recipe: str | None = Field(None, validation_alias=AliasPath("recipe", "name"))
    classes: list[str] = Field([], validation_alias=AliasPath("predictor", "classes"))
    target: str | None = Field(None, validation_alias=AliasPath("predictor", "target"))
    unit: str | None = Field(None, validation_alias=AliasPath("predictor", "unit"))

    @property
    def kind(self) -> str:
        return "quantitative" if self.target else "screening" if self.banned else "identification"

    def spelling_of(self, label: str) -> str:
        """A class as the model spells it, or a new name as it is."""
        return find_class(label, self.classes) or tidy_name(label)


def model_facts(ledger: Ledger, sha256: str) -> ModelFacts:
    return _facts(model_copy(ledger, sha256))


def model_report(ledger: Ledger, sha256: str) -> bytes | None:
    return _member(model_copy(ledger, sha256), "report.html")


def learned_sample_ids(ledger: Ledger, sha256: str) -> set[str]:
    """Those of the spectra that a model retains."""
    path = model_copy(ledger, sha256)
    member = json.loads(_member(path, "memory.json") or "{}").get("sample_ids")
    array = (_member(path, member) or b"") if member else b""
    # In NumPy's format, texts are UTF-32 of one width, after a line of header.
    header = re.search(rb"'<U([1-9]\d*)'.*\n", array[:1000])
    if header is None:
        return set()
    text, width = array[header.end() :].decode("utf-32-le", "replace"), int(header[1])
    return {text[start : start + width].rstrip("\0") for start in range(0, len(text), width)}


@lru_cache(maxsize=64)
def _facts(path: Path) -> ModelFacts:
    return ModelFacts.model_validate_json(_member(path, "model.json") or b"")


def _member(path: Path, name: str) -> bytes | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.read(name) if name in archive.namelist() else None
    except (OSError, zipfile.BadZipFile) as error:
        raise LedgerError(f"The ledger's copy of the model {path.name[:12]} is missing or damaged.") from error
