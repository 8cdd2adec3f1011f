"""The model file: one zip of JSON and plain arrays. Opening it never runs code."""

import hashlib
import html
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from specwatch_drivers.atomic import write_atomically
from specwatch_drivers.errors import SpecwatchError
from specwatch_models.detection.calibration import calibrate_detector
from specwatch_models.inference.spectrum_results import examine
from specwatch_models.library.folds import folds_by_sample
from specwatch_models.model import Model, RetainedSpectra
from specwatch_models.stored import Stored

FORMAT = 2
MAX_MODEL_BYTES = 4 * 2**30

Part = TypeVar("Part", bound=Stored)


class ModelError(SpecwatchError):
    """The file is no model that this release can use."""


def save_model(
    path: str | Path, model: Model, memory: RetainedSpectra | None = None, report: str | None = None
) -> Model:
    """Write the file atomically, and give the model with that file's name and hash."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("format.json", json.dumps({"format": FORMAT}))
        _write_part(archive, "model", model)
        if memory is not None:
            _write_part(archive, "memory", memory)
        if report is not None:
            archive.writestr("report.html", report, zipfile.ZIP_DEFLATED)
    data = buffer.getvalue()
    write_atomically(Path(path), data)
    return _stamped(model, data, Path(path).name)


def load_model(path: str | Path) -> Model:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"{path.name} is too large to be a model")
        return parse_model(path.read_bytes(), path.name)
    except OSError as error:
        raise ModelError(f"the model {path} cannot be opened: {error.strerror}") from error


def parse_model(data: bytes, name: str) -> Model:
    with _opened(io.BytesIO(data), name) as archive:
        model = _from_format_1(archive, name) if _format_of(archive) == 1 else _read_part(archive, "model", Model)
        # Arrays that do not fit each other should fail now, not on a sample.
        examine(model, model.typical_spectra[:1], np.ones(1, bool))
    return _stamped(model, data, name)


def load_memory(path: str | Path) -> RetainedSpectra | None:
    with _opened(Path(path), Path(path).name) as archive:
        return _read_part(archive, "memory", RetainedSpectra) if "memory.json" in archive.namelist() else None


def load_report(path: str | Path) -> str | None:
    """The validation report that training wrote, as HTML."""
    with _opened(Path(path), Path(path).name) as archive:
        if "report.html" not in archive.namelist():
            return None
        with Path(path).open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        return naming_model(archive.read("report.html").decode(), Path(path).name, sha256)


def naming_model(report: str, name: str, sha256: str) -> str:
    """A model's file cannot hold its own hash, so its report gets that afterwards."""
    return report.replace("<!--model-->", f"<br>Model {html.escape(name)}, SHA-256 {sha256}", 1)


def _stamped(model: Model, data: bytes, name: str) -> Model:
    return model.model_copy(update={"name": name, "sha256": hashlib.sha256(data).hexdigest()})


def _write_part(archive: zipfile.ZipFile, name: str, part: Stored) -> None:
    def deposit(array: NDArray[Any]) -> str:
        member = f"{name}/{len(archive.namelist())}.npy"
        with archive.open(member, "w", force_zip64=True) as file:
            np.save(file, array, allow_pickle=False)
        return member

    archive.writestr(f"{name}.json", part.model_dump_json(context=deposit, indent=1))


def _read_part(archive: zipfile.ZipFile, name: str, kind: type[Part], text: str | None = None) -> Part:
    def fetch(member: str) -> object:
        return np.load(io.BytesIO(archive.read(member)), allow_pickle=False)

    return kind.model_validate_json(text or archive.read(f"{name}.json"), context=fetch)


def _format_of(archive: zipfile.ZipFile) -> object:
    return json.loads(archive.read("format.json"))["format"]


def _from_format_1(archive: zipfile.ZipFile, name: str) -> Model:
    """Format 1 counted false hits. Its screening models get a detector, from the spectra that they retain."""
    fields = json.loads(archive.read("model.json"))
    banned, _ = fields.pop("banned"), fields.pop("false_hits")
    model = _read_part(archive, "model", Model, json.dumps(fields))
    if not banned:
        return model
    if "memory.json" not in archive.namelist():
        raise ModelError(f"{name} keeps none of its library, which this release needs for screening: train it again")
    memory = _read_part(archive, "memory", RetainedSpectra)
    library = memory.as_library(model)
    folds = folds_by_sample(library.sample_ids, 5, labels=library.labels)
    detector = calibrate_detector(
        library, model.classes, np.isin(model.classes, banned), folds, memory.weights
    ).detector
    changes = {"banned": tuple(banned), "likeness": None, "detector": detector}
    if model.transfer is None:
        return model.model_copy(update=changes)
    allowances = (max(model.transfer.allowances, default=1),) * detector.limits.shape[1]
    transfer = model.transfer.model_copy(update={"allowances": allowances})
    return model.model_copy(update={**changes, "transfer": transfer}).widened(allowances)


@contextmanager
def _opened(file: Path | io.BytesIO, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise ModelError(f"{name} unpacks to more than any model")
            number = _format_of(archive)
            if number not in range(1, FORMAT + 1):
                raise ModelError(
                    f"{name} has model format {number}, and this release reads up to {FORMAT}: upgrade specwatch"
                )
            yield archive
    except ValidationError as error:
        first = error.errors()[0]
        raise ModelError(f"{name} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        LookupError,
        ValueError,
        TypeError,
        EOFError,
        MemoryError,
        RuntimeError,
    ) as error:
        raise ModelError(f"{name} is not a specwatch model, or is damaged: {error}") from error
