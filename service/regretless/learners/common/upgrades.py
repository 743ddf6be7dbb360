"""Helpers for upgrades, which turn one version of a stored state into the next.

An upgrade works on plain data and never builds a `State`, so it stays right when the classes change
again. A shared part's upgrade stands beside that part, and each learner that holds it calls it.
"""

from typing import Any

import numpy as np

from regretless.learners.interface import Floats, StoredFields


def renamed(fields: StoredFields, /, **new_names: str) -> StoredFields:
    """A copy with each `old_name="new_name"` applied. Raises KeyError unless all of them fit."""
    kept = {name: value for name, value in fields.items() if name not in new_names}
    if taken := kept.keys() & new_names.values():
        raise KeyError(*taken)
    return kept | {new: fields[old] for old, new in new_names.items()}


def with_fields(fields: StoredFields, /, **added: object) -> StoredFields:
    """A copy with these fields added. Raises KeyError if it has any of them."""
    if taken := fields.keys() & added.keys():
        raise KeyError(*taken)
    return fields | added


def without(fields: StoredFields, *names: str) -> tuple[StoredFields, list[Any]]:
    """A copy without these fields, and their values. Raises KeyError unless it has them all."""
    kept = {name: value for name, value in fields.items() if name not in names}
    return kept, [fields[name] for name in names]


def as_array(packed: Any) -> Floats:
    """A stored array. An upgrade may return arrays in either form."""
    shape, data = packed
    return np.frombuffer(data, "<f8").reshape(shape)
