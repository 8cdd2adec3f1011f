"""The base of everything that a model file holds: JSON values and plain arrays.

The field names of these classes are the file format. Changing one needs a new format number and a migration.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo


def _fetch_array(value: object, info: ValidationInfo) -> NDArray[Any]:
    if isinstance(value, str) and info.context is not None:
        value = info.context(value)
    if not isinstance(value, np.ndarray) or value.dtype.kind not in "fiubU":
        raise ValueError("this is learned in training and cannot be set")
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        raise ValueError("an array holds values that are not finite")
    return value


def _deposit_array(value: NDArray[Any], info: SerializationInfo) -> object:
    return info.context(value) if info.context is not None else value


# In JSON an array is a name. The context of validating or dumping is a function from one to the other.
Array = Annotated[NDArray[Any], PlainValidator(_fetch_array), PlainSerializer(_deposit_array)]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
