"""Every operation of the API, written once as a plan that either client can run."""

import logging
import math
import os
import time
from collections.abc import Iterable, Mapping
from datetime import date
from functools import partial
from typing import Any, Literal, Unpack
from urllib.parse import quote

import httpx

from regretless_client import _bodies
from regretless_client._batches import FEEDBACK, RESTORE, SELECT, SKIPPED, send_all, send_one
from regretless_client._errors import (
    InvalidRequestError,
    RegretlessError,
    is_callers_mistake,
    timed_out,
)
from regretless_client._exchange import Plan, RetryBudget, Send, attempt, read, send_with_retries
from regretless_client._fallback import fallback_decision
from regretless_client._fields import (
    Arms,
    FeedbackOptions,
    FeedbackRequest,
    Keyed,
    LogFilter,
    Name,
    ProblemChanges,
    ProblemSettings,
    RoundOptions,
    RoundRequest,
    Seconds,
    SelectOptions,
    SelectRequest,
    Void,
)
from regretless_client._replies import Decision, Json, Problem, Receipt, Segment

logger = logging.getLogger("regretless_client")

DEFAULT_URL = "http://127.0.0.1:8000"
# With a fallback, pause only long enough for one more try after a stale connection: such a caller
# prefers not to wait.
_PAUSE_WITH_FALLBACK = 0.025


