"""Limits on other metrics, through the service. core/test_limits_on_metrics.py has more."""

import pytest

from tests.support.api import ok
from tests.support.routing import ERROR_RATES, PRICES
from tests.support.server import eventually


def outcome(number, decision):
    arm = decision["arm"]
    # The golden ratio spreads the errors evenly.
    failed = number * 0.618034 % 1 < ERROR_RATES[arm]
    return {"loss": float(failed), "metrics": {"cost": PRICES[arm]}}


def planned_cost(problem, **parameters):
    shares = problem.get(**parameters)["distribution"]
    return sum(PRICES[arm] * share for arm, share in shares.items())


def warnings(problem):
    report = ok(problem.http.get(f"{problem.path}/report"))
    codes = [each["code"] for each in problem.get()["warnings"]]
    assert codes == [each["code"] for each in report["warnings"]]
    return codes


@pytest.fixture
def router(problem):
    problem.create(list(PRICES), metrics={"cost": {"at_most": 1}}, seed=1)
    problem.play(outcome, 400, step=25)
    return problem


def test_the_limit_holds_and_follows_every_change_at_once(router):
    assert planned_cost(router) == pytest.approx(1, abs=0.05)
    shares, decision = router.get()["distribution"], router.select()
    assert router.log()[-1]["probability"] == pytest.approx(shares[decision["arm"]])

    ok(router.patch(metrics={"cost": {"at_most": 1.5}}))
    assert planned_cost(router) == pytest.approx(1.5)
    ok(router.patch(metrics={"cost": {"at_most": 0.1}}))
    assert planned_cost(router) < 0.25
    assert warnings(router) == ["limit_infeasible"]
    ok(router.patch(metrics={"cost": {"at_most": None, "at_least": 4.9}}))
    assert planned_cost(router) > 4.89
    assert warnings(router) == []

    ok(router.patch(metrics={"cost": {"at_least": None, "at_most": 1}}, remove_arms=["medium"]))
    assert planned_cost(router) == pytest.approx(1, abs=0.05)
    ok(router.patch(arms={"small": {"paused": True}}))
    assert warnings(router) == ["limit_infeasible"]
    ok(router.patch(arms={"small": {"paused": False}}))
    assert warnings(router) == []


def test_a_relearn_rebuilds_what_the_arms_use_and_a_reset_forgets_it(router):
    before = router.get()["distribution"]
    ok(router.http.post(f"{router.path}/relearn"))
    eventually(lambda: not router.get().get("relearning"))
    assert router.get()["distribution"] == pytest.approx(before)

    ok(router.http.post(f"{router.path}/reset"))
    assert planned_cost(router) == pytest.approx(sum(PRICES.values()) / 3)


def test_segments_share_one_limit(problem):
    problem.create(list(PRICES), metrics={"cost": {"at_most": 1}}, seed=1)
    played = []
    for first in range(0, 1000, 50):
        played += problem.play(outcome, 50, step=25, first=first, segment=f"s{first // 50 % 2}")
    assert sum(PRICES[each["arm"]] for each in played[400:]) / 600 == pytest.approx(1, abs=0.15)


def test_the_report_says_that_its_regret_ignores_the_limits(problem):
    def notes():
        report = ok(problem.http.get(f"{problem.path}/report"))
        return [each["code"] for each in report["notes"]]

    problem.create(metrics={"cost": {}})
    assert "limits_ignored" not in notes()
    ok(problem.patch(metrics={"cost": {"at_most": 1}}))
    assert "limits_ignored" in notes()
