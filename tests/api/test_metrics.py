"""How other metrics are heard, logged and reported. test_metric_limits.py has their limits."""

import pytest

from tests.support.api import ok, refusal
from tests.support.server import eventually

METRICS = {"cost": {"at_most": 10}, "latency": {}}


def reported(problem, **parameters):
    return ok(problem.http.get(f"{problem.path}/report", params=parameters))["metrics"]


def status(response):
    return ok(response)["status"]


def test_each_is_sent_once_in_any_order(problem):
    decision = problem.create(metrics=METRICS).select()
    assert status(problem.feedback(decision, metrics={"cost": 3, "latency": None})) == "applied"
    assert (problem.get()["learned"], problem.log()[0]["status"]) == (0, "pending")
    assert status(problem.feedback(decision, metrics={"cost": 3})) == "duplicate"
    assert status(problem.feedback(decision, loss=1, metrics={"cost": 3})) == "applied"
    assert status(problem.feedback(decision, loss=1, metrics={"latency": 80})) == "applied"
    assert status(problem.feedback(decision, loss=1, metrics={"latency": 80})) == "duplicate"

    [record] = problem.log()
    assert (record["loss"], record["metrics"]) == (1, {"cost": 3, "latency": 80})
    assert problem.get()["learned"] == 1
    assert [(each["outcomes"], each["mean"]) for each in reported(problem).values()] == [
        (1, 3),
        (1, 80),
    ]


def test_a_refused_feedback_stores_none_of_its_parts(problem):
    decision = problem.create(metrics=METRICS, range=[0, 1]).select()
    ok(problem.feedback(decision, metrics={"cost": 3}))
    refusal(problem.feedback(decision, loss=1, metrics={"cost": 4}), 409, "feedback_conflict")
    refusal(problem.feedback(decision, loss=2, metrics={"latency": 4}), 422, "out_of_range")
    unknown = problem.feedback(decision, loss=1, metrics={"latency": 4, "cots": 1})
    assert "'cots'" in refusal(unknown, 422, "unknown_metric")
    refusal(problem.feedback(decision, metrics={"latency": None}), 422, "wrong_outcome")
    [record] = problem.log()
    assert (record["loss"], record["metrics"]) == (None, {"cost": 3})


def test_one_with_a_default_waits_for_the_deadline(problem):
    problem.create(
        metrics={"error": {"default": 0}, "cost": {}}, deadline={"seconds": 1.5, "default": 1}
    )
    failed, silent, slow = problem.batch("/select", [{}] * 3)
    sent = [{"error": 1}, {"cost": 2}]
    items = [{"decision_id": failed["decision_id"], "metrics": each} for each in sent]
    assert [each["status"] for each in problem.batch("/feedback", items)] == ["held", "applied"]
    eventually(lambda: problem.get()["learned"] == 3)

    assert status(problem.feedback(slow, metrics={"error": 1})) == "late"
    assert status(problem.feedback(slow, metrics={"error": 1})) == "duplicate"
    assert status(problem.feedback(silent, metrics={"cost": 4})) == "applied"
    error, cost = reported(problem).values()
    assert (error["outcomes"], error["mean"]) == (3, pytest.approx(1 / 3))
    assert (cost["outcomes"], cost["mean"]) == (2, 3)
    assert (problem.log()[2]["metrics"], problem.log()[2]["late_metrics"]) == (
        {"error": 0},
        {"error": 1},
    )


def test_the_report_has_each_arms_mean_by_range_and_segment(problem):
    def outcome(number, decision):
        cost = {"a": 1, "b": 5}[decision["arm"]] + number % 2 + 100 * (number >= 200)
        return {"loss": number % 3, "metrics": {"cost": cost}}

    even = {"min_share": 0.5}
    problem.create({"a": even, "b": even}, metrics={"cost": {}, "never": {}})
    problem.play(outcome, 200, step=20, segment="de")
    problem.play(outcome, 20, step=20, first=200)
    log = problem.log()
    for cost, never in (
        reported(problem, segment="de").values(),
        reported(problem, to=log[200]["time"]).values(),
    ):
        assert cost["mean"] == pytest.approx(sum(at["metrics"]["cost"] for at in log[:200]) / 200)
        for arm, mean in {"a": 1.5, "b": 5.5}.items():
            low, high = cost["arms"][arm]["interval"]
            assert mean - 1.5 < low < mean < high < mean + 1.5
        assert never["mean"] is never["arms"]["a"]["mean"] is None


def test_metrics_leave_the_objectives_figures_alone(problem):
    problem.create(metrics=METRICS).play(lambda *_: {"loss": 2, "metrics": {"cost": 1e9}}, 10, 10)
    report = ok(problem.http.get(f"{problem.path}/report"))
    assert (report["counts"]["learned"], report["counts"]["pending"]) == (10, 0)
    assert report["outcome"] == 2


def test_a_retry_by_unit_is_known_after_the_unit_has_moved_on(problem):
    first = problem.create(metrics=METRICS).select(unit="u")
    feedback = {"unit": "u", "retry_id": "r", "metrics": {"cost": 1}}
    ok(problem.feedback(**feedback))
    ok(problem.patch(arms={first["arm"]: {"paused": True}}))
    problem.select(unit="u")
    assert status(problem.feedback(**feedback)) == "duplicate"
    assert [each.get("metrics") for each in problem.log()] == [{"cost": 1}, None]


def test_a_change_names_only_what_it_changes(problem):
    problem.create(metrics={"cost": {"at_least": 1, "at_most": 5}, "latency": {}, "old": {}})
    changed = problem.patch(metrics={"cost": {"at_least": None}, "old": None, "new": {}})
    assert ok(changed)["metrics"] == {"cost": {"at_most": 5}, "latency": {}, "new": {}}
    assert ok(problem.put(metrics={"cost": {}}))["metrics"] == ok(changed)["metrics"]
    assert ok(problem.patch(metrics=None))["metrics"] == {}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"metrics": {"cost": {"at_least": 2, "at_most": 1}}}, "at_least is above at_most"),
        ({"metrics": {"cost": {"default": 0}}}, "needs a deadline"),
        ({"metrics": {f"m{n}": {} for n in range(17)}}, "at most 16"),
        ({"metrics": METRICS, "choose": 2}, "one arm"),
        ({"metrics": METRICS, "switching_cost": 2}, "one arm"),
    ],
)
def test_settings_that_cannot_work_are_refused(problem, settings, cause):
    assert cause in refusal(problem.put(**settings), 422)


def test_history_may_have_metrics_but_totals_may_not(problem):
    fields = {"arm": "a", "metrics": {"cost": 2}}
    problem.create(metrics=METRICS)
    refusal(problem.feedback(round_id="r", **fields), 422, "wrong_outcome")
    refusal(problem.feedback(round_id="r", loss=0, count=9, **fields), 422, "invalid_request")
    ok(problem.feedback(round_id="r", loss=0, **fields))
    assert reported(problem)["cost"]["arms"]["a"] == {"outcomes": 1, "mean": None, "interval": None}
