"""Recipes from TOML files, with changes from the command line, and back to TOML."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import BaseModel, JsonValue, ValidationError

from specwatch_drivers.errors import SpecwatchError
from specwatch_models.recipes.recipe import Axis, ClassifierRecipe, QuantifierRecipe, Recipe, ValidationRecipe

MAX_RECIPE_BYTES = 2**20


class RecipeError(SpecwatchError):
    """The recipe cannot be read, or does not suit the job."""


def recipe_names() -> list[str]:
    names = (file.name for file in files(__package__).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_recipe(name: str | Path = "auto", settings: Iterable[str] = (), *, quantitative: bool = False) -> Recipe:
    """A recipe of ours by name, or a file. Each of `settings` is KEY=VALUE. `quantitative` is for a model of values.

    >>> load_recipe("feed-nirm", ["C=45"])
    """
    if not (written := _read(name)):
        raise RecipeError(f"the recipe {name} is empty")
    table = {"name": Path(name).stem, **written}
    needed, other = ("quantifier", "classifier") if quantitative else ("classifier", "quantifier")
    if other in table and needed not in table and name != "auto":
        advice = "names classes, so it cannot be used with" if quantitative else "predicts a value, so it needs"
        raise RecipeError(f"the recipe {name} {advice} --target")
    for setting in settings:
        _change(table, setting, needed)
    try:
        return Recipe.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        reason = "there is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        raise RecipeError(f"the recipe {name}, at {'.'.join(map(str, first['loc']))}: {reason}") from error


def recipe_toml(recipe: Mapping[str, JsonValue]) -> str:
    """`Model.recipe` as the text of a recipe file."""
    lines = [f"{key} = {_toml(value, tall=True)}" for key, value in recipe.items() if not isinstance(value, dict)]
    for name, section in recipe.items():
        if isinstance(section, dict):
            lines += ["", f"[{name}]", *(f"{key} = {_toml(value, tall=True)}" for key, value in section.items())]
    return "\n".join(lines) + "\n"


def _toml(value: JsonValue, *, tall: bool = False) -> str:
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key != "step")
        return "{ " + ", ".join(f"{key} = {_toml(value[key])}" for key in keys) + " }"
    if not isinstance(value, list):
        return json.dumps(value, ensure_ascii=False)
    if tall and any(item and isinstance(item, dict | list) for item in value):
        return "[\n" + "".join(f"    {_toml(item)},\n" for item in value) + "]"
    return "[" + ", ".join(map(_toml, value)) + "]"


def _read(name: str | Path) -> dict[str, Any]:
    if name in recipe_names():
        return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text("utf-8"))
    path = Path(name)
    if not path.is_file():
        raise RecipeError(f"the recipe {name} is no file, nor one of {', '.join(recipe_names())}")
    if path.stat().st_size > MAX_RECIPE_BYTES:
        raise RecipeError(f"{name} is too large to be a recipe")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"the recipe {name} is not valid TOML: {error}") from error


def _change(table: dict[str, Any], setting: str, job: str) -> None:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise RecipeError(f"--set takes KEY=VALUE, like C=45, but was given {setting}")
    path = key.split(".")
    try:
        for place in _places(table, path, job):
            place[path[-1]] = _parse_value(text)
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise RecipeError(f"--set {key}: the recipe has no such key") from error


def _places(table: dict[str, Any], path: list[str], job: str) -> list[dict[str, Any]]:
    """The tables that hold a key. A key may leave out its section, and a step goes by its name or number."""
    if len(path) == 1:
        (key,) = path
        if key in Recipe.model_fields:
            return [table]
        jobs: dict[str, type[BaseModel]] = {"classifier": ClassifierRecipe, "quantifier": QuantifierRecipe}
        for name, section in ((job, jobs[job]), ("validation", ValidationRecipe)):
            if key in section.model_fields:
                return [table.setdefault(name, {})]
        if "axis" in table and key in Axis.model_fields:
            return [table["axis"]]
        found = [step for step in _all_steps(table) if key in step]
    elif path[0] in Recipe.model_fields and path[0] != "steps":
        for name in path[:-1]:
            table = table.setdefault(name, {})
        return [table]
    else:
        (name,) = path[path[0] == "steps" : -1]
        if name.isdecimal():
            return [table["steps"][int(name)]]
        found = [step for step in _all_steps(table) if step["step"] == name]
    if not found:
        raise KeyError(path)
    return found


def _all_steps(value: object) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and isinstance(value.get("step"), str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _all_steps(item)


def _parse_value(text: str) -> object:
    """TOML, where a word needs no quotes and a list no brackets, since shells eat both."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if "," in text or text.startswith("["):
            return [_parse_value(part.strip("[] ")) for part in text.split(",")]
        return text
