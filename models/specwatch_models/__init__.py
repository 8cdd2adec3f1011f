"""Training and applying models. Names are imported on first use, as scikit-learn is slow to load."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from specwatch_models.estimators.bootstrap_svr import BootstrapSVR as BootstrapSVR
    from specwatch_models.estimators.incremental_svc import IncrementalSVC as IncrementalSVC
    from specwatch_models.estimators.one_vs_one_svc import OneVsOneSVC as OneVsOneSVC
    from specwatch_models.library.loading import load_library as load_library
    from specwatch_models.recipes.loading import load_recipe as load_recipe
    from specwatch_models.store import load_memory as load_memory
    from specwatch_models.training.train import train as train
    from specwatch_models.training.update import update as update
    from specwatch_models.validation.validate import validate as validate

_MODULES = {
    "BootstrapSVR": "estimators.bootstrap_svr",
    "IncrementalSVC": "estimators.incremental_svc",
    "OneVsOneSVC": "estimators.one_vs_one_svc",
    "load_library": "library.loading",
    "load_memory": "store",
    "load_recipe": "recipes.loading",
    "train": "training.train",
    "update": "training.update",
    "validate": "validation.validate",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
