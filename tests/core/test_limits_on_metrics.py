"""Limits on other metrics hold, whatever happens to the arms, the metrics and the limits."""

from statistics import fmean

import pytest

from regretless.core.problems.description import describe
from regretless.learners.registry import LEARNERS
from tests.support.routing import PRICES, Router

BUDGET = pytest.approx(1, abs=0.08)
ONE_ARM_LEARNERS = [(name, kind) for name, kind in LEARNERS if kind in ("bandit", "full", "graph")]


@pytest.fixture
def router():
    router = Router()
    router.play(600)
    return router


@pytest.mark.parametrize(("name", "kind"), ONE_ARM_LEARNERS)
def test_every_learner_spends_the_budget_on_the_best_mixture(name, kind):
    learner, arms = LEARNERS[name, kind], {arm: {} for arm in PRICES}
    if learner.uses_features:
        arms = {arm: {"features": [float(arm == each) for each in arms]} for arm in arms}
    if kind == "graph":
        arms["large"] = {"reveals": ["medium"]}
    router = Router(arms, algorithm=name, feedback=kind, range=[0, 1])
    if kind != "bandit":
        router.objective = lambda arm, _: {
            "losses": {
                each: router.loss_of(each)
                for each in (PRICES if kind == "full" else [arm, *arms[arm].get("reveals", [])])
            }
        }
    router.play(400)
    shares = router.play(600)
    assert router.spent == pytest.approx(1, abs=0.15)
    assert shares["medium"] > 0.3


def test_a_slack_limit_leaves_the_learner_alone():
    limited, free = Router(metrics={"cost": {"at_most": 9}}), Router(metrics={"cost": {}})
    assert limited.play(400) == free.play(400)
    assert limited.shares() == free.shares()


def test_arms_may_come_and_go(router):
    router.errors["new"], router.prices["new"] = 0.3, 1.4
    router.patch(add_arms=["new"])
    router.play(600)
    assert router.play(1000)["new"] > 0.5
    assert router.spent == BUDGET

    router.patch(remove_arms=["new", "medium"])
    assert router.play(2000)["large"] > 0.13
    assert router.spent == BUDGET


def test_a_new_arm_is_held_back_until_its_late_cost_is_known(router):
    router.errors["new"], router.prices["new"], router.delay = 0.0, 9.0, 1000
    router.patch(add_arms=["new"])
    assert router.play(1000)["new"] < 0.28


def test_overspending_before_late_costs_came_is_repaid():
    router = Router()
    router.delay, spent = 600, []
    for _ in range(7):
        router.play(1000)
        spent.append(router.spent)
        assert router.warnings() == []
    assert spent[0] > 2
    assert sum(spent) / 7 == pytest.approx(1, abs=0.06)


@pytest.mark.parametrize("seldom", [["medium"], ["small"], list(PRICES)])
def test_costs_that_seldom_come_still_count_for_all_the_traffic(seldom):
    router = Router()
    router.metrics = lambda arm: (
        {} if arm in seldom and router.rng.random() > 0.1 else {"cost": router.cost_of(arm)}
    )
    router.play(1000)
    router.play(2000)
    assert router.spent == BUDGET


def test_an_arm_that_never_reports_is_named_and_held_to_an_even_share():
    router = Router()
    router.metrics = lambda arm: {} if arm == "large" else {"cost": router.cost_of(arm)}
    router.play(1000)
    assert router.warnings() == ["metric_missing"]
    assert router.shares()["large"] <= 1 / 3

    router.metrics = lambda arm: {"cost": router.cost_of(arm)}
    router.play(100)
    assert router.warnings() == []
    assert router.shares()["large"] < 0.1


@pytest.mark.parametrize("burst", [1, 40])
def test_the_budget_is_spent_again_after_wild_costs(router, burst):
    wild = [1e12] * burst
    router.metrics = lambda arm: {"cost": wild.pop() if wild else router.cost_of(arm)}
    router.play(1600)
    assert router.play(1000)["medium"] > 0.3
    assert router.spent == BUDGET
    assert router.warnings() == []


def test_requests_that_need_dear_arms_are_made_up_for_until_there_are_too_many(router):
    def dear_requests(share):
        return lambda: {"eligible": ["large", "medium"]} if router.rng.random() < share else {}

    router.request = dear_requests(0.3)
    router.play(1000)
    router.play(1500)
    assert router.spent == BUDGET
    assert router.warnings() == []

    router.request = dear_requests(0.7)
    assert router.play(1000)["large"] < 0.03
    assert router.warnings() == ["limit_infeasible"]
    router.request = dict
    router.play(400)
    assert router.warnings() == []


def test_what_a_pause_made_unavoidable_is_not_repaid(router):
    router.patch(arms={"small": {"paused": True}})
    assert router.warnings() == ["limit_infeasible"]
    assert router.play(1000)["medium"] > 0.97

    router.patch(arms={"small": {"paused": False}})
    assert router.warnings() == []
    router.play(1000)
    assert router.spent == BUDGET


def test_the_warning_clears_when_an_unused_arm_becomes_cheap_enough():
    router = Router(metrics={"cost": {"at_most": 0.1}})
    router.play(400)
    assert router.play(400)["small"] > 0.97
    assert router.warnings() == ["limit_infeasible"]
    router.prices["medium"] = 0.05
    router.play(4000)
    assert router.warnings() == []
    assert router.shares()["medium"] > 0.9


