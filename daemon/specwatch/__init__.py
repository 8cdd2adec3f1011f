"""specwatch from Python. Names are imported on first use, so that the command starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from specwatch.judging.judge import classify as classify
    from specwatch.judging.settings import JudgingSettings as JudgingSettings
    from specwatch.verdicts.verdict import Verdict as Verdict
    from specwatch_drivers.errors import ReadError as ReadError
    from specwatch_drivers.errors import SpecwatchError as SpecwatchError
    from specwatch_drivers.nddataset import from_nddataset as from_nddataset
    from specwatch_drivers.nddataset import to_nddataset as to_nddataset
    from specwatch_drivers.reading import read as read
    from specwatch_drivers.spectra import Spectra as Spectra
    from specwatch_models.store import load_model as load_model

__version__ = "0.2.0"
_MODULES = {
    "JudgingSettings": "specwatch.judging.settings",
    "ReadError": "specwatch_drivers.errors",
    "Spectra": "specwatch_drivers.spectra",
    "SpecwatchError": "specwatch_drivers.errors",
    "Verdict": "specwatch.verdicts.verdict",
    "classify": "specwatch.judging.judge",
    "from_nddataset": "specwatch_drivers.nddataset",
    "to_nddataset": "specwatch_drivers.nddataset",
    "load_model": "specwatch_models.store",
    "read": "specwatch_drivers.reading",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
