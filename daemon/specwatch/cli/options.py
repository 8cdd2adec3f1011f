"""Options that several commands share."""

from typing import Annotated

import typer

from specwatch_drivers.units import XUnit, YUnit

XUnitOption = Annotated[XUnit | None, typer.Option("--x-unit", help="The x unit of files that state none.")]
YUnitOption = Annotated[
    YUnit | None,
    typer.Option(
        "--y-unit",
        metavar="UNIT",
        help="The y unit of files that state none: absorbance, transmittance, percent_transmittance, "
        "reflectance, percent_reflectance, log_inverse_reflectance, kubelka_munk or counts.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