def test_several_limits_hold_at_once_and_a_conflict_names_only_its_own():
    limits = {"cost": {"at_most": 2}, "safe": {"at_least": 0.8}, "size": {"at_most": 9}}
    router, safety = Router(metrics=limits), {"large": 1, "medium": 0.5, "small": 0.9}
    router.metrics = lambda arm: {"cost": router.cost_of(arm), "safe": safety[arm], "size": 1}
    router.play(1000)
    shares = router.play(1500)
    assert router.spent == pytest.approx(2, abs=0.15)
    assert sum(safety[arm] * share for arm, share in shares.items()) == pytest.approx(0.8, abs=0.02)

    router.patch(metrics={"safe": {"at_least": 0.98}})
    assert router.warnings() == ["limit_infeasible"] * 2


@pytest.mark.parametrize(
    ("arm", "bound", "share"),
    [("large", "min_share", 0.1), ("large", "max_share", 0.05), ("medium", "max_share", 0.2)],
)
def test_shares_and_limits_hold_together(arm, bound, share):
    router = Router({each: {bound: share} if each == arm else {} for each in PRICES})
    router.play(600)
    router.play(1500)
    assert router.spent == pytest.approx(1, abs=0.1)
    played = router.shares()[arm]
    assert played >= share if bound == "min_share" else played <= share


def test_shares_may_make_a_limit_infeasible(router):
    router.patch(arms={"large": {"min_share": 0.5}})
    assert router.warnings() == ["limit_infeasible"]
    assert router.shares()["small"] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("by", ["segment", "pooled segment", "context"])
def test_the_budget_goes_to_the_requests_where_it_buys_most(by):
    settings = (
        {"algorithm": "contextual"} if by == "context" else {"pool_segments": by != "segment"}
    )
    router, hard = Router(["medium", "small"], **settings), []

    def request():
        kind = router.rng.choice(["easy", "hard"])
        return {"context": {"kind": kind}} if by == "context" else {"segment": kind}

    def objective(arm, request):
        if "hard" in str(request):
            hard.append(arm)
            return {"loss": router.loss_of(arm)}
        return {"loss": float(router.rng.random() < {"medium": 0.25, "small": 0.3}[arm])}

    router.request, router.objective = request, objective
    router.play(1500)
    router.play(1500)
    assert router.spent == pytest.approx(1, abs=0.1)
    assert hard[-750:].count("medium") > 0.7 * 750


@pytest.mark.parametrize("arm", ["medium", "small"])
def test_an_arm_comes_back_after_its_outage(arm):
    router = Router()
    router.errors["spare"], router.prices["spare"] = 0.85, 0.3
    router.patch(add_arms=["spare"])
    router.play(1000)
    usual, router.errors[arm] = router.errors[arm], 1.0
    router.play(400)
    assert router.play(400)[arm] < 0.15

    router.errors[arm] = usual
    router.play(1200)
    assert router.play(1000)[arm] > 0.3
    assert router.spent == pytest.approx(1, abs=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("by", ["segment", "context"])
def test_an_outage_is_left_and_ended_in_every_segment_and_context(by):
    router = Router(algorithm="auto" if by == "segment" else "contextual")

    def request():
        kind = router.rng.choice("abcde")
        return {by: kind if by == "segment" else {"kind": kind}}

    router.request = request
    router.play(2000)
    router.errors["medium"] = 1.0
    router.play(400)
    assert router.play(2000)["medium"] < 0.1
    router.errors["medium"] = 0.3
    router.play(2000)
    assert router.play(1000)["medium"] > 0.3


def test_an_experiment_keeps_the_budget_and_its_shares():
    router = Router({"large": {"min_share": 0.1}, "medium": {}, "small": {}}, experiment={})
    router.play(400)
    router.play(1000)
    assert router.spent < 1.1
    assert router.shares()["large"] >= 0.1


def guarded_test(misses, **settings):
    """An experiment in which `medium` wins, and each arm misses a guardrail of 1% at its rate."""
    router = Router(list(misses), metrics={"miss": {"at_most": 0.01}}, experiment=settings)
    router.errors = {"small": 0.4, "medium": 0.2, "large": 0.9}
    router.metrics = lambda arm: {"miss": float(router.rng.random() < misses[arm])}
    return router


@pytest.mark.parametrize(
    "misses", [{"small": 0.03, "medium": 0.03}, {"small": 0.008, "medium": 0.008, "large": 0.8}]
)
def test_a_guardrail_starves_neither_of_two_arms_that_miss_it_alike(misses):
    router = guarded_test(misses)
    router.errors["small"] = router.errors["medium"]
    router.play(400)
    shares = router.play(600)
    assert min(shares["small"], shares["medium"]) > 0.3
    assert shares["large"] < 0.02


@pytest.mark.parametrize(("rate", "status"), [(0.05, "decided"), (0, "concluded")])
def test_a_roll_out_waits_for_a_guardrail_that_comes_late(rate, status):
    def verdict():
        return describe(router.work, router.problem, None).verdict

    router = guarded_test({"small": 0, "medium": rate}, roll_out=True)
    router.delay = 600
    router.play(600)
    assert (verdict().status, verdict().winner) == ("decided", "medium")
    assert "roll_out_held" in router.warnings()
    router.play(1600)
    assert verdict().status == status


def test_segments_repay_what_they_overspent_while_the_price_rose():
    router, spent = Router(), []
    router.request = lambda: {"segment": router.rng.choice("abc")}
    router.errors["large"] = 0.0
    for _ in range(5):
        router.play(1000)
        spent.append(router.spent)
    assert spent[0] > 1.05
    assert fmean(spent) == pytest.approx(1, abs=0.015)


def test_segments_of_a_few_outcomes_do_not_each_explore():
    router = Router()
    router.request = lambda: {"segment": str(router.rng.randrange(400))}
    router.errors["worst"], router.prices["worst"] = 0.5, 2.0
    router.patch(add_arms=["worst"])
    router.play(1000)
    shares = router.play(1000)
    assert shares["worst"] < 0.03, shares
