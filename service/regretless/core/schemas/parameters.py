"""Parameters as callers declare them, and a value for each."""

from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter

from regretless.core import limits
from regretless.core.schemas.fields import Body, Label, Number

Scalar: TypeAlias = bool | int | float | str
Point: TypeAlias = dict[str, Scalar]
"""A value for each parameter, by name."""

_is_scalar = TypeAdapter(
    bool | Number | Label, config=Body.model_config
).validator.isinstance_python


def _scalar(value: Any) -> Any:
    # Not a union, which would report one fault for each of its types.
    if not _is_scalar(value):
        raise ValueError(
            f"must be true, false, a finite number within ±{limits.MAGNITUDE:g}, "
            f"or printable text of 1 to {limits.LABEL} characters"
        )
    return value


def _few(by_name: Any) -> Any:
    if isinstance(by_name, dict):
        names = [name for name, each in by_name.items() if each is not None]
        if len(names) > limits.PARAMETERS:
            raise ValueError(
                f"a problem has at most {limits.PARAMETERS} parameters, "
                f"and {names[limits.PARAMETERS][: limits.LABEL]!r} is one more"
            )
    return by_name


_Scalar = Annotated[Scalar, PlainValidator(_scalar, json_schema_input_type=bool | float | str)]
_Choices = Annotated[list[_Scalar], Field(max_length=limits.CHOICES, fail_fast=True)]


class ParameterSettings(Body):
    """Either `low` and `high`, which are both included, or `choices`."""

    low: Number | None = None
    high: Number | None = None
    log: bool | None = None
    """Search by ratios, and not by differences. `low` must be above 0."""
    integer: bool | None = None
    choices: _Choices | None = None
    start: _Scalar | None = None
    """Where to begin, such as today's value in production."""


Parameters = Annotated[dict[Label, ParameterSettings], BeforeValidator(_few)]
ParameterChanges = Annotated[dict[Label, ParameterSettings | None], BeforeValidator(_few)]
Values = Annotated[dict[Label, _Scalar], BeforeValidator(_few)]
# A decision can know as many parameters again, if they were all replaced after it was made.
Slopes = Annotated[dict[Label, Number], Field(max_length=2 * limits.PARAMETERS)]
