"""The structured jobs use the same routes, log and rules as a plain bandit."""

from itertools import pairwise

import pytest

from tests.support.api import ok, refusal
from tests.support.server import eventually


def arms_of(decision):
    return [choice["arm"] for choice in decision["choices"]]


def test_a_slate_finds_the_best_pair(problem):
    latency = {"a": 100, "b": 110, "c": 300, "d": 320}
    problem.create(list(latency), choose=2)
    made = problem.play(
        lambda _, each: {"losses": {arm: latency[arm] for arm in arms_of(each)}}, 400, step=10
    )
    assert all(len(set(arms_of(decision))) == 2 for decision in made)
    shares = problem.get()["distribution"]
    assert sum(shares.values()) == pytest.approx(2)
    assert min(shares["a"], shares["b"]) > 0.8

    logged = {each["decision_id"]: each["choices"] for each in problem.log()}
    for served, kept in zip(made[-1]["choices"], logged[made[-1]["decision_id"]], strict=True):
        assert 0 < served["slot_probability"] == kept["slot_probability"] < kept["probability"]

    decision = problem.select(eligible=["c", "d"])
    refusal(problem.feedback(decision, losses={"a": 1}), 422, "arm_not_observed")
    assert ok(problem.feedback(decision, losses={"c": 300}))["missing"] == ["d"]
    refusal(problem.post("/select", eligible=["a"]), 409, "no_eligible_arms")
    refusal(problem.feedback(round_id="x", losses={"a": 1}), 422, "history_unsupported")


def test_a_slates_unreported_items_get_the_default(problem):
    problem.create(["a", "b"], choose=2, metric="reward", deadline={"seconds": 1.5, "default": 0})
    assert ok(problem.feedback(problem.select(), rewards={"a": 1}))["status"] == "held"
    eventually(lambda: problem.get()["learned"])
    assert problem.log()[0]["rewards"] == {"a": 1, "b": 0}


def test_duels_find_the_preferred_arm(problem):
    problem.create(["a", "b", "c"], feedback="duel")
    problem.play(lambda _, decision: {"winner": min(arms_of(decision))}, 400, step=10)
    assert problem.get()["learned"] == 400
    assert problem.get()["distribution"]["a"] > 0.8
    decision = problem.select(eligible=["b", "c"])
    refusal(problem.feedback(decision, winner="a"), 422, "unknown_arm")
    refusal(problem.feedback(decision, winner="b", tie=True), 422, "wrong_outcome")


def test_an_arm_against_itself_settles_alone_and_once(problem):
    decision = problem.create(feedback="duel").select(eligible=["a"])
    assert arms_of(decision) == ["a", "a"]
    eventually(lambda: problem.log()[0]["status"] == "defaulted")
    assert problem.get()["learned"] == 0
    assert ok(problem.feedback(decision, winner="a")) == {"status": "applied"}
    assert ok(problem.feedback(decision, tie=True)) == {"status": "duplicate"}
    assert problem.get()["learned"] == 1


def test_a_graph_takes_only_what_was_revealed(problem):
    arms = {
        "small": {},
        "medium": {"reveals": ["small"]},
        "large": {"reveals": ["small", "medium"]},
    }
    problem.create(arms, feedback="graph")
    small = problem.select(eligible=["small"])
    refusal(problem.feedback(small, losses={"small": 1, "large": 0}), 422, "arm_not_observed")
    large = problem.select(eligible=["large"])
    assert ok(problem.feedback(large, losses=dict.fromkeys(arms, 1)))["status"] == "applied"
    assert "reveals" not in ok(problem.patch(remove_arms=["small"]))["arms"]["medium"]
    assert problem.put(arms).status_code == 200
    assert ok(problem.feedback(small, losses={"small": 1}))["status"] == "applied"


def test_features_carry_learning_to_a_new_arm(problem):
    problem.create({str(x): {"features": [x]} for x in (10, 20, 30, 40)}, algorithm="linear")
    problem.play(lambda _, decision: {"loss": float(decision["arm"])}, 300, step=10)
    shown = ok(problem.patch(add_arms={"0": {"features": [0]}, "50": {"features": [50]}}))
    assert shown["distribution"]["0"] > shown["distribution"]["50"]
    refusal(problem.patch(arms={"10": {"features": [11]}}), 409, "fixed_setting")


def test_a_switching_cost_holds_an_arm(problem):
    problem.create(list("abcd"), switching_cost=20, seed=3)
    made = problem.play(lambda n, _: {"loss": n % 2}, 300, step=2)
    arms = [decision["arm"] for decision in made]
    assert 0 < sum(one != other for one, other in pairwise(arms)) < 30


def test_context_picks_the_arm(problem):
    problem.create(algorithm="contextual", seed=1)
    for step in range(30):
        best, context = [
            ("a", {"plan": "free", "vip": False}),
            ("b", {"plan": "paid", "age": None}),
        ][step % 2]
        problem.play(
            lambda _, made, best=best: {"loss": 500.0 * (made["arm"] != best)},
            10, step=10, first=10 * step, context=context,
        )  # fmt: skip
    decision = problem.select(context={"plan": "paid"}, include_distribution=True)
    assert decision["distribution"]["b"] > 0.8
    assert problem.log()[0]["context"] == {"plan": "free", "vip": 0}
    refusal(problem.post("/select", decision_id="r0", context={"plan": "paid"}), 409)


def test_a_blend_weighs_forecasts(problem):
    problem.create(["high", "low", "wild"], feedback="blend")
    rounds = [
        {
            "round_id": str(n),
            "predictions": {"high": n + 1, "low": n - 1, "wild": n + 50 * (-1) ** n},
            "actual": n,
        }
        for n in range(600)
    ]
    problem.batch("/feedback", rounds)
    decision = problem.select()
    assert decision["distribution"]["wild"] < 0.1
    refusal(problem.feedback(decision, predictions={"low": 1}), 422, "wrong_outcome")
    assert ok(problem.feedback(decision, predictions={"low": 1}, actual=2))["missing"] == [
        "high",
        "wild",
    ]
