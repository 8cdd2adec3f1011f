"""How long an instrument may take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Deadlines:
    """In seconds. No maker's figures are known, so these are generous."""

    reply: float = 5
    # For a reply that an instrument may leave out. Each command can cost this much.
    optional_reply: float = 1
    # A change of mode or wavelength.
    move: float = 60
    scan: float = 20 * 60
    # Said to take ten minutes or longer on a UVmini.
    baseline: float = 40 * 60
