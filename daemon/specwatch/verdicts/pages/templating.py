"""Jinja, as the verdict's page and the supervisor's page both use it."""

from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from specwatch.verdicts.pages import wording

_FILTERS: dict[str, Any] = {
    "counted": wording.counted,
    "grouped": "{:,}".format,
    "number": wording.number,
    "one_in": wording.one_in,
    "percent": wording.percent,
    "tone": wording.tone,
    "with_zone": wording.with_zone,
}


class _CompiledTemplates(FileSystemBytecodeCache):
    """Spares each new process the compiling. A full disk or a damaged entry must cost no more than that."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def templates() -> Environment:
    return prepared(Environment(loader=PackageLoader(__package__), auto_reload=False))


def prepared(environment: Environment) -> Environment:
    environment.autoescape = environment.trim_blocks = environment.lstrip_blocks = True
    environment.undefined = StrictUndefined
    environment.filters.update(_FILTERS)
    # Jinja refuses a temporary folder that is not this user's alone.
    with suppress(OSError, RuntimeError):
        environment.bytecode_cache = _CompiledTemplates()
    return environment


@cache
def style_sheet() -> Markup:
    return Markup(files(__package__).joinpath("verdict.css").read_text(encoding="utf-8"))
