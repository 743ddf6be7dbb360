"""Problems with parameters, over HTTP. tests/kinds has what they share with every other kind."""

import json
import math

import pytest

from tests.support import bowl
from tests.support.api import ok, refusal

UNIT = {"low": 0, "high": 1}


def parabola(best, sign=1):
    return lambda _, made: {
        "loss" if sign > 0 else "reward": sign * (made["value"]["x"] - best) ** 2
    }


def report(problem, **query):
    return ok(problem.http.get(f"{problem.path}/report", params=query))


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        ({"low": 1, "high": 1}, "empty"),
        ({"low": 2, "high": 1}, "reversed"),
        ({"low": 0, "high": math.inf}, "finite"),
        ({"low": math.nan, "high": 1}, "finite"),
        ({"low": 0, "high": 1e16}, "less than"),
        ({"low": 0, "high": 1, "log": True}, "above 0"),
        ({"low": -2, "high": -1, "log": True}, "above 0"),
        ({"low": 0, "high": 5e-324}, "too narrow"),
        ({"low": 1e15 - 0.125, "high": 1e15, "log": True}, "too narrow"),
        ({"low": 0.2, "high": 0.8, "integer": True}, "no integer"),
        ({"low": 0}, "low and high"),
        ({"low": "0", "high": 1}, "number"),
        (UNIT | {"start": 2}, "start 2 is outside"),
        (UNIT | {"start": "0"}, "not a number"),
        (UNIT | {"start": True}, "not a number"),
        (UNIT | {"start": 0.5, "integer": True}, "not an integer"),
        (UNIT | {"step": 1}, "unknown field"),
        (UNIT | {"choices": ["a"]}, "do not go with"),
        ({"choices": []}, "empty"),
        ({"choices": ["a", "b", "a"]}, '"a" is listed twice'),
        ({"choices": [1, 1.0]}, "twice"),
        ({"choices": ["a", ["b"]]}, "printable text"),
        ({"choices": ["a", math.nan]}, "finite"),
        ({"choices": list(range(101))}, "at most 100"),
        ({"choices": [0, 1], "start": True}, "not among"),
    ],
    ids=str,
)
def test_a_faulty_parameter_is_refused_by_name(problem, faulty, cause):
    def refused(method):
        body = json.dumps({"parameters": {"fine": UNIT, "culprit": faulty}})
        headers = {"content-type": "application/json"}
        return refusal(
            problem.http.request(method, problem.path, content=body, headers=headers), 422
        )

    detail = refused("PUT")
    assert detail.startswith("parameters.culprit") and cause in detail  # noqa: PT018
    before = problem.create(parameters={"fine": UNIT}).get()
    assert (refused("PATCH"), problem.get()) == (detail, before)


def test_there_are_from_one_to_sixteen(problem):
    many = {f"p{n}": UNIT for n in range(17)}
    assert "'p16' is one more" in refusal(problem.put(parameters=many), 422)
    assert "at least one" in refusal(problem.put(parameters={}), 422)
    del many["p16"]
    assert len(problem.create(parameters=many).select()["value"]) == 16
    assert "parameters.p16" in refusal(problem.patch(parameters={"p16": UNIT}), 422)
    assert "at least one" in refusal(problem.patch(parameters=dict.fromkeys(many)), 422)
    long = {"choices": [f"{n:200}" for n in range(100)]}
    assert "32 kB" in refusal(problem.patch(parameters={"p0": long, "p1": long}), 422)


def test_parameters_do_not_go_with_arms_or_their_settings(problem):
    def put(**body):
        return problem.http.put(problem.path, json=body)

    ranges = {"x": UNIT}
    assert "one of arms and parameters" in refusal(put(arms=["a"], parameters=ranges), 422)
    assert "one of arms and parameters" in refusal(put(), 422)
    assert "needs parameters" in refusal(put(arms=["a"], feedback="gradient"), 422)
    assert "bandit or gradient" in refusal(put(parameters=ranges, feedback="duel"), 422)
    assert "do not combine" in refusal(put(parameters=ranges, choose=2), 422)
    refusal(put(parameters=ranges, algorithm="ucb1"), 422, "unsuitable_algorithm")
    refusal(put(parameters=ranges, metric="reward"), 422, "deadline_required")
    ok(put(arms=["a"]))
    refusal(put(parameters=ranges), 409, "fixed_setting")
    assert "value" in refusal(problem.feedback(round_id="r", arm="a", value={"x": 0}, loss=1), 422)

    problem.http.delete(problem.path)
    ok(put(parameters=ranges))
    for change in ({"add_arms": ["a"]}, {"remove_arms": ["point"]}, {"parameters": None}):
        refusal(problem.patch(**change), 422)
    assert "not both" in refusal(put(arms=["a"]), 422)
    for field, value in {"eligible": [], "include_distribution": True, "context": {"a": 1}}.items():
        assert refusal(problem.post("/select", **{field: value}), 422).startswith(field)


