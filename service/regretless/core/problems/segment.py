"""What one learner has learned, and its stored form."""

from itertools import count
from typing import Any, TypeAlias
from zlib import crc32

import msgspec
from msgspec import Struct, field

from regretless.core.problems.arm_sets import Spans
from regretless.learners.codec import Format, decode_state, encode_state
from regretless.learners.interface import State, Upgrade
from regretless.learners.pooling import Tie

StateLayout: TypeAlias = Spans | str
"""What a state is laid out for: the ids of its arms, or its parameters as JSON."""


class Segment(Struct):
    learned: int
    layout: StateLayout
    state: State
    reset_at: int = 0
    """When this segment alone was last reset, if it ever was."""
    tie: Tie | None = None
    """How it stands to the other segments, if it pools with them."""
    distributions: dict[Any, Any] = {}
    """Solved distributions, so that selects between two feedbacks solve once."""
    stamp: int = field(default_factory=count().__next__)
    """Stands for `state` in the keys of other segments' `distributions`."""

    def states(self) -> tuple[State, ...]:
        return (self.state,) if self.tie is None else (self.state, self.tie)


class _Stored(Struct, array_like=True):
    format: int
    """The `state_version` of the learner that wrote it."""
    layout: StateLayout
    state: bytes
    reset_at: int = 0
    tie: tuple[int, bytes] | None = None
    """With its version."""


class _TieFormat:
    state_type = Tie
    state_version = 1
    upgrades: tuple[Upgrade, ...] = ()


TIE_FORMAT = _TieFormat()
_decode = msgspec.msgpack.Decoder(_Stored).decode


def _checksum(data: bytes) -> bytes:
    return crc32(data).to_bytes(4)


def pack(segment: Segment, format: Format) -> bytes:
    tie = (TIE_FORMAT.state_version, encode_state(segment.tie)) if segment.tie else None
    state = encode_state(segment.state)
    data = msgspec.msgpack.encode(
        _Stored(format.state_version, segment.layout, state, segment.reset_at, tie)
    )
    return _checksum(data) + data


def unpack(packed: bytes, learned: int, format: Format) -> Segment:
    """Upgrades an older state. Raises NewerState for a newer one, and ValueError for damage."""
    data = packed[4:]
    if packed[:4] != _checksum(data):
        raise ValueError("the checksum does not match")
    stored = _decode(data)
    state = decode_state(stored.state, stored.format, format)
    tie = decode_state(stored.tie[1], stored.tie[0], TIE_FORMAT) if stored.tie else None
    return Segment(learned, stored.layout, state, stored.reset_at, tie)
