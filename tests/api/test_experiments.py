"""Who wins in the real service, when the traffic is as untidy as real traffic is."""

import random
from collections import Counter, deque

import pytest

from tests.support.api import Problem, ok
from tests.support.server import eventually

WAVE = 200
MISMATCH = "sample_ratio_mismatch"


@pytest.fixture
def problem(server):
    """The statistics do not depend on the database. test_concluding.py runs on both."""
    return Problem(server.http)


class Trial:
    """Visitors come in waves. `rates` gives each arm's chance of a reward of 1."""

    def __init__(self, problem, rates, delay=0, **settings):
        defaults = {"metric": "reward", "deadline": "never", "experiment": {}, "seed": 1}
        self.problem = problem.create(list(rates), **defaults | settings)
        self.rates, self.delay = dict(rates), delay
        self.rng, self.visitors, self.awaited = random.Random(1), 0, deque()

    def request(self, visitor):
        return {}

    def reward(self, visitor, arm):
        """None is feedback that is never sent."""
        return int(self.rng.random() < self.rates[arm])

    def play(self, visitors):
        """Returns how often each arm was chosen."""
        chosen = Counter()
        for _ in range(visitors // WAVE):
            wave = range(self.visitors, self.visitors + WAVE)
            self.visitors += WAVE
            requests = [{"unit": f"u{each}", **self.request(each)} for each in wave]
            arms = [each["arm"] for each in self.problem.batch("/select", requests)]
            chosen.update(arms)
            self.awaited.append(
                [
                    {"unit": f"u{visitor}", "reward": reward}
                    for visitor, arm in zip(wave, arms, strict=True)
                    if (reward := self.reward(visitor, arm)) is not None
                ]
            )
            if len(self.awaited) * WAVE > self.delay and (due := self.awaited.popleft()):
                self.problem.batch("/feedback", due)
        return chosen

    def until_decided(self, most):
        while (found := self.problem.get())["verdict"]["status"] == "running":
            assert self.visitors < most, found
            self.play(WAVE)
        return found


def holds(interval, truth):
    return interval[0] < truth < interval[1]


def warnings(found):
    return [each["code"] for each in found["warnings"]]


def test_a_lift_of_68_percent_is_found_well_within_40000_users_and_rolled_out(problem):
    class OnlyOrdersAreSent(Trial):
        def reward(self, visitor, arm):
            return super().reward(visitor, arm) or None

    settings = {"deadline": {"seconds": 2, "default": 0}, "experiment": {"roll_out": True}}
    trial = OnlyOrdersAreSent(problem, {"old": 0.03, "new": 0.0504}, **settings)
    while trial.visitors < 40_000 and problem.get()["verdict"]["status"] == "running":
        trial.play(3000)
        eventually(lambda: problem.get()["learned"] == trial.visitors)

    found = problem.get()
    assert (found["verdict"]["status"], found["verdict"]["winner"]) == ("concluded", "new")
    assert holds(found["lifts"]["new"]["relative_interval"], 0.68)
    assert MISMATCH not in warnings(found)
    returning = problem.batch("/select", [{"unit": f"u{each}"} for each in range(WAVE)])
    assert {each["arm"] for each in returning} == {"new"}


def test_orders_that_await_the_deadline_are_provisional_and_decide_nothing(problem):
    trial = Trial(problem, {"a": 0.0, "b": 1.0}, deadline={"seconds": 3600, "default": 0})
    chosen = trial.play(WAVE)
    report = ok(problem.http.get(f"{problem.path}/report"))
    assert (report["verdict"]["status"], report["verdict"]["decisions"]) == ("running", 0)
    assert report["provisional"] == {
        arm: {"waiting": chosen[arm], "answered": chosen[arm], "mean": rate}
        for arm, rate in trial.rates.items()
    }


def test_a_unit_that_returns_keeps_its_arm_and_counts_once(problem):
    trial = Trial(problem, {"a": 0.5, "b": 0.5, "c": 0.1})
    first = trial.play(WAVE)
    trial.play(400)
    assert problem.get()["distribution"]["c"] < 0.1
    again = problem.batch("/select", [{"unit": f"u{each}"} for each in range(WAVE)])
    assert Counter(each["arm"] for each in again) == first
    assert problem.get()["verdict"]["decisions"] == trial.visitors


def test_arms_come_and_go_while_feedback_is_late_and_the_level_falls(problem):
    trial = Trial(problem, {"gone": 0.6, "a": 0.6, "b": 0.6}, delay=400)
    trial.play(1000)
    ok(problem.patch(remove_arms=["gone"], add_arms=["late"]))
    trial.rates = {"a": 0.1, "b": 0.1, "late": 0.25}  # Over all time, `late` has the worst mean.
    found = trial.until_decided(5000)
    assert found["verdict"]["winner"] == "late"
    assert found["experiment"]["control"] == "a"
    assert holds(found["lifts"]["late"]["interval"], 0.15)
    assert holds(found["lifts"]["b"]["interval"], 0)
    assert not warnings(found)


def test_an_arm_that_only_keen_visitors_may_see_gets_no_credit_for_them(problem):
    class MembersOnly(Trial):
        def request(self, visitor):
            return {} if visitor % 2 else {"eligible": ["a", "b"]}

        def reward(self, visitor, arm):
            return int(self.rng.random() < self.rates[arm] + 0.6 * (visitor % 2))

    found = MembersOnly(problem, {"a": 0.1, "b": 0.3, "members": 0.1}).until_decided(5000)
    assert found["verdict"]["winner"] == "b"
    assert holds(found["lifts"]["members"]["interval"], 0)
    assert not warnings(found)


@pytest.mark.parametrize("share", [1, 0.2])
def test_segments_with_levels_of_their_own_share_one_verdict(problem, share):
    class Countries(Trial):
        def request(self, visitor):
            return {"segment": f"country-{visitor % 4}"}

        def reward(self, visitor, arm):
            return int(self.rng.random() < self.rates[arm] + 0.2 * (visitor % 4))

    trial = Countries(problem, {"a": 0.1, "b": 0.25}, experiment={"share": share})
    found = trial.until_decided(6000)
    assert found["verdict"]["winner"] == "b"
    assert holds(found["lifts"]["b"]["interval"], 0.15)
    assert problem.get(segment="country-1")["verdict"] == found["verdict"]


def test_a_paused_arm_that_is_not_ahead_need_not_be_beaten(problem):
    trial = Trial(problem, {"a": 0.3, "b": 0.5, "c": 0.3})
    ok(problem.patch(arms={"c": {"paused": True}}))
    found = trial.until_decided(3000)
    assert (found["verdict"]["winner"], found["lifts"]["c"]["difference"]) == ("b", None)


@pytest.mark.parametrize(
    ("remedy", "winner"),
    [({"arms": {"best": {"paused": False}}}, "best"), ({"remove_arms": ["best"]}, "second")],
)
def test_pausing_the_best_arm_does_not_roll_out_the_second_best(problem, remedy, winner):
    trial = Trial(
        problem, {"worst": 0.1, "second": 0.5, "best": 0.62}, experiment={"roll_out": True}
    )
    trial.play(WAVE)
    ok(problem.patch(arms={"best": {"paused": True}}))
    trial.play(400)
    held = problem.get()
    assert (held["verdict"]["status"], warnings(held)) == ("running", ["verdict_held"])
    ok(problem.patch(**remedy))
    assert trial.until_decided(5000)["verdict"]["winner"] == winner


def test_a_warning_names_the_arm_that_the_leader_never_meets(problem):
    trial = Trial(problem, {"a": 0.2, "b": 0.6, "c": 0.2})
    trial.request = lambda visitor: {"eligible": ["a", "bc"[visitor % 2]]}
    trial.play(600)
    [warning] = problem.get()["warnings"]
    assert warning["code"] == "verdict_held"
    assert "'b' would win, but no outcome compares it with 'c'" in warning["detail"]
    ok(problem.patch(arms={"c": {"paused": True}}))
    assert problem.get()["verdict"]["winner"] == "b"


@pytest.mark.parametrize("share", [1, 0.2])
def test_the_best_arm_still_wins_after_an_outage(problem, share):
    trial = Trial(problem, {"a": 0.85, "best": 0.87, "c": 0.7}, experiment={"share": share})
    trial.play(1400)
    assert problem.get()["verdict"]["status"] == "running"
    trial.rates["best"] = 0
    trial.play(WAVE)
    trial.rates["best"] = 1  # Far ahead from now on, only to keep the test short.
    assert trial.until_decided(8000)["verdict"]["winner"] == "best"


def test_an_arm_that_stays_down_loses_its_traffic(problem):
    trial = Trial(problem, {"a": 0.9, "b": 0.9, "c": 0.9})
    trial.play(600)
    trial.rates["c"] = 0
    trial.play(800)
    assert trial.play(400)["c"] < 20
    assert problem.get()["verdict"]["could_be_best"] == ["a", "b"]


def test_lost_feedback_raises_a_warning_and_wins_nothing(problem):
    class FailuresAreLost(Trial):
        def reward(self, visitor, arm):
            reward = super().reward(visitor, arm)
            return None if arm == "b" and not reward and self.rng.random() < 0.5 else reward

    trial, seen = FailuresAreLost(problem, {"a": 0.2, "b": 0.2}), set()
    for _ in range(10):
        trial.play(WAVE)
        seen.update(warnings(problem.get()))
    assert "verdict_held" in seen  # Before the loss is certain.
    found = problem.get()
    assert found["lifts"]["b"]["interval"][0] > 0
    assert found["verdict"]["status"] == "running"
    [detail] = (each["detail"] for each in found["warnings"] if each["code"] == MISMATCH)
    assert "'b'" in detail


def test_under_a_deadline_an_arm_gains_nothing_by_failing_slowly(problem):
    problem.create(experiment={}, deadline={"seconds": 2, "default": 1}, seed=1)
    decisions = problem.batch("/select", [{"decision_id": f"r{each}"} for each in range(1000)])
    outcomes = [
        {"decision_id": decision["decision_id"], "loss": int(number % 10 < 3)}
        for number, decision in enumerate(decisions)
        if number % 10 >= 3 or decision["arm"] == "a"  # The other arm's failures are timeouts.
    ]
    problem.batch("/feedback", outcomes)
    eventually(lambda: problem.get()["learned"] == len(decisions))
    found = problem.get()
    assert found["verdict"]["status"] == "running"
    assert holds(found["lifts"]["b"]["interval"], 0)
    assert MISMATCH not in warnings(found)
