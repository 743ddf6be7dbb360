"""A learner's state as MessagePack: plain data that round-trips exactly."""

from functools import cache
from typing import Any

import numpy as np
from msgspec import msgpack

from regretless.learners.interface import S, State

_FLOAT = np.dtype("<f8")


def _pack_array(array: Any) -> tuple[tuple[int, ...], bytes]:
    if not isinstance(array, np.ndarray) or array.dtype != _FLOAT:
        raise TypeError(f"a state holds Python scalars and float64 arrays, not {array!r}")
    return array.shape, array.tobytes()


def _unpack_array(_: type, packed: Any) -> Any:
    shape, data = packed
    return np.frombuffer(data, _FLOAT).reshape(shape)


_encoder = msgpack.Encoder(enc_hook=_pack_array)


@cache
def _decoder(state_type: type[State]) -> msgpack.Decoder[Any]:
    return msgpack.Decoder(state_type, dec_hook=_unpack_array)


def encode_state(state: State) -> bytes:
    return _encoder.encode(state)


def decode_state(data: bytes, state_type: type[S]) -> S:
    state: S = _decoder(state_type).decode(data)
    return state
