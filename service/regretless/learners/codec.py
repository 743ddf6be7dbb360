"""A learner's state as MessagePack: plain data that round-trips exactly."""

import math
from functools import cache
from typing import Any, Protocol

import numpy as np
from msgspec import Struct, msgpack
from msgspec.structs import astuple

from regretless.learners.common.upgrades import as_array
from regretless.learners.interface import State, Upgrade

_FLOAT = np.dtype("<f8")


class NewerState(ValueError):
    """The state is whole, but a later release wrote it."""


class Format(Protocol):
    """A kind of state, with its versions. Every learner is one; `Learner` explains the fields."""

    @property
    def state_type(self) -> type[State]: ...

    @property
    def state_version(self) -> int: ...

    @property
    def upgrades(self) -> tuple[Upgrade, ...]: ...


def _pack_array(array: Any) -> tuple[tuple[int, ...], bytes]:
    if not isinstance(array, np.ndarray) or array.dtype != _FLOAT:
        raise TypeError(f"a state holds Python scalars and float64 arrays, not {array!r}")
    return array.shape, array.tobytes()


def _unpack_array(_: type, packed: Any) -> Any:
    return as_array(packed)


_encoder = msgpack.Encoder(enc_hook=_pack_array)


@cache
def _decoder(state_type: type[State]) -> msgpack.Decoder[Any]:
    return msgpack.Decoder(state_type, dec_hook=_unpack_array)


def encode_state(state: State) -> bytes:
    return _encoder.encode(state)


def is_finite(*states: State) -> bool:
    """Whether they are free of NaN and infinity, which would spoil every later plan."""
    numbers, arrays, parts = 0.0, [np.empty(0)], list[Any](states)
    for part in parts:
        if type(part) is float:
            numbers += part * 0  # NaN for an infinity too.
        elif type(part) is np.ndarray:
            arrays.append(part)
        elif isinstance(part, Struct):
            parts += astuple(part)
        elif type(part) is tuple:
            parts += part
        elif type(part) is dict:
            parts += part.values()
    return not math.isnan(numbers) and bool(np.isfinite(np.concatenate(arrays, axis=None)).all())


def decode_state(data: bytes, version: int, format: Format) -> Any:
    """Raises NewerState, or ValueError if the fields are not exactly those of `version`."""
    if version > format.state_version:
        raise NewerState(
            f"its state has version {version}, and this release reads up to {format.state_version}"
        )
    if version < format.state_version:
        data = _upgraded(data, version, format)
    return _decoder(format.state_type).decode(data)


def _upgraded(data: bytes, version: int, format: Format) -> bytes:
    if version < 1:
        raise ValueError(f"no state has version {version}")
    fields = msgpack.decode(data)
    try:
        for step in range(version, format.state_version):
            fields = format.upgrades[step - 1](fields)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"it is not a state of version {version}: {error!r}") from error
    return _encoder.encode(fields)
