"""With a fallback, a select raises only for the caller's own mistakes."""

import httpx
import numpy as np
import pytest

from regretless_client import ConflictError, InvalidRequestError, RegretlessError
from tests.client.fakes import FakeService, refusal


def test_it_stands_in_when_the_arms_cannot_be_served(connect, server, name):
    client = connect(server.url, server.key)
    client.put_problem(name, {"main": {}, "canary": {"max_share": 0.05}})

    for paused, code in [("main", "shares_infeasible"), ("canary", "no_eligible_arms")]:
        client.patch_problem(name, arms={paused: {"paused": True}})
        decision = client.select(name, fallback="main")

        assert (decision.arm, decision.is_fallback) == ("main", True)
        with pytest.raises(ConflictError, match=code):
            client.select(name)


def test_the_real_services_refusals_of_mistakes_are_raised(connect, server, name):
    client = connect(server.url, server.key)
    client.put_problem(name, ["a", "b"])
    client.select(name, decision_id="used")
    mistakes = {
        "unknown_problem": lambda: client.select(f"{name}-typo", fallback="a"),
        "unknown_arm": lambda: client.select(name, eligible=["typo"], fallback="a"),
        "unexpected_context": lambda: client.select(name, context={"x": 1}, fallback="a"),
        "invalid_request": lambda: client.select(name, segmnet="de", fallback="a"),
        "decision_conflict": lambda: client.select(
            name, decision_id="used", segment="de", fallback="a"
        ),
        "body_too_large": lambda: client.select(name, metadata="x" * 9_000_000, fallback="a"),
        "unauthorized": lambda: connect(server.url, "wrong").select(name, fallback="a"),
        "not_found": lambda: connect(f"{server.url}/typo", server.key).select(name, fallback="a"),
    }

    for code, mistake in mistakes.items():
        with pytest.raises(RegretlessError) as raised:
            mistake()
        assert raised.value.code == code


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (422, "too_many_segments"),
        (413, "reply_too_large"),
        (503, "state_damaged"),
        (500, "internal_error"),
        (409, "from_a_later_release"),
    ],
)
def test_it_stands_in_for_a_refusal_that_comes_from_the_services_state(connect, status, code):
    client = connect(handler=FakeService(judge=lambda item: refusal(status, code)))

    assert client.select("p", fallback="b").arm == "b"


@pytest.mark.parametrize("status", [200, 302, 400, 401, 403, 404, 405, 407, 413, 422, 431, 502])
@pytest.mark.parametrize("text", ["<html>", '{"code": "forbidden", "detail": "A gateway."}'])
def test_it_stands_in_for_whatever_answers_in_the_services_place(connect, status, text):
    client = connect(handler=lambda request: httpx.Response(status, text=text))

    assert client.select("p", fallback="b").arm == "b"


def test_it_stands_in_when_a_transport_breaks(connect):
    client = connect(handler=FakeService(OSError("no file descriptors")))

    assert client.select("p", fallback="b").arm == "b"


@pytest.mark.parametrize(
    ("fallback", "value"),
    [
        (["a", "b"], {"a": 1, "b": 2}),
        (["a", "b"], [1]),
        (["a", "b"], [1, 2, 3]),
        (["a", "b"], "xy"),
        (["a", "b"], 7),
        ({"a", "b"}, [1, 2]),
        ({"a": 1}, 2),
        ([["a"]], None),
    ],
)
def test_a_wrong_fallback_is_refused_before_any_outage(connect, fallback, value):
    service = FakeService()

    with pytest.raises(InvalidRequestError, match="`fallback"):
        connect(handler=service).select("p", fallback=fallback, fallback_value=value)

    assert not service.requests


def test_a_fallback_takes_the_forms_that_arms_do(connect):
    client = connect(handler=lambda request: httpx.Response(500))

    slate = client.select("p", fallback=np.array([2, 1]), fallback_value=np.array([20, 10]))

    assert client.select("p", fallback=0).arm == "0"
    assert [(choice.arm, choice.value) for choice in slate.choices] == [("2", 20), ("1", 10)]


@pytest.mark.parametrize("left", [0, -0.2])
def test_a_timeout_that_is_used_up_gives_the_fallback_and_sends_nothing(
    connect, server, name, left
):
    client = connect(server.url, server.key)
    client.put_problem(name, ["a", "b"])

    assert client.select(name, fallback="a", timeout=left).is_fallback
    assert client.report(name)["counts"]["decisions"] == 0