@pytest.mark.parametrize(
    "setting",
    [{"experiment": {}}, {"pool_segments": True}, {"metrics": {"cost": {"at_most": 1}}}],
    ids=str,
)
def test_what_works_by_arms_is_refused_with_the_reason(problem, setting):
    detail = refusal(problem.put(parameters={"x": UNIT}, **setting), 422, "invalid_settings")
    assert detail.startswith(*setting) and "arms" in detail  # noqa: PT018
    assert refusal(problem.create(parameters={"x": UNIT}).patch(**setting), 422) == detail


def test_other_metrics_are_reported_across_a_move(problem):
    problem.create(parameters={"x": UNIT}, metrics={"cost": {}})
    ok(problem.feedback(problem.select(), loss=1, metrics={"cost": 2}))
    ok(problem.patch(parameters={"x": {"high": 2}}))
    ok(problem.feedback(problem.select(), metrics={"cost": 4}))
    cost = report(problem)["metrics"]["cost"]
    assert (cost["outcomes"], cost["mean"], cost["arms"]) == (2, 3, {})


def test_values_have_their_declared_types_and_stay_in_range(problem):
    declared = bowl.MIXED | {"batch": {"low": 0.5, "high": 1000.5, "integer": True, "log": True}}
    assert problem.create(parameters=declared, seed=1).get()["parameters"] == declared
    made = problem.play(lambda _, each: {"loss": bowl.excess(each["value"])}, 120, step=40)
    for value in [each["value"] for each in made] + [problem.get()["recommended"]]:
        assert [type(value[name]) for name in ("rate", "mix", "workers", "batch")] == [
            float,
            float,
            int,
            int,
        ]
        assert 0.001 <= value["rate"] <= 10 and 1 <= value["batch"] <= 1000  # noqa: PT018
        assert json.dumps(value["cache"]) in ('"lru"', '"=lfu"', "7", "true")


def test_a_probability_is_that_of_the_point_after_rounding(problem):
    problem.create(parameters={"n": {"low": 1, "high": 3, "integer": True, "log": True}}, seed=1)
    made = problem.batch("/select", [{"decision_id": n} for n in range(1000)])
    stated = {each["value"]["n"]: each["probability"] for each in made}
    assert sum(stated.values()) == pytest.approx(1)
    for n, probability in stated.items():
        share = sum(each["value"]["n"] == n for each in made) / len(made)
        assert share == pytest.approx(probability, abs=0.05)


def test_put_replaces_a_parameter_and_patch_changes_its_fields(problem):
    def patched(**changes):
        return ok(problem.patch(parameters=changes))["parameters"]

    first = {
        "x": {"low": 1, "high": 9, "log": True, "start": 5},
        "c": {"choices": [1, 2], "start": 2},
    }
    assert problem.create(parameters=first).get()["recommended"] == {"x": 5, "c": 2}
    assert patched(x={"high": 3})["x"] == {"low": 1, "high": 3, "log": True, "start": 3}
    assert patched(x={"log": None, "start": None})["x"] == {"low": 1, "high": 3}
    assert patched(c={"choices": [1, 3]})["c"] == {"choices": [1, 3]}
    assert patched(c=UNIT, x={"choices": ["a"]}) == {"x": {"choices": ["a"]}, "c": UNIT}
    assert patched(c=None, never=None) == patched(c=None) == {"x": {"choices": ["a"]}}
    assert ok(problem.put(parameters={"y": UNIT}))["parameters"].keys() == {"x", "y"}
    assert ok(problem.put(parameters={"x": UNIT}))["parameters"] == {"x": UNIT, "y": UNIT}


@pytest.mark.parametrize(
    "moved", [{"high": 100}, {"low": -50}, {"high": 4}, {"log": True}], ids=str
)
def test_the_recommendation_stays_where_it_was_when_a_range_moves(problem, moved):
    problem.create(parameters={"x": {"low": 1, "high": 10}}, seed=1).play(parabola(3), 150, step=5)
    assert ok(problem.patch(parameters={"x": moved}))["recommended"]["x"] == pytest.approx(
        3, abs=0.5
    )


def test_decisions_from_before_a_move_are_learned_at_the_values_tried(problem):
    problem.create(parameters={"x": {"low": 0, "high": 10}}, seed=1)
    made = problem.batch("/select", [{"decision_id": n} for n in range(100)])
    ok(problem.patch(parameters={"x": {"high": 20}}))
    problem.batch("/feedback", [{"decision_id": n, **parabola(3)(n, made[n])} for n in range(100)])
    assert problem.get()["recommended"]["x"] == pytest.approx(3, abs=0.7)


def test_a_unit_keeps_its_point_while_the_ranges_hold_it(problem):
    first = problem.create(parameters={"x": UNIT}).select(unit="u")
    ok(problem.patch(parameters={"x": {"high": 9}}))
    assert problem.select(unit="u") == first | {"assignment": "repeated"}
    for change in ({"x": {"low": 2}}, {"y": UNIT}):
        ok(problem.patch(parameters=change))
        moved = problem.select(unit="u")
        assert (moved["assignment"], moved["value"]["x"] >= 2) == ("reassigned", True)
    assert ok(problem.feedback(unit="u", loss=1))["status"] == "applied"


