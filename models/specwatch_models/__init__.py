"""Judging spectra. The estimators are imported on first use, as scikit-learn is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from specwatch_models.estimators.bootstrap_svr import BootstrapSVR
    from specwatch_models.estimators.incremental_svc import IncrementalSVC
    from specwatch_models.estimators.one_vs_one_svc import OneVsOneSVC

__all__ = ["BootstrapSVR", "IncrementalSVC", "OneVsOneSVC"]
_MODULES = {"BootstrapSVR": "bootstrap_svr", "IncrementalSVC": "incremental_svc", "OneVsOneSVC": "one_vs_one_svc"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators.{_MODULES[name]}"), name)
