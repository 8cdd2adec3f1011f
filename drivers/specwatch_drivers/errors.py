"""Errors whose message is written for the analyst."""


class SpecwatchError(Exception):
    """A fault in what the user gave us. Its message names the cause and is shown without a traceback."""


class ReadError(SpecwatchError):
    """The file is damaged or of no known format."""


class IncompleteFileError(ReadError):
    """The file ends early: it was cut, or is still being written."""


class NoSpectraError(ReadError):
    """Nothing in the file looks like a spectrum."""


class NotASampleError(ReadError):
    """The file is sound but holds no sample, like a baseline correction or a table of results."""


class ConversionError(SpecwatchError):
    """The spectra cannot be brought to the axis or units asked for."""
