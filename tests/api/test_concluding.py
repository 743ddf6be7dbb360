"""An experiment's life in the service. test_experiments.py has the statistics."""

from datetime import datetime, timedelta

import pytest

from tests.support.api import ok, refusal
from tests.support.server import eventually

HOUR = {"seconds": 3600, "default": 0}


def b_wins(number, decision):
    return {"loss": float(number % 10 < {"a": 8, "b": 2}.get(decision["arm"], 9))}


def decided(problem, **settings):
    problem.create(**{"experiment": {}} | settings).play(b_wins, 400, step=50)
    return problem


def conclude(problem, **body):
    return problem.http.post(f"{problem.path}/conclude", json=body)


def report(problem):
    return ok(problem.http.get(f"{problem.path}/report"))


def relearned(problem, **body):
    ok(problem.http.post(f"{problem.path}/relearn", json=body))
    eventually(lambda: problem.get()["relearning"] is None)
    return problem.get()


def test_a_verdict_stays_until_a_reset(problem):
    verdict = decided(problem).get()["verdict"]
    assert (verdict["status"], verdict["winner"]) == ("decided", "b")
    assert report(problem)["verdict"] == verdict
    assert report(problem)["lifts"] == problem.get()["lifts"]

    assert ok(problem.put(experiment={}))["verdict"] == verdict
    assert ok(problem.patch(add_arms=["c"], experiment={"control": "b"}))["verdict"] == verdict
    assert relearned(problem, since=problem.log()[-1]["time"])["verdict"] == verdict

    again = ok(problem.http.post(f"{problem.path}/reset"))["verdict"]
    assert (again["status"], again["decisions"]) == ("running", 0)
    assert again["could_be_best"] == ["a", "b", "c"]
    assert relearned(problem)["verdict"] == again


def test_a_verdict_that_rests_on_void_outcomes_is_taken_back(problem):
    first = decided(problem).log()[0]["time"]
    assert relearned(problem, void={"to": first})["verdict"]["winner"] == "b"
    assert relearned(problem, void={"from": first})["verdict"]["status"] == "running"


def test_ending_an_experiment_and_beginning_another(problem):
    waiting = decided(problem).select()
    ok(conclude(problem))
    ended = ok(problem.patch(experiment=None))
    assert ended["verdict"] is ended["lifts"] is None
    assert ended["distribution"]["a"] > 0
    ok(problem.patch(experiment={}))
    ok(problem.feedback(waiting, loss=0))
    assert problem.get()["verdict"]["decisions"] == 0


def test_concluding_moves_everyone_and_can_be_rolled_back(problem):
    problem.create({"a": {"min_share": 0.3}, "b": {"max_share": 0.6}}, experiment={})
    units = [{"unit": n} for n in range(30)]
    before = problem.batch("/select", units)
    verdict = ok(conclude(problem, winner="b"))["verdict"]
    assert (verdict["status"], verdict["winner"]) == ("concluded", "b")
    assert ok(conclude(problem, winner="b"))["verdict"] == verdict

    after = problem.batch("/select", units)
    assert {each["arm"] for each in after} == {"b"}
    moves = {(old["arm"], new["assignment"]) for old, new in zip(before, after, strict=True)}
    assert moves == {("a", "reassigned"), ("b", "repeated")}
    assert problem.select(segment="de")["probability"] == 1
    assert problem.select(eligible=["a"])["arm"] == "a"

    ok(conclude(problem, winner="a"))
    assert {each["arm"] for each in problem.batch("/select", units)} == {"a"}


def test_a_winner_that_is_paused_gives_way_and_returns(problem):
    ok(conclude(problem.create(experiment={}), winner="b"))
    assert problem.select(unit="u")["arm"] == "b"
    for paused, arm in ((True, "a"), (False, "b")):
        ok(problem.patch(arms={"b": {"paused": paused}}))
        assert [problem.select(unit="u")["arm"] for _ in range(2)] == [arm, arm]
    assert ok(problem.patch(remove_arms=["a"]))["verdict"]["winner"] == "b"


def test_a_late_click_goes_to_the_page_that_was_seen(problem):
    problem.create(metric="reward", deadline=HOUR, experiment={})
    seen = problem.select(unit="u", eligible=["a"])
    ok(conclude(problem, winner="b"))
    problem.select(unit="u")
    first, second = (datetime.fromisoformat(each["time"]) for each in problem.log())

    click = {"unit": "u", "reward": 1, "occurred_at": (first + (second - first) / 2).isoformat()}
    assert [ok(problem.feedback(**click))["status"] for _ in range(2)] == ["held", "duplicate"]
    assert [(each["arm"], each["reward"]) for each in problem.log()] == [("a", 1), ("b", None)]

    to_the_second = {"occurred_at": first.replace(microsecond=0).isoformat()}
    assert ok(problem.feedback(**click | to_the_second))["status"] == "duplicate"
    for shift, status in ((-1, 404), (1, 422)):
        time = first + timedelta(hours=shift)
        refusal(problem.feedback(**click | {"occurred_at": time.isoformat()}), status)
    refusal(problem.feedback(seen, reward=1, occurred_at=click["occurred_at"]), 422)


def test_a_roll_out_waits_while_the_winner_breaks_a_limit(problem):
    def outcome(number, decision):
        return b_wins(number, decision) | {"metrics": {"cost": 3 if decision["arm"] == "b" else 1}}

    problem.create(experiment={"roll_out": True}, metrics={"cost": {"at_most": 2}})
    problem.play(outcome, 400, step=50)
    held = problem.get()
    assert held["verdict"]["status"] == "decided"
    assert [each["code"] for each in held["warnings"]] == ["roll_out_held"]
    freed = ok(problem.patch(metrics={"cost": {"at_most": 4}}))
    assert (freed["verdict"]["status"], freed["distribution"]) == ("concluded", {"a": 0, "b": 1})


def test_outcomes_that_await_their_deadline_are_provisional(problem):
    problem.create(metric="reward", deadline=HOUR | {"combine": "sum"}, experiment={})
    waiting = problem.batch("/select", [{"eligible": ["a"]}] * 4)
    ok(problem.patch(deadline={"seconds": 1, "default": 0}))
    ok(problem.feedback(problem.select(eligible=["a"]), reward=100))
    for event, reward in enumerate((5, 3)):
        ok(problem.feedback(waiting[0], event_id=event, reward=reward))
    eventually(lambda: problem.get()["learned"])
    assert report(problem)["provisional"] == {"a": {"waiting": 4, "answered": 1, "mean": 2}}
    relearned(problem, void={"arm": "a"})
    assert report(problem)["provisional"] == {}


def test_what_cannot_be_concluded_is_refused(problem):
    refusal(conclude(problem.create(), winner="a"), 409, "no_experiment")
    ok(problem.patch(experiment={}, arms={"b": {"paused": True}}))
    refusal(conclude(problem), 409, "no_verdict")
    refusal(conclude(problem, winner="c"), 422, "unknown_arm")
    refusal(conclude(problem, winner="b"), 409, "no_eligible_arms")
    refusal(conclude(problem, winner=None), 422, "invalid_request")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"experiment": {"control": "c"}}, "experiment.control"),
        ({"experiment": {"share": 1.5}}, "share"),
        ({"experiment": {}, "feedback": "duel"}, "one at a time"),
        ({"experiment": {}, "arms": [str(n) for n in range(500)]}, "an experiment has at most"),
        ({"pool_segments": True, "algorithm": "ucb1"}, "pool_segments"),
    ],
)
def test_settings_that_cannot_work_are_refused(problem, settings, cause):
    assert cause in refusal(problem.put(**settings), 422)
