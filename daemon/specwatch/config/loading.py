"""Reading a configuration, with each mistake named by its key."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from specwatch.config.configuration import Configuration
from specwatch_drivers.errors import ReadError, SpecwatchError
from specwatch_drivers.limits import require_within
from specwatch_drivers.tables.decoding import decode

_MAX_FILE_BYTES = 1 << 20


class ConfigError(SpecwatchError):
    """The configuration has a mistake."""


def load_configuration(path: Path, listen: str | None = None) -> Configuration:
    """`listen` goes over the file's `web.listen`."""
    return parse_text(configuration_text(configuration_bytes(path), path), path, listen)


def configuration_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_FILE_BYTES + 1)


def configuration_text(data: bytes, path: Path) -> str:
    try:
        require_within(len(data), _MAX_FILE_BYTES, "bytes")
        # Text that is pasted from a page or a mail brings no-break spaces along.
        return re.sub(r"(?m)^[^\"'\n]*", lambda start: start[0].replace("\xa0", " "), decode(data))
    except ReadError:
        raise ConfigError(f"{path} is no configuration file. `specwatch init DIR` writes one to start from.") from None


def parse_text(text: str, path: Path, listen: str | None) -> Configuration:
    try:
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Put a path with backslashes in 'single quotes'." if "\\" in text else ""
        raise ConfigError(f"{path} is not valid TOML: {error}.{hint}") from None
    if listen and isinstance(table.setdefault("web", {}), dict):
        table["web"]["listen"] = listen
    return parse_configuration(table, path.absolute().parent, str(path))


def parse_configuration(table: Mapping[str, Any], base: Path, source: str) -> Configuration:
    try:
        return Configuration.model_validate(table, context={"base": base})
    except ValidationError as error:
        # pydantic's own text repeats the values, and those can hold passwords.
        problems = error.errors(include_input=False)
        # A list whose only entry is wrong is also reported as too short.
        problems = [problem for problem in problems if problem["type"] != "too_short"] or problems
        lines = "".join(f"\n  {_describe(problem)}" for problem in problems)
        raise ConfigError(f"{source} has {'mistakes' if len(problems) > 1 else 'a mistake'}:{lines}") from None


def _describe(problem: Mapping[str, Any]) -> str:
    place = problem["loc"]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    message: str = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        message = f"unknown key{_suggestion(place)}"
    elif problem["type"] == "missing":
        message = "missing"
    elif problem["type"] == "tuple_type":
        message = f"write [[{key}]], with two brackets" if len(place) == 1 else 'give a list, such as ["a", "b"]'
    elif problem["type"] == "model_type":
        message = "must be a section with keys of its own"
    return f"{key}: {message}" if key else message


def _suggestion(place: tuple[str | int, ...]) -> str:
    section = tuple(part for part in place[:-1] if isinstance(part, str))
    typed = str(place[-1]).lower()
    keys = list(_keys(Configuration, ()))
    if close := difflib.get_close_matches(typed, [key[-1] for key in keys if key[:-1] == section], 1, 0.7):
        return f"; did you mean {close[0]}?"
    for key in keys:
        if key[-1] == typed:
            return f"; it belongs {'under ' + '.'.join(key[:-1]) if key[:-1] else 'at the top, before any section'}"
    return ""


def _keys(annotation: Any, place: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            key = (*place, field.alias or name)
            yield key
            yield from _keys(field.annotation, key)
    else:
        for inner in get_args(annotation):
            yield from _keys(inner, place)
