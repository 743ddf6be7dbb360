"""Batch requests: splitting at the service's limits, and keeping one item's failure to itself."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from regretless_client._bodies import Body, as_fields
from regretless_client._errors import (
    BatchError,
    InvalidRequestError,
    RegretlessError,
    UnavailableError,
    error_for,
)
from regretless_client._exchange import (
    MALFORMED,
    Item,
    Plan,
    RetryBudget,
    Route,
    Send,
    attempt,
    malformed_reply,
    read,
    require_echo,
    retry_after,
)
from regretless_client._replies import Json, Receipt, parse_decision, parse_receipt

T = TypeVar("T")

MAX_ITEMS = 10_000
MAX_BYTES = 8_000_000
_OPENING, _CLOSING = b'{"requests":[', b"]}"
SKIPPED = Receipt("skipped")
SELECT = Route("/select", parse_decision)
FEEDBACK = Route("/feedback", parse_receipt)
RESTORE = Route("/restore", parse_receipt)


def send_one(route: Route[T], body: Body, budget: RetryBudget) -> Plan[T]:
    item = Item(route, body, budget.deadline)
    while True:
        try:
            reply: T = yield item
        except UnavailableError as error:
            yield budget.pause_after(error)
        else:
            return reply


def count_that_fit(bodies: Iterable[Body]) -> int:
    """How many of the first bodies fit in one request. An oversized body goes alone."""
    count, size = 0, len(_OPENING + _CLOSING)
    for body in bodies:
        size += len(body.content) + 1
        if count == MAX_ITEMS or (count and size > MAX_BYTES):
            break
        count += 1
    return count


def attempt_batch(
    route: Route[T], bodies: Sequence[Body], deadline: float
) -> Plan[list[T | RegretlessError]]:
    """Send the bodies once, and give each its reply or its error."""
    content = _OPENING + b",".join([body.content for body in bodies]) + _CLOSING
    try:
        response = yield from attempt(Send("POST", f"{route.path}/batch", deadline, content))
        pause = retry_after(response)
        answered = read(response, lambda reply: list(zip(bodies, reply["results"], strict=True)))
        return [_result(route, body, reply, pause) for body, reply in answered]
    except RegretlessError as error:
        if len(bodies) == 1 or error.status not in (400, 413, 422):
            return [error] * len(bodies)
        # Try each half on its own: one bad item can get the whole batch refused, and a proxy may
        # have a lower limit on size.
        half = len(bodies) // 2
        first = yield from attempt_batch(route, bodies[:half], deadline)
        return first + (yield from attempt_batch(route, bodies[half:], deadline))


def _result(route: Route[T], body: Body, reply: Json, pause: float) -> T | RegretlessError:
    """One item's result or error.

    Raises if the reply belongs to another request, since the rest of the batch is then in doubt.
    """
    try:
        failure = reply.get("error")
        if failure is None:
            return route.parse(require_echo(reply, body.echo))
        error = error_for(failure["status"], failure["code"], failure["detail"])
    except MALFORMED:
        return malformed_reply()
    if isinstance(error, UnavailableError):
        error.retry_after = pause
    return error


def send_all(
    route: Route[T],
    to_body: Callable[[Mapping[str, Any]], Body | None],
    requests: Iterable[Mapping[str, Any]],
    new_budget: Callable[[], RetryBudget],
) -> Plan[list[T]]:
    """Send any number of requests in order, as batches that each have their own retry budget."""
    results: list[Any] = []
    bodies: dict[int, Body] = {}
    for position, request in enumerate(requests):
        results.append(SKIPPED)
        try:
            if (body := to_body(as_fields(request))) is not None:
                bodies[position] = body
        except InvalidRequestError as error:
            results[position] = error

    outage: UnavailableError | None = None
    for part in _parts(bodies):
        # The service is down, so do not wait out another timeout for each remaining part.
        if outage:
            for position in part:
                results[position] = outage
            continue
        try:
            yield from _send_part_with_retries(route, part, results, new_budget())
        except UnavailableError as error:
            if all(isinstance(results[position], UnavailableError) for position in part):
                outage = error

    if failed := [n for n, result in enumerate(results) if isinstance(result, RegretlessError)]:
        raise BatchError(
            f"{len(failed)} of {len(results)} items failed. Item {failed[0]}: {results[failed[0]]}",
            results,
        )
    return results


def _parts(bodies: Mapping[int, Body]) -> Iterator[dict[int, Body]]:
    positions, start = list(bodies), 0
    while count := count_that_fit(
        bodies[position] for position in positions[start : start + MAX_ITEMS]
    ):
        yield {position: bodies[position] for position in positions[start : start + count]}
        start += count


def _send_part_with_retries(
    route: Route[T], part: dict[int, Body], results: list[Any], budget: RetryBudget
) -> Plan[None]:
    while True:
        replies = yield from attempt_batch(route, list(part.values()), budget.deadline)
        for position, reply in zip(part, replies, strict=True):
            results[position] = reply
        part = {n: body for n, body in part.items() if isinstance(results[n], UnavailableError)}
        if not part:
            return
        yield budget.pause_after(results[next(iter(part))])
