"""What both clients put on the wire."""

import random
import subprocess
import sys
from datetime import datetime
from decimal import Decimal

import httpx
import numpy as np
import pytest

import regretless_client
from regretless_client import (
    BatchError,
    Decision,
    InvalidRequestError,
    NotFoundError,
    Receipt,
    UnavailableError,
    new_id,
)
from tests.client.fakes import FakeService, refusal

DECISION = Decision("p", "d1", "a")


def test_the_namespace_is_flat_and_needs_only_httpx():
    public = {name for name, value in vars(regretless_client).items() if callable(value)}
    assert public == set(regretless_client.__all__)

    program = "import sys, regretless_client.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "matplotlib", "regretless", "pydantic"}.intersection(loaded)


def test_both_clients_have_the_same_methods():
    def methods(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    assert methods(regretless_client.Client) ^ methods(regretless_client.AsyncClient) == {
        "close",
        "aclose",
    }


def test_ids_differ_even_when_the_clock_and_the_random_seed_agree(monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 0)
    ids = set()
    for _ in range(100):
        random.seed(0)
        ids.add(new_id())
    assert len(ids) == 100


def test_settings_come_from_the_environment_unless_given(connect, monkeypatch):
    monkeypatch.setenv("REGRETLESS_URL", "https://outer.invalid/prefix/")
    monkeypatch.setenv("REGRETLESS_API_KEY", "outer\n")
    service = FakeService()

    connect(handler=service).select_batch([{"problem": "p"}])
    connect("http://inner.invalid", "inner", handler=service).select_batch([{"problem": "p"}])

    assert [(str(r.url), r.headers["Authorization"]) for r in service.requests] == [
        ("https://outer.invalid/prefix/select/batch", "Bearer outer"),
        ("http://inner.invalid/select/batch", "Bearer inner"),
    ]


def test_a_name_cannot_reach_another_route(connect):
    service = FakeService(httpx.Response(204))
    client = connect(handler=service)

    client.delete_problem("a?b#c d%")
    for name in ("", "..", "other/reset"):
        with pytest.raises(InvalidRequestError, match="name"):
            client.delete_problem(name)

    assert [r.url.raw_path for r in service.requests] == [b"/problems/a%3Fb%23c%20d%25"]


def test_numpy_and_decimal_values_are_plain_numbers(connect):
    service = FakeService()
    client = connect(handler=service)

    client.feedback(DECISION, losses={"a": np.float32(0.5), "b": np.int64(0), "c": Decimal("1.5")})
    client.select("p", eligible=np.array(["a", "b"]))
    client.select("p", eligible={"b", "a"})

    assert service.items[0]["losses"] == {"a": 0.5, "b": 0, "c": 1.5}
    assert service.items[1]["eligible"] == service.items[2]["eligible"] == ["a", "b"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"loss": np.nan}, "`loss`"),
        ({"loss": 1, "metadata": object()}, "`metadata`"),
        ({"arm": "\ud800"}, "`arm`"),
        ({"occurred_at": datetime(2020, 1, 1)}, "time zone"),
    ],
)
def test_what_json_cannot_carry_is_named_and_not_sent(connect, fields, cause):
    service = FakeService()

    with pytest.raises(InvalidRequestError, match=cause):
        connect(handler=service).record("p", **fields)

    assert not service.requests


def test_batches_split_at_the_limits_of_count_and_bytes(connect):
    service = FakeService()
    client = connect(handler=service)

    many = client.select_batch({"problem": "p", "metadata": n} for n in range(10_001))
    client.select_batch([{"problem": "p", "metadata": "é" * 1_500_000}] * 3)

    assert [decision.value for decision in many] == list(range(10_001))
    assert [len(batch) for batch in service.batches] == [10_000, 1, 2, 1]
    assert client.select_batch([]) == []


def test_a_batch_retries_only_what_may_succeed_and_keeps_every_result(connect):
    refusals = {"busy": [refusal(503)], "gone": [refusal(404)]}
    service = FakeService(judge=lambda item: (refusals.get(item["unit"]) or [None]).pop())
    losses = {"fine": 1, "busy": 1, "gone": 1, "nan": float("nan")}

    with pytest.raises(BatchError, match="2 of 4") as raised:
        connect(handler=service).feedback_batch(
            {"problem": "p", "unit": unit, "loss": loss} for unit, loss in losses.items()
        )

    assert raised.value.results[:2] == [Receipt("applied")] * 2
    assert {n: type(e) for n, e in raised.value.errors.items()} == {
        2: NotFoundError,
        3: InvalidRequestError,
    }
    assert service.batches[1:] == [[service.batches[0][1]]]


def test_a_batch_stops_at_an_outage(connect):
    service = FakeService(httpx.ConnectError("refused"))

    with pytest.raises(BatchError) as raised:
        connect(handler=service, retries=0).select_batch([{"problem": "p"}] * 10_001)

    assert len(service.requests) == 1
    assert all(isinstance(result, UnavailableError) for result in raised.value.results)


def test_a_batch_that_is_too_large_for_a_proxy_is_halved(connect):
    service = FakeService(httpx.Response(413, text="Too large"))

    assert len(connect(handler=service).select_batch([{"problem": "p"}] * 4)) == 4
    assert [len(batch) for batch in service.batches] == [4, 2, 2]


def test_lists_follow_every_page(connect):
    pages = {None: (["a", "b"], "b"), "b": (["c"], None)}

    def handler(request):
        names, last = pages[request.url.params.get("after")]
        return httpx.Response(200, json={"problems": [{"name": n} for n in names], "next": last})

    assert [entry["name"] for entry in connect(handler=handler).list_problems()] == ["a", "b", "c"]
