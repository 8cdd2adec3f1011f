"""A report as one HTML page that needs no other file."""

from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from specwatch_models.reporting.blocks import Section


def render_report(title: str, sections: Sequence[Section], *, notes: Sequence[str] = (), simulated: bool) -> str:
    """The notes stand above the sections."""
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("report.html").render(
        made=datetime.now().astimezone(),
        software=f"specwatch {version('specwatch')}",
        title=title,
        sections=sections,
        notes=notes,
        simulated=simulated,
    )