class Core:
    """A client's settings and operations, with no I/O."""

    def __init__(
        self,
        url: str | None,
        api_key: str | None,
        timeout: Seconds,
        bulk_timeout: Seconds,
        retries: int | None,
    ) -> None:
        self.base_url = _parse_url(url or os.environ.get("REGRETLESS_URL") or DEFAULT_URL)
        self.url = str(self.base_url.copy_with(userinfo=b"")).rstrip("/")
        self.headers = _headers(api_key)
        self._timeout = _seconds(timeout)
        self._bulk_timeout = _seconds(bulk_timeout)
        self._retries = math.inf if retries is None else retries

    def retry_budget(
        self, timeout: Seconds | None = None, *, has_fallback: bool = False
    ) -> RetryBudget:
        deadline = time.monotonic() + (self._timeout if timeout is None else _seconds(timeout))
        return RetryBudget(
            deadline, self._retries, _PAUSE_WITH_FALLBACK if has_fallback else math.inf
        )

    def _bulk_retry_budget(self) -> RetryBudget:
        return self.retry_budget(self._bulk_timeout)

    def select(
        self,
        problem: Name,
        *,
        fallback: Name | Iterable[Name] | Mapping[str, Any] | None = None,
        fallback_value: Any = None,
        timeout: Seconds | None = None,
        **options: Unpack[SelectOptions],
    ) -> Plan[Decision]:
        """Choose an arm, or a value for each parameter.

        When the service gives no decision, the `fallback` arm and `fallback_value` are returned
        within the timeout, with `is_fallback` set. For a slate or a duel, both are lists. For
        parameters, `fallback` maps each to its value. A mistake in the request is still raised.
        """
        body = _bodies.select_body({"problem": problem, **options})
        stand_in = fallback_decision(problem, fallback, fallback_value)
        try:
            if stand_in is not None and _is_used_up(timeout):
                raise timed_out()
            retry_budget = self.retry_budget(timeout, has_fallback=stand_in is not None)
            return (yield from send_one(SELECT, body, retry_budget))
        except Exception as error:
            if stand_in is None or is_callers_mistake(error):
                raise
            logger.warning("Using the fallback for %r: %s", problem, error)
            return stand_in

    def feedback(
        self,
        decision: Decision | Name,
        /,
        *,
        timeout: Seconds | None = None,
        **options: Unpack[FeedbackOptions],
    ) -> Plan[Receipt]:
        """Report the outcome of a `Decision`, or of a named problem's `decision_id` or `unit`."""
        body = _bodies.feedback_body(_bodies.feedback_request(decision, options))
        if body is None:
            return SKIPPED
        return (yield from send_one(FEEDBACK, body, self.retry_budget(timeout)))

    def record(
        self, problem: Name, *, timeout: Seconds | None = None, **options: Unpack[RoundOptions]
    ) -> Plan[Receipt]:
        """Report a round that had no select: forecasters' scores, history or a shadow trial."""
        body = _bodies.round_body({"problem": problem, **options})
        return send_one(FEEDBACK, body, self.retry_budget(timeout))

    def report_quietly(self, decision: Decision, loss: Seconds, timeout: Seconds) -> Plan[None]:
        try:
            yield from self.feedback(decision, loss=loss, timeout=timeout)
        except Exception as error:  # The caller's own result or exception matters more.
            logger.warning("Could not report the timing of %r: %s", decision, error)

    def select_batch(self, requests: Iterable[SelectRequest]) -> Plan[list[Decision]]:
        """Make any number of selects. If some fail, `BatchError.results` still has the others."""
        return send_all(SELECT, _bodies.select_body, requests, self._bulk_retry_budget)

    def feedback_batch(self, requests: Iterable[FeedbackRequest]) -> Plan[list[Receipt]]:
        """Report any number of outcomes. If some fail, `BatchError.results` says which."""
        return send_all(FEEDBACK, _bodies.feedback_body, requests, self._bulk_retry_budget)

    def record_batch(self, requests: Iterable[RoundRequest]) -> Plan[list[Receipt]]:
        """Report any number of rounds that had no select."""
        return send_all(FEEDBACK, _bodies.round_body, requests, self._bulk_retry_budget)

    def restore_batch(self, problem: Name, records: Iterable[Json]) -> Plan[list[Receipt]]:
        """Put records of a log, as `decisions` gives them, into this problem as they were."""
        to_body = partial(_bodies.restore_body, problem)
        return send_all(RESTORE, to_body, records, self._bulk_retry_budget)

    def put_problem(
        self, name: Name, arms: Arms | None = None, **settings: Unpack[ProblemSettings]
    ) -> Plan[Problem]:
        """Create a problem with `arms` or `parameters`, or update it. Safe at every start-up."""
        body = settings if arms is None else {"arms": arms, **settings}
        return _as_problem(name, self._call("PUT", _path(name), body=body))

    def get_problem(self, name: Name, *, segment: Name | None = None) -> Plan[Problem]:
        """A problem's settings, and what it or one of its segments has learned."""
        return _as_problem(name, self._call("GET", _path(name), query={"segment": segment}))

    def patch_problem(self, name: Name, **changes: Unpack[ProblemChanges]) -> Plan[Problem]:
        """Change only what is named: add, pause or remove arms, or alter settings."""
        return _as_problem(name, self._call("PATCH", _path(name), body=changes))

    def conclude(self, name: Name, winner: Name | None = None) -> Plan[Problem]:
        """End an experiment by sending everyone to one arm: by default, the verdict's winner."""
        body = {} if winner is None else {"winner": winner}
        return _as_problem(name, self._call("POST", f"{_path(name)}/conclude", body=body))

    def reset_problem(self, name: Name, segment: Name | None = None) -> Plan[Problem]:
        """Forget what was learned, in every segment or in the one named, and keep the log."""
        path, body = f"{_path(name)}/reset", _bodies.reset_request(segment)
        return _as_problem(name, self._call("POST", path, body=body, repeatable=False, bulk=True))

    def relearn_problem(
        self, name: Name, *, void: Void | None = None, since: date | str | None = None
    ) -> Plan[Problem]:
        """Start rebuilding the learners from the log. `relearning` is None once that is done.

        `void` first marks decisions as never to be learned or reported. That cannot be undone.
        """
        path, body = f"{_path(name)}/relearn", _bodies.relearn_request(void, since)
        return _as_problem(name, self._call("POST", path, body=body, bulk=True))

    def delete_problem(self, name: Name) -> Plan[None]:
        """Delete a problem, with its learning and its log."""
        yield from self._call("DELETE", _path(name), repeatable=False, bulk=True)

    def list_problems(self) -> Plan[list[Json]]:
        """A summary of every problem that the key may see."""
        return self._every_page("/problems", "problems")

    def list_segments(self, name: Name) -> Plan[list[Segment]]:
        """Every segment of a problem that has learned something."""
        entries = yield from self._every_page(f"{_path(name)}/segments", "segments")
        return [Segment(entry["segment"], entry["learned"]) for entry in entries]

    def report(
        self, name: Name, *, baseline: Name | None = None, **filters: Unpack[LogFilter]
    ) -> Plan[Json]:
        """Estimates for each arm, the gain over an even split or a `baseline` arm, and regret."""
        query = {"baseline": baseline, **filters}
        response = yield from self._call("GET", f"{_path(name)}/report", query=query, bulk=True)
        return read(response, dict, {"problem": _name(name)})

    def open_log(
        self, name: Name, format: Literal["jsonl", "csv"], settings: bool, filters: LogFilter
    ) -> Plan[httpx.Response]:
        query = {"format": format, "settings": "true" if settings else None, **filters}
        return self._call("GET", f"{_path(name)}/decisions", query=query, bulk=True, stream=True)

    def evaluate_flag(self, name: Name, context: Keyed) -> Plan[Json]:
        """Evaluate a problem as an OpenFeature flag. `context` needs a `targetingKey`."""
        path = _path(name, "/ofrep/v1/evaluate/flags")
        response = yield from self._call("POST", path, body=_bodies.flag_request(context))
        return read(response, dict, {"key": _name(name)})

    def evaluate_flags(self, context: Keyed) -> Plan[list[Json]]:
        """Every problem as an OpenFeature flag. This makes no decisions."""
        path = "/ofrep/v1/evaluate/flags"
        response = yield from self._call("POST", path, body=_bodies.flag_request(context))
        return read(response, lambda reply: list(reply["flags"]))

    def metrics(self) -> Plan[str]:
        """The service's metrics, in Prometheus's text format."""
        return (yield from self._call("GET", "/metrics")).text

    def is_alive(self) -> Plan[bool]:
        """Whether the service answers, asked once."""
        return self._probe("/healthz")

    def is_ready(self) -> Plan[bool]:
        """Whether the service answers and reaches its database, asked once."""
        return self._probe("/readyz")

    def _probe(self, path: str) -> Plan[bool]:
        try:
            response = yield from attempt(Send("GET", path, self.retry_budget().deadline))
            return read(response, lambda reply: bool(reply["status"] == "ok"))
        except RegretlessError:
            return False

    def _every_page(self, path: str, field: str) -> Plan[list[Json]]:
        entries: list[Json] = []
        after = None
        while True:
            response = yield from self._call("GET", path, query={"after": after})
            page, after = read(response, lambda reply: (reply[field], reply["next"]))
            entries += page
            if after is None:
                return entries

    def _call(
        self,
        method: str,
        path: str,
        *,
        body: Mapping[str, Any] | None = None,
        query: Mapping[str, Any] | None = None,
        repeatable: bool = True,
        bulk: bool = False,
        stream: bool = False,
    ) -> Plan[httpx.Response]:
        retry_budget = self._bulk_retry_budget() if bulk else self.retry_budget()
        content = None if body is None else _bodies.encode(_bodies.converted(body))
        send = Send(method, path, retry_budget.deadline, content, _query(query or {}), stream)
        return send_with_retries(send, retry_budget, repeatable=repeatable)


