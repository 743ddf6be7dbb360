"""Both clients, against a real server."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import httpx
import numpy as np
import pytest

from regretless_client import (
    AccessError,
    BatchError,
    Client,
    ConflictError,
    InvalidRequestError,
    NotFoundError,
    Receipt,
    Segment,
)


@pytest.fixture
def client(connect, server):
    return connect(server.url, server.key)


def test_it_learns_the_better_arm(client, name):
    client.put_problem(name, {"good": {"value": {"size": 1}}, "bad": {}}, seed=1)

    for _ in range(10):
        decisions = client.select_batch([{"problem": name}] * 30)
        client.feedback_batch({"decision": d, "loss": np.int8(d.arm == "bad")} for d in decisions)
    decision = client.select(name, eligible=["good"], include_distribution=True)

    assert client.get_problem(name).distribution["good"] > 0.8
    assert (decision.arm, decision.value, decision.distribution["good"]) == ("good", {"size": 1}, 1)
    assert not decision.is_fallback


def test_a_problems_life(client, name):
    client.put_problem(name, ["a", "b"], range=(0, 1), clip=True)
    patched = client.patch_problem(
        name, add_arms=["c"], arms={"a": {"paused": True}}, remove_arms=["b"]
    )
    decision = client.select(name, segment="de & fr", unit="ann")

    assert list(patched.arms) == ["a", "c"]
    assert decision.arm == "c"
    assert client.select(name, unit="ann").assignment == "repeated"
    assert client.feedback(name, unit="ann", loss=5) == Receipt("applied", clipped=True)
    assert client.list_segments(name) == [Segment("de & fr", 1)]
    assert client.get_problem(name, segment="de & fr").learned == 1
    assert name in [entry["name"] for entry in client.list_problems()]

    client.reset_problem(name)
    assert client.get_problem(name, segment="de & fr").learned == 0
    client.delete_problem(name)
    with pytest.raises(NotFoundError, match=name):
        client.select(name)


def test_resetting_a_segment_leaves_the_others(client, name):
    client.put_problem(name, ["a", "b"])
    client.record_batch({"problem": name, "segment": s, "arm": "a", "loss": 1} for s in (0, "fr"))

    client.reset_problem(name, segment=0)
    with pytest.raises(InvalidRequestError, match="segment"):
        client.reset_problem(name, segment="")

    assert [client.get_problem(name, segment=s).learned for s in (0, "fr")] == [0, 1]


def test_relearning_undoes_a_reset_and_leaves_out_what_is_void(client, name):
    days = [datetime(2024, 5, day, tzinfo=UTC) for day in range(1, 6)]
    client.put_problem(name, [1, 2])
    client.record_batch({"problem": name, "arm": 1, "loss": 1, "occurred_at": day} for day in days)
    client.reset_problem(name)

    with pytest.raises(InvalidRequestError, match="null"):
        client.relearn_problem(name, void={"start": None, "arm": 1})
    void = {"start": days[2], "end": days[3], "arm": 1}
    assert client.relearn_problem(name, void=void, since=days[1]).relearning["progress"] == 0
    while (problem := client.get_problem(name)).relearning:
        time.sleep(0.02)

    assert (problem.learned, problem.relearned["voided"]) == (3, 1)


def test_refusals_arrive_as_errors_of_their_kind(client, connect, server, name):
    client.put_problem(name, ["a", "b"])
    decision = client.select(name)
    client.feedback(decision, loss=0)

    assert client.feedback(decision, loss=0).status == "duplicate"
    with pytest.raises(ConflictError):
        client.feedback(decision, loss=1)
    with pytest.raises(InvalidRequestError, match="segmnet"):
        client.select(name, segmnet="de")
    with pytest.raises(AccessError):
        connect(server.url, "wrong").select(name)


def test_a_bad_item_fails_alone(client, name):
    client.put_problem(name, ["a", "b"])
    deep = []
    for _ in range(400):
        deep = [deep]
    extras = [{}, {"metadata": deep}, {"segment": 10**400}, {"metadata": "x" * 9_000_000}, {}]

    with pytest.raises(BatchError) as raised:
        client.select_batch({"problem": name, **extra} for extra in extras)

    assert list(raised.value.errors) == [1, 2, 3]


def test_outcomes_under_a_deadline_each_get_an_event_id(client, name):
    deadline = {"seconds": 600, "default": 0, "combine": "sum"}
    client.put_problem(name, ["a", "b"], metric="reward", deadline=deadline)
    decision = client.select(name)

    assert [client.feedback(decision, reward=1).status for _ in range(2)] == ["held", "held"]


def test_structured_decisions(client, name):
    arms = ["a", "b", "c"]
    client.put_problem(f"{name}-slate", arms, choose=2)
    client.put_problem(f"{name}-duel", arms, feedback="duel")
    client.put_problem(f"{name}-blend", arms, feedback="blend")
    client.put_problem(f"{name}-context", arms, algorithm="contextual")

    slate, duel, blend = (client.select(f"{name}-{kind}") for kind in ("slate", "duel", "blend"))
    contextual = client.select(f"{name}-context", context={"size": np.float32(2), "os": "linux"})
    receipts = [
        client.feedback(slate, losses={choice.arm: 0.5 for choice in slate.choices}),
        client.feedback(duel, tie=True),
        client.feedback(blend, predictions={"a": 1, "b": 2, "c": None}, actual=1.5),
        client.feedback(contextual, loss=0.5),
    ]

    assert (len(slate.choices), len(duel.choices)) == (2, 2)
    assert sum(blend.distribution.values()) == pytest.approx(1)
    assert [receipt.status for receipt in receipts] == ["applied"] * 4
    assert receipts[2].missing == ("c",)


def test_the_log_and_the_report(client, name):
    odd = "line\u2028break"
    client.put_problem(name, [odd, "b"])
    client.record(name, arm="b", loss=1, occurred_at=datetime(2020, 1, 1, tzinfo=UTC))
    client.record_batch([{"problem": name, "arm": odd, "loss": 0, "probability": 0.5}] * 2)

    recent = client.decisions(name, start=datetime(2021, 1, 1, tzinfo=UTC))

    assert [decision["arm"] for decision in recent] == [odd, odd]
    assert b"".join(client.export(name, "csv")).count(b"\n") == 4
    assert client.report(name, baseline="b")["problem"] == name
    with pytest.raises(NotFoundError):
        list(client.export(f"{name}-missing"))


def test_flags_health_and_metrics(client, name):
    client.put_problem(name, {"only": {"value": 7}})

    assert client.evaluate_flag(name, {"targetingKey": "ann"})["value"] == 7
    assert name in [flag["key"] for flag in client.evaluate_flags({"targetingKey": "ann"})]
    with pytest.raises(NotFoundError, match="FLAG_NOT_FOUND"):
        client.evaluate_flag(f"{name}-missing", {"targetingKey": "ann"})
    assert client.is_alive()
    assert client.is_ready()
    assert "# TYPE" in client.metrics()


def test_lost_replies_are_retried_and_count_once(connect, server, name):
    seen = set()

    def lose_each_first_reply(request):
        response = wire.send(
            httpx.Request(
                request.method, request.url, headers=request.headers, content=request.content
            )
        )
        if request.content not in seen:
            seen.add(request.content)
            raise httpx.ReadError("lost")
        return httpx.Response(response.status_code, content=response.content)

    with httpx.Client() as wire:
        client = connect(server.url, server.key, handler=lose_each_first_reply)
        client.put_problem(name, ["a", "b"])
        client.feedback(client.select(name), loss=1)
        client.record(name, arm="a", loss=1)

        assert client.get_problem(name).learned == 2
        assert len(list(client.decisions(name))) == 2


def test_threads_share_one_client(server, name):
    def play(number):
        decision = client.select(name, decision_id=f"round-{number}")
        client.feedback(decision, loss=1)
        return decision.decision_id

    with Client(server.url, server.key) as client, ThreadPoolExecutor(16) as threads:
        client.put_problem(name, ["a", "b"])

        assert list(threads.map(play, range(160))) == [f"round-{n}" for n in range(160)]
        assert client.get_problem(name).learned == 160
