"""The report over HTTP, on both databases."""

import pytest

from tests.support.api import Problem, ok, refusal
from tests.support.jobs import ARM_JOBS, ARMS, JOBS, outcome_fields, select_fields
from tests.support.server import eventually


@pytest.fixture
def problem(each_server):
    return Problem(each_server.http)


def report(problem, **parameters):
    return ok(problem.http.get(f"{problem.path}/report", params=parameters))


def codes(reply):
    return [note["code"] for note in reply["notes"]]


def test_an_empty_problem_has_not_enough_data(problem):
    reply = report(problem.create())
    assert codes(reply) == ["not_enough_data"]
    assert [(arm["share"], arm["mean"]) for arm in reply["arms"]] == [(None, None)] * 2
    assert (reply["gain"]["total"], reply["regret"]["total"]) == (None, None)
    assert reply["regret"]["against"] == reply["history"]["times"] == []


def test_bad_parameters_are_named(problem):
    def get(**parameters):
        return problem.http.get(f"{problem.path}/report", params=parameters)

    refusal(get(), 404, "unknown_problem")
    problem.create()
    assert "baseline" in refusal(get(baseline="c"), 422, "unknown_arm")
    assert "segmnet" in refusal(get(segmnet="x"), 422)
    assert "RFC 3339" in refusal(get(to="yesterday"), 422)


@pytest.mark.parametrize("job", ARM_JOBS)
def test_every_job_has_a_sensible_report(problem, job):
    settings = JOBS[job]
    problem.create(**settings)
    fields = select_fields(settings, 0)
    problem.play(lambda n, made: outcome_fields(settings, n, made), 240, step=60, **fields)
    reply = report(problem)
    assert reply["counts"]["decisions"] == reply["counts"]["learned"] == 240
    assert [arm["arm"] for arm in reply["arms"]] == ARMS
    assert sum(arm["share"] for arm in reply["arms"]) == pytest.approx(1)
    assert sum(reply["history"]["decisions"]) == 240
    assert reply["gain"]["exact"] == (reply["kind"] in ("full", "blend"))
    assert reply["history"]["gain"]["total"][-1] == reply["gain"]["total"]
    assert (reply["switches"] is not None) == (reply["kind"] == "switching")
    if reply["kind"] not in ("duel", "blend"):
        for place, arm in enumerate(reply["arms"]):
            if arm["enough_data"]:
                low, high = arm["interval"]
                assert low - 0.05 < 0.25 + place / 6 < high + 0.05


def test_estimates_match_a_computation_from_the_log(problem):
    problem.create(seed=3).play(lambda n, made: {"loss": n % 7 + (made["arm"] == "b")}, 300, 30)
    log, reply = problem.log(), report(problem, baseline="b")
    means = {}
    for arm in reply["arms"]:
        rows = [row for row in log if row["arm"] == arm["arm"]]
        weights = [1 / row["probability"] for row in rows]
        weighted = [row["loss"] / row["probability"] for row in rows]
        means[arm["arm"]] = sum(weighted) / sum(weights)
        assert arm["mean"] == pytest.approx(means[arm["arm"]])
        assert arm["share"] == len(rows) / 300
    own = sum(row["loss"] for row in log)
    assert reply["gain"]["against"] == ["b"]
    assert reply["gain"]["total"] == pytest.approx(300 * means["b"] - own)
    assert report(problem)["gain"]["total"] == pytest.approx(150 * sum(means.values()) - own)


def test_pending_defaulted_and_late_decisions_are_counted(problem):
    problem.create(deadline={"seconds": 0.01, "default": 1})
    first, _ = problem.select(), problem.select()
    eventually(lambda: report(problem)["counts"]["learned"] == 2)
    assert ok(problem.feedback(first, loss=0))["status"] == "late"
    ok(problem.patch(deadline={"seconds": 3600, "default": 1}))
    problem.select()
    counts = {
        "decisions": 3,
        "learned": 2,
        "pending": 1,
        "defaulted": 2,
        "late": 1,
        "self_duels": 0,
        "void": 0,
    }
    assert report(problem)["counts"] == counts | {"unweighted": 0}


def test_outcomes_with_no_probability_are_counted_and_left_out(problem):
    problem.create()
    rounds = [{"round_id": f"h{n}", "arm": "a", "loss": 100} for n in range(100)]
    problem.batch(
        "/feedback", [*rounds, {**rounds[0], "round_id": "p", "loss": 1, "probability": 1}]
    )
    reply = report(problem)
    first = reply["arms"][0]
    assert (first["mean"], first["outcomes"], first["unweighted"]) == (1, 101, 100)
    assert first["plain_mean"] == pytest.approx(10_001 / 101)
    assert codes(reply) == ["not_enough_data", "unweighted_outcomes"]


def test_switches_are_counted_within_each_segment(problem):
    problem.create(switching_cost=2)
    for segment, arm in ["xa", "yb", "xa", "xb", "yb", "xa"]:
        problem.select(segment=segment, eligible=[arm])
    assert report(problem)["switches"] == {"decisions": 6, "switches": 2, "cost": 4}
    assert report(problem, segment="y")["switches"] == {"decisions": 2, "switches": 0, "cost": 0}


def test_history_stays_small_with_many_arms_over_years(problem):
    problem.create([f"arm {n}" for n in range(200)])
    rounds = [
        {
            "round_id": str(n),
            "arm": f"arm {n % 200}",
            "probability": 1 / 200,
            "loss": n % 3,
            "occurred_at": f"{2000 + n % 20}-{1 + n % 12:02}-{1 + n % 27:02}T00:00:00Z",
        }
        for n in range(600)
    ]
    problem.batch("/feedback", rounds)
    history = report(problem)["history"]
    assert 20 < len(history["times"]) <= 60
    assert [series["arm"] is None for series in history["shares"]] == [False] * 8 + [True]
    for point, decisions in enumerate(history["decisions"]):
        shares = [series["shares"][point] for series in history["shares"]]
        assert sum(shares) == pytest.approx(1) if decisions else shares == [None] * 9