def _as_problem(name: Name, call: Plan[httpx.Response]) -> Plan[Problem]:
    return read((yield from call), Problem.parse, {"name": _name(name)})


def _name(problem: Name) -> str:
    name = _bodies.convert("problem", problem)
    # Servers decode the path before they route it, so "/" or ".." would reach another route.
    if not isinstance(name, str) or "/" in name or not name.strip("."):
        raise InvalidRequestError(
            f"{name!r} is not a problem's name. Use letters, digits, '.', '_' and '-'.",
            "invalid_name",
        )
    return name


def _path(name: Name, collection: str = "/problems") -> str:
    return f"{collection}/{quote(_name(name), safe='', errors='replace')}"


def _query(parameters: Mapping[str, Any]) -> dict[str, str]:
    return _bodies.with_api_names(_bodies.given(parameters))


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        # The URL is not quoted, since it may hold a password or be a misplaced key.
        raise InvalidRequestError(f"The service's URL must look like {DEFAULT_URL}.", "invalid_url")
    return url


def _headers(api_key: str | None) -> dict[str, str]:
    key = (os.environ.get("REGRETLESS_API_KEY", "") if api_key is None else api_key).strip()
    # Checked here, because httpx's own error would show the key.
    if not (key.isascii() and key.isprintable()):
        raise InvalidRequestError("The API key has a character that no key has.", "invalid_key")
    return {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {key}"} if key else {}
    )


def _is_used_up(timeout: Seconds | None) -> bool:
    """A timeout that is the time left until the caller's own deadline can be 0 or less."""
    seconds = timeout if timeout is None else _bodies.convert("timeout", timeout)
    return isinstance(seconds, int | float) and seconds <= 0


def _seconds(timeout: Seconds) -> float:
    seconds = _bodies.convert("timeout", timeout)
    if not (isinstance(seconds, int | float) and 0 < seconds < 1e6):
        raise InvalidRequestError(
            f"A timeout is a number of seconds between 0 and a million, not {timeout}.",
            "invalid_timeout",
        )
    return seconds
