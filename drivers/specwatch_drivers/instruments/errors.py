"""What can go wrong in a measurement."""

from specwatch_drivers.errors import SpecwatchError


class InstrumentError(SpecwatchError):
    """The measurement failed, and nothing of it is kept."""


class RequestError(InstrumentError):
    """The instrument cannot do what is asked. Found before anything is sent."""


class PortError(InstrumentError):
    """The port does not open, or has gone."""


class SilenceError(InstrumentError):
    """A deadline passed."""


class RefusalError(InstrumentError):
    """The instrument refused a command or broke it off."""


class GarbageError(InstrumentError):
    """What arrived is not what the protocol allows."""

    def __init__(self, received: bytes, expected: str) -> None:
        super().__init__(
            f"The instrument sent garbage: {repr(received[:40])[1:]} where {expected} was due. "
            "Check the cable, and that the driver is the one for this instrument."
        )


class ScanError(InstrumentError):
    """The scan is short, or is not the one asked for."""


class SaturationError(InstrumentError):
    """A reading is at the end of the instrument's scale."""


class BlankError(InstrumentError):
    """The blank is missing, old, or does not read like a blank."""


class StoppedError(InstrumentError):
    """The program was told to stop."""
