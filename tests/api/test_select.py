from collections import Counter

import pytest

from tests.support.api import Problem, ok, refusal


def test_a_select_hands_back_the_arms_value_untouched(problem):
    value = {"z": 1.0, "a": [10**30, "\0", None], "é": "<b>"}
    reply = problem.create({"only": {"value": value}}).post("/select")
    decision = ok(reply)
    assert decision == {
        "problem": problem.name,
        "decision_id": decision["decision_id"],
        "arm": "only",
        "value": value,
        "probability": 1,
        "assignment": "new",
    }
    assert '"z":1.0,"a"' in reply.text


def test_a_retry_gets_the_same_decision_whatever_has_happened_since(problem):
    problem.create({"a": {"value": 1}, "b": {"value": 2}})
    request = {"decision_id": "x", "segment": "s", "include_distribution": True}
    first = problem.select(eligible=["a", "b"], **request)
    problem.play(lambda n, _: {"loss": n % 2}, 10, step=5, segment="s")
    ok(problem.patch(remove_arms=[first["arm"]]))
    again = problem.select(eligible=["b", "a"], **request)
    assert again == first | {
        "assignment": "repeated",
        "distribution": again["distribution"],
    }
    assert again["distribution"] == {"a": 0.5, "b": 0.5}


@pytest.mark.parametrize("other", [{"segment": "s"}, {"eligible": ["a"]}])
def test_an_id_reused_with_other_inputs_conflicts(problem, other):
    problem.create().select(decision_id="x")
    detail = refusal(problem.post("/select", decision_id="x", **other), 409, "decision_conflict")
    assert next(iter(other)) in detail


def test_frequencies_match_the_reported_probabilities(problem):
    problem.create({"a": {"prior": 7}, "b": {"prior": 2}, "c": {}}, seed=1)
    decisions = [
        decision
        for part in range(2)
        for decision in problem.batch(
            "/select", [{"decision_id": f"{part}-{n}"} for n in range(10_000)]
        )
    ]
    reported = {decision["arm"]: decision["probability"] for decision in decisions}
    assert reported == pytest.approx({"a": 0.7, "b": 0.2, "c": 0.1})
    for arm, count in Counter(decision["arm"] for decision in decisions).items():
        assert count / 20_000 == pytest.approx(reported[arm], abs=0.012)
    assert problem.get()["learned"] == 0


def test_draws_repeat_with_a_seed_and_are_unrelated_without(http):
    def draws(**settings):
        made = (
            Problem(http)
            .create(**settings)
            .batch("/select", [{"decision_id": str(n)} for n in range(400)])
        )
        return [decision["arm"] for decision in made]

    assert draws(seed=5) == draws(seed=5) != draws(seed=6)
    assert 130 < sum(one == other for one, other in zip(draws(), draws(), strict=True)) < 270


def test_excluding_a_sure_leader_shares_the_traffic_among_the_rest(problem):
    problem.create(["leader", "b", "c"], feedback="full", algorithm="ftl")
    ok(problem.feedback(round_id="1", losses={"leader": 0, "b": 1, "c": 1}))
    assert problem.get()["distribution"]["leader"] == 1
    decision = problem.select(eligible=["b", "c"], include_distribution=True)
    assert decision["distribution"] == {"leader": 0, "b": 0.5, "c": 0.5}
    logged = problem.log()[-1]
    assert (logged["probability"], logged["eligible"]) == (0.5, ["b", "c"])


def test_one_eligible_arm_is_certain_and_none_is_an_error(problem):
    problem.create({"a": {}, "b": {"paused": True}, "gone": {}})
    ok(problem.patch(remove_arms=["gone"]))
    decision = problem.select(eligible=["a", "b", "gone"])
    assert (decision["arm"], decision["probability"]) == ("a", 1)
    for eligible in ([], ["b"]):
        refusal(problem.post("/select", eligible=eligible), 409, "no_eligible_arms")
    assert "'z'" in refusal(problem.post("/select", eligible=["z"]), 422, "unknown_arm")
    shown = ok(problem.patch(arms={"a": {"paused": True}}))
    assert [warning["code"] for warning in shown["warnings"]] == ["no_eligible_arms"]


def test_shares_hold_a_canary_down_and_a_control_steady(problem):
    arms = {
        "canary": {"max_share": 0.05},
        "control": {"min_share": 0.1, "max_share": 0.1},
        "old": {},
    }
    problem.create(arms, feedback="full", algorithm="ftl")
    ok(problem.feedback(round_id="1", losses={"canary": 0, "control": 1, "old": 1}))
    expected = {"canary": 0.05, "control": 0.1, "old": 0.85}
    decision = problem.select(include_distribution=True)
    assert decision["distribution"] == pytest.approx(expected)
    assert decision["probability"] == pytest.approx(expected[decision["arm"]])
    refusal(problem.post("/select", eligible=["canary", "control"]), 409, "shares_infeasible")


def test_segments_learn_apart(problem):
    problem.create()
    for first, best in ((0, "a"), (200, "b")):
        problem.play(
            lambda _, made, best=best: {"loss": float(made["arm"] != best)},
            200, step=10, first=first, segment=f"likes {best}",
        )  # fmt: skip
    assert problem.get(segment="likes a")["distribution"]["a"] > 0.8
    assert problem.get(segment="likes b")["distribution"]["b"] > 0.8
    assert problem.get()["distribution"] == problem.get(segment="new")["distribution"]
    assert problem.get()["segments"] == 2


def test_a_unit_sticks_until_its_arm_goes_and_then_moves_for_good(problem):
    first = problem.create().select(unit="u", segment="x")
    assert problem.select(unit="u", segment="y") == first | {"assignment": "repeated"}
    ok(problem.patch(arms={first["arm"]: {"paused": True}}))
    moved = problem.select(unit="u")
    assert moved["assignment"] == "reassigned"
    assert moved["arm"] != first["arm"]
    ok(problem.patch(arms={first["arm"]: {"paused": False}}))
    assert problem.select(unit="u") == moved | {"assignment": "repeated"}

    ok(problem.feedback(unit="u", loss=1))
    assert [row["status"] for row in problem.log()] == ["pending", "applied"]
    refusal(problem.post("/select", unit="u", decision_id="x"), 422)


def test_a_unit_moves_twice_within_one_batch(problem):
    turns = [{"unit": "u", "eligible": [arm]} for arm in "aabba"]
    replies = problem.create().batch("/select", turns)
    assignments = [reply["assignment"] for reply in replies]
    assert assignments == ["new", "repeated", "reassigned", "repeated", "reassigned"]
    assert problem.select(unit="u")["decision_id"] == replies[-1]["decision_id"]


def test_context_is_refused_where_it_would_be_ignored(problem):
    refusal(problem.create().post("/select", context={"hour": 3}), 422, "unexpected_context")


def test_json_without_its_content_type_is_explained(http):
    assert "Content-Type" in refusal(http.post("/select", data={"problem": "x"}), 415)


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff\xfe", b'{"problem": "\\ud800"}', b"[" * 5000, b"7"]
)
def test_unreadable_bodies_are_refused(http, body):
    refusal(http.post("/select", content=body, headers={"content-type": "application/json"}), 422)
