import pytest

from tests.support.api import Problem, ok, refusal
from tests.support.server import eventually

ROUND = {"round_id": "r", "arm": "a", "loss": 1}


def test_feedback_counts_once(problem):
    decision = problem.create().select()
    assert ok(problem.feedback(decision, loss=0)) == {"status": "applied"}
    assert ok(problem.feedback(decision, loss=0.0)) == {"status": "duplicate"}
    detail = refusal(problem.feedback(decision, loss=1), 409, "feedback_conflict")
    assert "deadline.combine" in detail
    assert problem.get()["learned"] == 1


@pytest.mark.parametrize(
    "loss", ["NaN", "Infinity", "1e308", "1e999", "null", "true", '"0.5"', "[1]"]
)
def test_a_loss_that_is_not_a_usable_number_changes_nothing(problem, loss):
    problem.create().select(decision_id="d")
    before = problem.get()
    body = f'{{"problem": "{problem.name}", "decision_id": "d", "loss": {loss}}}'
    response = problem.http.post(
        "/feedback", content=body, headers={"content-type": "application/json"}
    )
    assert "loss" in refusal(response, 422)
    assert problem.get() == before
    assert ok(problem.feedback(decision_id="d", loss=1))["status"] == "applied"


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"decision_id": "d", "los": 1}, 422, "los"),
        ({"decision_id": "d", "reward": 1}, 422, "reward"),
        ({"decision_id": "d", "loss": 1, "reward": 1}, 422, "reward"),
        ({"decision_id": "d", "losses": {"a": 1}}, 422, "losses"),
        ({"decision_id": "d", "loss": 1, "arm": "a"}, 422, "round_id"),
        ({"decision_id": "other", "loss": 1}, 404, "'other'"),
        ({"unit": "nobody", "loss": 1}, 404, "'nobody'"),
        ({"loss": 1}, 422, "decision_id"),
        ({"round_id": "d", "arm": "a", "loss": 1}, 409, "a select"),
        ({"round_id": "r", "loss": 1}, 422, "arm"),
        ({"round_id": "r", "arm": "z", "loss": 1}, 422, "'z'"),
        (ROUND | {"probability": 1e-7}, 422, "probability"),
        (ROUND | {"occurred_at": 17e8}, 422, "RFC 3339"),
        (ROUND | {"occurred_at": "2020-01-01T00:00"}, 422, "offset"),
        (ROUND | {"occurred_at": "8000-01-01T00:00Z"}, 422, "future"),
    ],
)
def test_mistakes_are_named(problem, fields, status, named):
    problem.create().select(decision_id="d")
    assert named in refusal(problem.feedback(**fields), status)
    assert problem.get()["learned"] == 0
    assert len(problem.log()) == 1


def test_a_loss_outside_the_range_is_refused_or_clipped(http):
    narrow = Problem(http).create(algorithm="exp3")
    decision = narrow.select()
    detail = refusal(narrow.feedback(decision, loss=250), 422, "out_of_range")
    assert "[0, 1]" in detail
    assert "clip" in detail
    ok(narrow.patch(clip=True))
    assert ok(narrow.feedback(decision, loss=250)) == {"status": "applied", "clipped": True}
    (row,) = narrow.log()
    assert (row["loss"], row["events"][0]["loss"]) == (1, 250)

    wide = Problem(http).create(algorithm="exp3", range=[0, 2000])
    decision = wide.select()
    assert ok(wide.feedback(decision, loss=250)) == {"status": "applied"}
    assert wide.get()["distribution"][decision["arm"]] < 0.5


def test_an_expert_that_sits_out_is_not_scored_zero(problem):
    problem.create(["a", "b", "c", "d"], feedback="full", algorithm="hedge")
    reply = ok(problem.feedback(problem.select(), losses={"a": 0.4, "b": 0.8, "c": None}))
    assert reply == {"status": "applied", "missing": ["c", "d"]}
    shares = problem.get()["distribution"]
    assert shares["a"] > shares["c"] == shares["d"] > shares["b"]
    refusal(problem.feedback(problem.select(), losses={"z": 1}), 422, "unknown_arm")
    refusal(problem.feedback(problem.select(), losses={"a": None}), 422, "wrong_outcome")


def test_a_round_without_a_select_is_safe_to_resend(problem):
    fields = {"round_id": "r", "arm": "a", "probability": 0.25, "loss": 3, "segment": "s"}
    fields["occurred_at"] = "1962-07-03T01:00:00+01:00"
    problem.create()
    assert [ok(problem.feedback(**fields))["status"] for _ in range(2)] == ["applied", "duplicate"]
    for other in ({"arm": "b"}, {"loss": 4}, {"segment": "t"}, {"probability": 0.5}):
        refusal(problem.feedback(**fields | other), 409)
    refusal(problem.post("/select", decision_id="r"), 409, "decision_conflict")
    (row,) = problem.log()
    assert (row["time"], row["probability"]) == ("1962-07-03T00:00:00.000000Z", 0.25)
    assert problem.get(segment="s")["learned"] == 1


def test_a_batch_keeps_its_order_and_a_bad_item_fails_alone(problem):
    problem.create().select(decision_id="d")
    good = f'{{"problem": "{problem.name}", "decision_id": "d", "loss": 1}}'
    items = [
        good.replace("1}", "NaN}"),
        good,
        good,
        good.replace("1}", "2}"),
        "7",
        good.replace("p-", "q-"),
    ]
    body = f'{{"requests": [{",".join(items)}]}}'
    reply = ok(
        problem.http.post(
            "/feedback/batch", content=body, headers={"content-type": "application/json"}
        )
    )
    outcomes = [
        each["error"]["status"] if "error" in each else each["status"] for each in reply["results"]
    ]
    assert outcomes == [422, "applied", "duplicate", 409, 422, 404]
    assert reply["failed"] == 4
    assert ok(problem.http.post("/select/batch", json={"requests": []})) == {
        "results": [],
        "failed": 0,
    }


def test_a_split_batch_learns_as_if_sent_one_by_one(http):
    rounds = [{"round_id": str(n), "losses": {"a": n % 3 / 2, "b": n % 5 / 4}} for n in range(2500)]
    whole, parts = (Problem(http).create(feedback="full") for _ in range(2))
    whole.batch("/feedback", rounds)
    for start in range(0, len(rounds), 100):
        parts.batch("/feedback", rounds[start : start + 100])
    assert whole.get()["distribution"] == parts.get()["distribution"]
    assert [row["decision_id"] for row in whole.log()] == [str(n) for n in range(2500)]


def test_missing_feedback_is_a_warning(problem):
    problem.create().play(lambda n, _: {"loss": n % 2}, 500, step=100)
    made = problem.batch("/select", [{}] * 200)
    eventually(lambda: "feedback_missing" in [each["code"] for each in problem.get()["warnings"]])
    problem.batch("/feedback", [{"decision_id": each["decision_id"], "loss": 1} for each in made])
    assert problem.get()["warnings"] == []