def test_segments_have_recommendations_and_effects_of_their_own(problem):
    problem.create(parameters={"x": UNIT, "idle": UNIT}, metric="reward", deadline="never", seed=1)
    assert (report(problem)["effects"], report(problem)["notes"][0]["code"]) == (
        {},
        "not_enough_data",
    )
    for first, (segment, best) in enumerate({"low": 0.2, "high": 0.9}.items()):
        problem.play(parabola(best, -1), 150, step=5, first=150 * first, segment=segment)
        shown = report(problem, segment=segment)
        assert shown["recommended"] == problem.get(segment=segment)["recommended"]
        assert shown["recommended"]["x"] == pytest.approx(best, abs=0.1)
        x, idle = shown["effects"].values()
        assert x["values"][x["mean"].index(max(x["mean"]))] == pytest.approx(best, abs=0.1)
        assert all(
            low <= mean <= high
            for low, mean, high in zip(x["low"], x["mean"], x["high"], strict=True)
        )
        assert x["size"] > 2 * idle["size"]
    whole = report(problem)
    assert (whole["recommended"], whole["notes"][0]["code"]) == (None, "all_segments")


def test_a_past_trial_needs_a_value_that_the_parameters_allow(problem):
    problem.create(parameters=bowl.MIXED)
    faults = {"mix": 4, "workers": 1.5, "cache": "arc", "rate": "fast", "other": 1}
    for name, value in faults.items():
        sent = problem.feedback(round_id="r", value=bowl.BEST | {name: value}, loss=1)
        assert refusal(sent, 422).startswith(f"value.{name}:")
    assert "value.mix" in refusal(problem.feedback(round_id="r", value={"rate": 1}, loss=1), 422)
    assert "value:" in refusal(problem.feedback(round_id="r", loss=1), 422)
    assert "no arms" in refusal(problem.feedback(round_id="r", arm="point", loss=1), 422)
    assert "round_id" in refusal(problem.feedback(problem.select(), value=bowl.BEST, loss=1), 422)

    assert ok(problem.feedback(round_id="r", value=bowl.BEST, loss=1))["status"] == "applied"
    ok(problem.patch(parameters={"mix": {"low": 1}}))
    assert ok(problem.feedback(round_id="r", value=bowl.BEST, loss=1))["status"] == "duplicate"
    refusal(problem.feedback(round_id="r", value=bowl.BEST | {"mix": 2}, loss=1), 409)
    assert report(problem)["outcome"] == 1


def test_a_flag_is_the_point_as_an_object(problem):
    def flags(path, unit):
        body = {"context": {"targetingKey": unit}}
        return ok(problem.http.post(f"/ofrep/v1/evaluate/flags{path}", json=body))

    def peeked(unit):
        return next(each for each in flags("", unit)["flags"] if each["key"] == problem.name)

    problem.create(parameters=bowl.MIXED)
    flag = flags(f"/{problem.name}", "u")
    assert (flag["value"], flag["reason"]) == (problem.select(unit="u")["value"], "SPLIT")
    assert peeked("u") == flag
    assert (peeked("v")["value"], peeked("v")["reason"]) == (problem.get()["recommended"], "STATIC")


@pytest.mark.parametrize(("metric", "sign"), [("loss", 1), ("reward", -1)])
def test_gradients_alone_lead_to_the_best_point(problem, metric, sign):
    def gradient(_, made):
        rate, mix = made["value"].values()
        return {"gradient": {"rate": sign * math.log(rate / 0.01) / rate, "mix": sign * (mix - 5)}}

    problem.create(parameters=bowl.RANGES, feedback="gradient", metric=metric)
    assert problem.play(gradient, 200)[0]["value"] == {"rate": 0.1, "mix": 2}
    shown = report(problem)
    assert shown["recommended"] == {"rate": pytest.approx(0.01, rel=0.1), "mix": 3}
    assert shown["effects"]["mix"]["slope"] == pytest.approx(-2 * sign, rel=0.1)
    assert (shown["outcome"], shown["counts"]["learned"], shown["warnings"]) == (None, 200, [])


def test_a_gradient_names_every_parameter_and_no_other(problem):
    assert "parameters.workers" in refusal(
        problem.put(parameters=bowl.MIXED, feedback="gradient"), 422
    )
    made = problem.create(parameters=bowl.RANGES, feedback="gradient").select()
    whole = {"rate": 1, "mix": 1}
    assert "'mix'" in refusal(problem.feedback(made, gradient={"rate": 1}), 422, "wrong_outcome")
    assert "'max'" in refusal(problem.feedback(made, gradient=whole | {"max": 1}), 422)
    assert "gradient" in refusal(problem.feedback(made, loss=1), 422, "wrong_outcome")
    assert ok(problem.feedback(made, gradient=whole)) == {"status": "applied"}
    assert ok(problem.feedback(made, gradient=whole)) == {"status": "duplicate"}
    refusal(problem.feedback(made, gradient=whole | {"mix": 2}), 409, "feedback_conflict")
