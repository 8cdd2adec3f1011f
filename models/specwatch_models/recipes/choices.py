"""Kinds of value that several parts of a recipe have."""

from typing import Annotated, TypeVar

from pydantic import BeforeValidator, Field

_Value = TypeVar("_Value")
AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
# One value, or a list among which validation chooses.
Choices = Annotated[tuple[_Value, ...], AS_LIST, Field(min_length=1, max_length=200)]
Positive = Annotated[float, Field(ge=1e-12, le=1e12)]
