"""How PUT and PATCH change a problem's parameters, and which ones are refused."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import replace

from regretless.core import limits
from regretless.core.errors import invalid_settings
from regretless.core.parameters.space import ends_of, fault_in, index_of, span_of
from regretless.core.problems.definition import Parameter
from regretless.core.schemas.parameters import ParameterSettings

Parameters: TypeAlias = dict[str, Parameter]

_NARROWEST = 1e-280


def declared(
    current: Parameters | None, named: Mapping[str, ParameterSettings] | None
) -> Parameters | None:
    """PUT replaces each parameter that it names, and removes none."""
    if named is None:
        return current
    new = {name: _parameter(each.model_dump()) for name, each in named.items()}
    return _checked((current or {}) | new)


def amended(
    current: Parameters | None, changes: Mapping[str, ParameterSettings | None] | None
) -> Parameters | None:
    """PATCH changes only the fields that it names. Null in place of a parameter removes it."""
    if changes is None:
        return current
    parameters = dict(current or {})
    for name, change in changes.items():
        if change is None:
            parameters.pop(name, None)
        else:
            parameters[name] = _changed(parameters.get(name, Parameter()), change)
    return _checked(parameters)


def _parameter(fields: Mapping[str, Any]) -> Parameter:
    given = {field: value for field, value in fields.items() if value is not None}
    return msgspec.convert(given, Parameter)


def _changed(old: Parameter, change: ParameterSettings) -> Parameter:
    named = change.model_dump(exclude_unset=True)
    # A number that becomes a choice, or the reverse, keeps nothing.
    if (change.choices if old.choices is None else change.low) is not None:
        return _parameter(named)
    new = _parameter(msgspec.to_builtins(old) | named)
    if "start" in named or new.start is None or _fault(replace(new, start=None)):
        return new
    # An earlier start must not stand in the way of a move, so it moves along.
    if new.choices is not None:
        return replace(new, start=None) if fault_in(new, new.start) else new
    low, high = ends_of(new)
    start = min(max(float(new.start), low), high)
    return replace(new, start=round(start) if new.integer else start)


def _checked(parameters: Parameters) -> Parameters:
    if not parameters:
        raise invalid_settings("parameters: the problem needs at least one.")
    for place, (name, parameter) in enumerate(parameters.items()):
        if place == limits.PARAMETERS:
            raise invalid_settings(f"parameters.{name}: a problem has at most {place} parameters.")
        if fault := _fault(parameter):
            raise invalid_settings(f"parameters.{name}: {fault}.")
    if len(msgspec.json.encode(parameters)) > limits.PARAMETERS_BYTES:
        most = limits.PARAMETERS_BYTES // limits.KB
        raise invalid_settings(f"parameters: they take at most {most} kB. Use shorter choices.")
    return parameters


def _fault(parameter: Parameter) -> str | None:
    fault = _fault_of_range(parameter) if parameter.choices is None else _fault_of_list(parameter)
    if not fault and parameter.start is not None and (why := fault_in(parameter, parameter.start)):
        return f"its start {why}"
    return fault


def _fault_of_range(parameter: Parameter) -> str | None:
    low, high = parameter.low, parameter.high
    if low is None or high is None:
        return "give low and high, or choices"
    if low == high:
        return f'the range is empty. To hold it at one value, write "choices": [{low:.15g}]'
    if low > high:
        return f"the range is reversed: low is {low:.15g}, and high is {high:.15g}"
    if parameter.log and low <= 0:
        return f"a logarithmic range must lie above 0, and low is {low:.15g}"
    if parameter.integer and math.ceil(low) > high:
        return f"there is no integer from {low:.15g} to {high:.15g}"
    if min(high - low, span_of(parameter)[1]) < _NARROWEST:
        return "the range is too narrow to tell its values apart"
    return None


def _fault_of_list(parameter: Parameter) -> str | None:
    if parameter != Parameter(choices=parameter.choices, start=parameter.start):
        return "choices do not go with low, high, log or integer"
    if not parameter.choices:
        return "choices is empty"
    for place, choice in enumerate(parameter.choices):
        if index_of(parameter, choice) != place:
            return f"the choice {msgspec.json.encode(choice).decode()} is listed twice"
    return None
