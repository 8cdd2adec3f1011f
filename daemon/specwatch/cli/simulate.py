"""`simulate`: an instrument for trying `acquire`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from specwatch.cli.console import show, show_error, show_note
from specwatch_drivers.errors import SpecwatchError
from specwatch_drivers.instruments.simulators.faults import Fault

if TYPE_CHECKING:
    from specwatch_drivers.instruments.simulators.simulator import Simulator

INSTRUMENT_NAMES = "shimadzu-uvmini-1240, shimadzu-uv-1600 or jenway-6300"


def simulate(
    name: Annotated[str, typer.Argument(metavar="INSTRUMENT", help=f"{INSTRUMENT_NAMES}.")],
    link: Annotated[Path | None, typer.Option(metavar="PATH", help="A name for the port that stays the same.")] = None,
    holder: Annotated[
        str, typer.Option(metavar="WHAT", help='In the holder: blank, "brand 1" to "brand 9", or an export.')
    ] = "brand 1",
    fault: Annotated[Fault | None, typer.Option(metavar="NAME", help=f"{', '.join(get_args(Fault))}.")] = None,
    library: Annotated[
        Path | None, typer.Option(metavar="DIR", help="First write a library of simulated wines to train on.")
    ] = None,
) -> None:
    """Start a simulated instrument, to try `acquire`. Prints the port of its pseudo-terminal."""
    import time

    from specwatch.acquisition.simulated_wines import holder_contents, write_wine_library
    from specwatch.system import on_signals
    from specwatch_drivers.instruments.simulators.terminal import SIMULATORS, on_a_port

    if name.lower() not in SIMULATORS:
        raise typer.BadParameter(f"there are simulators for {INSTRUMENT_NAMES}")
    simulator = SIMULATORS[name.lower()](holder_contents(holder))
    _set_fault(simulator, fault)
    if library:
        show_note(f"Wrote {write_wine_library(library)} simulated wines into {library}")
    on_signals(stop=sys.exit, reload=sys.exit)
    with on_a_port(simulator.answer, link) as port:
        show(port)
        show_note(f"A simulated {name} is on that port, with {holder} in its holder. Ctrl+C ends it.")
        show_note("Type what to put in: blank, brand 1 to brand 9, or an export's path. Or: fault NAME, fault none.")
        for typed in filter(None, map(str.strip, sys.stdin)):
            try:
                if typed.lower().startswith("fault "):
                    _set_fault(simulator, typed[6:].strip().lower())
                    show_note(f"The fault is now: {simulator.fault or 'none'}.")
                else:
                    simulator.holder = holder_contents(typed)
                    show_note(f"The holder now has {typed}.")
            except (SpecwatchError, OSError) as error:
                show_error(str(error))
        while True:
            time.sleep(3600)


def _set_fault(simulator: "Simulator", name: str | None) -> None:
    faults: dict[str, Fault | None] = {"none": None, **{fault: fault for fault in simulator.faults}}
    if (name or "none") not in faults:
        raise SpecwatchError(f"This instrument's faults are: {', '.join(faults)}.")
    simulator.fault = faults[name or "none"]
