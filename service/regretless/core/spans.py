"""Sets of arm ids as spans: (0, 3, 7, 8) is 0, 1, 2 and 7. "All 1,000 arms" is two numbers."""

from typing import TypeAlias

import numpy as np

from regretless.learners.interface import Positions

Spans: TypeAlias = tuple[int, ...]


def to_spans(ids: Positions) -> Spans:
    edges: list[int] = []
    for arm_id in ids.tolist():
        if edges and edges[-1] == arm_id:
            edges[-1] += 1
        else:
            edges += (arm_id, arm_id + 1)
    return tuple(edges)


def from_spans(spans: Spans) -> Positions:
    pairs = zip(spans[::2], spans[1::2], strict=True)
    return np.array([each for start, stop in pairs for each in range(start, stop)], np.intp)


def span_size(spans: Spans) -> int:
    return sum(spans[1::2]) - sum(spans[::2])
