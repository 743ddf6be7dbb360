"""Refusals: the one way in which a rule turns a request down."""

from collections.abc import Iterable
from itertools import islice

import msgspec

_SIGNS_OF_NEWER_DATA = ("unknown field", "Invalid enum value", "of at most length")


class Refusal(Exception):
    """A request that changed nothing, with a stable code and words for the user."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        self.detail = detail


def invalid(code: str, detail: str) -> Refusal:
    return Refusal(422, code, detail)


def invalid_settings(detail: str) -> Refusal:
    return invalid("invalid_settings", detail)


def conflict(code: str, detail: str) -> Refusal:
    return Refusal(409, code, detail)


def damaged(what: str, remedy: str) -> Refusal:
    return Refusal(503, "state_damaged", f"The stored {what} is damaged. {remedy}")


def from_newer_release(what: str) -> Refusal:
    detail = f"The stored {what} was written by a newer Regretless. Upgrade this server."
    return Refusal(503, "newer_release", detail)


def unreadable(what: str, error: msgspec.DecodeError, remedy: str) -> Refusal:
    """Whole JSON with a field or a value that this release does not know is not damage."""
    is_newer = any(sign in str(error) for sign in _SIGNS_OF_NEWER_DATA)
    return from_newer_release(what) if is_newer else damaged(what, remedy)


def damaged_learner(problem: str, segment: str, reason: str) -> Refusal:
    where = f", segment {segment!r}" if segment else ""
    if segment.startswith("\t"):  # It is one of the states that all segments share.
        where = f", its {segment.strip()}"
    remedy = f"({reason}.) POST /problems/{problem}/relearn rebuilds it from the log."
    return damaged(f"learner of {problem!r}{where}", remedy)


def unknown_problem(name: str) -> Refusal:
    detail = f"There is no problem named {name!r}. Create it with PUT /problems/{name}."
    return Refusal(404, "unknown_problem", detail)


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, which stays short however many there are."""
    first = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")
