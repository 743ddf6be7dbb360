"""Ids and version tokens. They must be unique, not secret.

They come from a generator that the system seeds once, because asking the system each time
releases the interpreter lock, and the event loop and the committer would trade it for every id.
"""

import time
from random import Random

_bits = Random().getrandbits


def decision_id() -> str:
    """In order of time, which keeps inserts at one end of the index."""
    return f"{time.time_ns() // 1_000_000:011x}{_bits(64):016x}"


def problem_id() -> int:
    """47 bits fit SQLite's six-byte integers, which every row and index entry repeats."""
    return _bits(47)


def version() -> int:
    """Never 0, which stands for nothing cached."""
    return _bits(62) + 1
